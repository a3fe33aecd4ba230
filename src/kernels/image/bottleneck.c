// Runs the layers of a bottleneck part by part. Rows and pixels are counted through the whole
// batch.
#include "kernels/image/bottleneck.h"

#include <string.h>

#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/image/excite.h"
#include "kernels/matmul/block.h"
#include "kernels/numeric/add_scaled.h"

SIMD_DECLARE(const ExciteKernels, excite_kernels);

typedef struct {
  const Bottleneck *block;
  float *scratch;
} Job;

typedef struct {
  const Bottleneck *block;
  float *scratch, *own_scratch;
  Span rows, slice;
  int64_t channels;  // In the slice.
  Span held;         // The input rows that are expanded.
  Matmul product;    // The slice's share of the whole projection, but for its A.
} Part;

static Part part_at(const Job *job, int64_t index, int worker) {
  const Bottleneck *block = job->block;
  const BottleneckPlan *plan = &block->plan;
  const Window *window = &block->middle.window;
  const ChannelMix *mix = &block->projection;
  const int64_t rows = window->batch * window->height.output, units = mix->outer_channels;
  const int64_t row_part = index / plan->slices, share = index % plan->slices;
  const Span slice = bottleneck_slice(block, plan->slices, share);
  Matmul product = {window_output_pixels(window),
                    window->channels,
                    units,
                    .a_stride = slice.end - slice.begin,
                    .b = mix->weights,
                    .c = block->middle.output,
                    .c_stride = units,
                    .epilogue = mix->epilogue,
                    .skips_zeros = mix->is_finite};
  if (plan->slices > 1) product.epilogue.activation.kind = ACTIVATION_NONE;
  if (share > 0) {
    product.c = job->scratch + plan->shares + (share - 1) * product.rows * units;
    product.epilogue = (Epilogue){0};
  }
  return (Part){block,
                job->scratch,
                job->scratch + worker * plan->worker_size,
                {rows * row_part / plan->row_parts, rows * (row_part + 1) / plan->row_parts},
                slice,
                slice.end - slice.begin,
                .product = product};
}

// Keeps the rows that the band before has left, and works out the others. Bands only move down.
static const float *expand(Part *part, Span rows) {
  const Bottleneck *block = part->block;
  const ChannelMix *mix = &block->expansion;
  const int64_t width = block->middle.window.width.input, depth = mix->outer_channels;
  const int64_t channels = part->channels, row_size = width * channels;
  float *expanded = part->own_scratch + block->plan.expanded;
  const int64_t kept = MAX(MIN(part->held.end, rows.end) - rows.begin, 0);
  if (kept > 0) {
    memmove(expanded, expanded + (rows.begin - part->held.begin) * row_size,
            (size_t)(kept * row_size) * sizeof(float));
  }
  const int64_t first = rows.begin + kept;
  matmul(
      &(Matmul){(rows.end - first) * width, depth, channels,
                block->middle.input + first * width * depth, depth,
                mix->weights + part->slice.begin * depth, .c = expanded + kept * row_size,
                .c_stride = channels, .epilogue = epilogue_at(mix->epilogue, part->slice.begin, 0)},
      1);
  part->held = rows;
  return expanded;
}

// The rows are some of one image, or several whole images.
static void filter(Part *part, Span rows, float *filtered) {
  const Depthwise *whole = &part->block->middle;
  const WindowAxis *height = &whole->window.height, *width = &whole->window.width;
  const int64_t count = rows.end - rows.begin, y = rows.begin % height->output;
  Depthwise band = *whole;
  Window *window = &band.window;
  int64_t first_input = 0;
  window->channels = part->channels;
  window->batch = divide_up(count, height->output);
  if (window->batch == 1) window->height = window_band(height, (Span){y, y + count}, &first_input);
  first_input += rows.begin / height->output * height->input;
  ChannelStrides strides = {whole->window.channels, whole->window.channels};
  if (part->block->expansion.outer_channels) {
    band.input =
        expand(part, (Span){first_input, first_input + window->batch * window->height.input});
    strides.input = part->channels;
  } else {
    band.input += first_input * width->input * strides.input + part->slice.begin;
  }
  band.filter += part->slice.begin;
  if (band.bias) band.bias += part->slice.begin;
  band.output = filtered;
  depthwise_band(&band, strides);
}

// The slice's weights start at row `b_row` of the product's B.
static void project(const Matmul *whole, int64_t b_row, const float *filtered, Span pixels) {
  const int64_t most_tiles = cached_rows(whole->a_stride) / TILE_ROWS;
  Matmul product = *whole;
  Pace pace = {0};
  for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel += product.rows) {
    if (!keeps_going(&pace, whole->a_stride * whole->columns)) return;
    const int64_t left = pixels.end - pixel, tiles = divide_up(left, TILE_ROWS);
    product.rows = MIN(divide_up(tiles, divide_up(tiles, most_tiles)) * TILE_ROWS, left);
    product.a = filtered + (pixel - pixels.begin) * whole->a_stride;
    product.c = whole->c + pixel * whole->c_stride;
    product.epilogue = epilogue_at(whole->epilogue, 0, pixel * whole->c_stride);
    WholeRows rows;
    Pieces pieces = whole_rows_of(&product, &rows);
    pieces.length = whole->a_stride;
    pieces.b_rows = &b_row;
    block_kernels()->multiply_pieces(&product, &pieces, (Span){0, product.columns});
  }
}

// Where a row waits for its gates. Each slice is a dense image of its own.
static float *kept_row(const Part *part, int64_t row) {
  return part->scratch + part->block->plan.kept + part->slice.begin * part->product.rows +
         row * part->block->middle.window.width.output * part->channels;
}

static void run_band(Part *part, Span rows) {
  const Bottleneck *block = part->block;
  const int64_t width = block->middle.window.width.output, channels = block->middle.window.channels;
  if (block->squeeze.outer_channels) {
    filter(part, rows, kept_row(part, rows.begin));
    float *means = part->scratch + block->plan.row_means + part->slice.begin;
    for (int64_t row = rows.begin; row < rows.end; row++) {
      SIMD_SELECT(excite_kernels)
          ->average(means + row * channels, kept_row(part, row), width, part->channels);
    }
  } else if (block->projection.outer_channels) {
    float *filtered = part->own_scratch + block->plan.filtered;
    filter(part, rows, filtered);
    project(&part->product, part->slice.begin, filtered,
            (Span){rows.begin * width, rows.end * width});
  } else {
    filter(part, rows, block->middle.output + rows.begin * width * channels);
  }
}

static int64_t cost_of_rows(const Part *part, int64_t rows) {
  const Bottleneck *block = part->block;
  const double each_result =
      (double)(window_cost(&block->middle.window, 1) + block->expansion.outer_channels +
               block->projection.outer_channels);
  const double results = (double)(rows * block->middle.window.width.output * part->channels);
  return (int64_t)MIN(results * each_result / 8, INT32_MAX);
}

static void run_part(void *context, int64_t index, int worker) {
  Part part = part_at(context, index, worker);
  const int64_t height = part.block->middle.window.height.output;
  const int64_t band_rows = part.block->plan.band_rows;
  Pace pace = {0};
  for (int64_t row = part.rows.begin, count; row < part.rows.end; row += count) {
    const int64_t left = MIN(part.rows.end - row, height - row % height);
    const int64_t images = left < height ? 0 : MIN(part.rows.end - row, band_rows) / height;
    count = images ? images * height : divide_up(left, divide_up(left, band_rows));
    if (!keeps_going(&pace, cost_of_rows(&part, count))) return;
    run_band(&part, (Span){row, row + count});
  }
}

static void find_gates(const Bottleneck *block, float *scratch) {
  const BottleneckPlan *plan = &block->plan;
  const int64_t batch = block->middle.window.batch, height = block->middle.window.height.output;
  const int64_t channels = block->middle.window.channels, units = block->squeeze.outer_channels;
  float *means = scratch + plan->means, *hidden = scratch + plan->hidden;
  for (int64_t image = 0; image < batch; image++) {
    SIMD_SELECT(excite_kernels)
        ->average(means + image * channels, scratch + plan->row_means + image * height * channels,
                  height, channels);
  }
  matmul(&(Matmul){batch, channels, units, means, channels, block->squeeze.weights, .c = hidden,
                   .c_stride = units, .epilogue = block->squeeze.epilogue},
         plan->threads);
  matmul(&(Matmul){batch, units, channels, hidden, units, block->excitation.weights,
                   .c = scratch + plan->gates, .c_stride = channels,
                   .epilogue = block->excitation.epilogue},
         plan->threads);
}

static void project_gated_part(void *context, int64_t index, int worker) {
  const Part part = part_at(context, index, worker);
  const BottleneckPlan *plan = &part.block->plan;
  const Window *window = &part.block->middle.window;
  const int64_t height = window->height.output, width = window->width.output;
  const ExciteKernels *kernels = SIMD_SELECT(excite_kernels);
  float *weights = part.own_scratch + plan->gated_weights;
  for (int64_t row = part.rows.begin, end; row < part.rows.end; row = end) {
    const int64_t image = row / height;
    const float *gates = part.scratch + plan->gates + image * window->channels + part.slice.begin;
    end = MIN((image + 1) * height, part.rows.end);
    if (plan->gates_weights) {
      kernels->gate_weights(weights, &part.product, part.slice, gates);
      Matmul product = part.product;
      product.depth = part.channels;
      product.b = weights;
      product.skips_zeros = false;  // A gate need not be finite.
      project(&product, 0, kept_row(&part, row), (Span){row * width, end * width});
    } else {
      kernels->gate_pixels(kept_row(&part, row), (end - row) * width, gates, part.channels);
    }
  }
  if (plan->gates_weights) return;
  project(&part.product, part.slice.begin, kept_row(&part, part.rows.begin),
          (Span){part.rows.begin * width, part.rows.end * width});
}

static void add_shares(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  const Bottleneck *block = job->block;
  const int64_t units = block->projection.outer_channels, count = (end - begin) * units;
  const int64_t share_size = window_output_pixels(&block->middle.window) * units;
  const float *shares = job->scratch + block->plan.shares + begin * units;
  float *sums = block->middle.output + begin * units;
  for (int64_t i = 0; i < block->plan.slices - 1; i++) {
    add_scaled_for(DT_FLOAT)(sums, &(float){1}, shares + i * share_size, count);
  }
  activation_apply(sums, count, block->projection.epilogue.activation);
}

void bottleneck(const Bottleneck *block, void *scratch) {
  const BottleneckPlan *plan = &block->plan;
  Job job = {block, scratch};
  parallel_for(plan->threads, plan->row_parts * plan->slices, run_part, &job);
  if (block->squeeze.outer_channels) {
    find_gates(block, scratch);
    parallel_for(plan->threads, plan->row_parts * plan->slices, project_gated_part, &job);
  }
  if (plan->slices > 1) {
    parallel_ranges(plan->threads, window_output_pixels(&block->middle.window),
                    plan->slices * block->projection.outer_channels, add_shares, &job);
  }
}
