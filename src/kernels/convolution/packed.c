// Forward and transposed convolutions in float32, as matrix products with packed filters.
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/convolution.h"
#include "kernels/convolution/patches.h"
#include "kernels/strided.h"
#include "kernels/winograd/winograd.h"

FilterLayout filter_layout(const Convolution *conv) {
  return (FilterLayout){convolution_taps(conv), conv->window.channels / conv->groups, conv->filters,
                        conv->groups, conv->direction == CONV_TRANSPOSED};
}

// The first group's part of a filter, with a row for each tap and channel of the source.
static Matrix group_matrix(const FilterLayout *layout) {
  const int64_t channels = layout->group_channels, filters = layout->filters / layout->groups;
  if (!layout->is_transposed) {
    return (Matrix){.rows = layout->taps * channels,
                    .columns = filters,
                    .row_stride = layout->filters,
                    .column_stride = 1};
  }
  return (Matrix){.rows = layout->taps * filters,
                  .columns = channels,
                  .row_stride = 1,
                  .column_stride = layout->filters,
                  .layer_rows = filters,
                  .layer_stride = channels * layout->filters};
}

static int64_t packed_size(const Matrix *matrix) {
  return matrix->rows * packed_columns(matrix->columns);
}

int64_t packed_filter_size(const FilterLayout *layout) {
  const Matrix matrix = group_matrix(layout);
  return layout->groups * packed_size(&matrix) + 1;
}

void pack_filter(float *packed, const FilterLayout *layout, const float *filter, const float *scale,
                 int threads) {
  Matrix matrix = group_matrix(layout);
  bool is_finite = true;
  for (int64_t group = 0; group < layout->groups; group++) {
    matrix.data = filter + group * (layout->filters / layout->groups);
    matrix.scale = scale ? scale + group * matrix.columns : NULL;
    is_finite &= pack_matrix(packed + group * packed_size(&matrix), &matrix, threads);
  }
  packed[packed_filter_size(layout) - 1] = is_finite;
}

static bool is_pointwise_axis(const WindowAxis *axis) {
  return axis->size == 1 && axis->padding == 0 && axis->input == axis->output &&
         (axis->stride == 1 || axis->input == 1);
}

static bool is_plain_product(const Convolution *conv) {
  const Window *window = &conv->window;
  return conv->groups == 1 && is_pointwise_axis(&window->depth) &&
         is_pointwise_axis(&window->height) && is_pointwise_axis(&window->width);
}

typedef struct {
  const Convolution *conv;
  Sweep first_sweep;
  Matrix weights;
  Blocking blocking;
  size_t worker_size;
  const ConvOperands *operands;
  const float *source;
  bool skips_zeros;
  char *scratch;
} Job;

static Job plan(const Convolution *conv, int threads) {
  const FilterLayout layout = filter_layout(conv);
  Job job = {conv, sweep_at(conv, 0), .weights = group_matrix(&layout)};
  const int64_t pixels = window_output_pixels(&job.first_sweep.window),
                rows = cached_rows(job.weights.rows);
  job.blocking =
      plan_blocks(pixels, job.weights.rows * conv->groups, job.weights.columns, rows, threads);
  job.worker_size = patches_size(conv, MIN(rows, pixels));
  return job;
}

static void run_sweep(const Job *job, const Sweep *sweep, Block block, void *scratch) {
  block.rows.end = MIN(block.rows.end, window_output_pixels(&sweep->window));
  if (block.rows.begin >= block.rows.end) return;
  const ConvOperands *operands = job->operands;
  Pieces pieces = find_patches(sweep, job->source, block.rows, scratch);
  const int64_t group_size = packed_size(&job->weights);
  Matmul product = {.rows = block.rows.end - block.rows.begin,
                    .depth = job->weights.rows,
                    .columns = job->weights.columns,
                    .c_stride = sweep->scatters ? 0 : sweep->target_channels,
                    .skips_zeros = job->skips_zeros};
  for (int64_t group = 0; group < job->conv->groups; group++) {
    const int64_t channel = group * product.columns;
    pieces.skip = group * sweep->group_channels;
    product.b = operands->packed_filter + group * group_size;
    product.c = operands->target + channel;
    product.epilogue = epilogue_at(operands->epilogue, channel, channel);
    block_kernels()->multiply_pieces(&product, &pieces, block.columns);
  }
}

static void convolve_block(void *context, int64_t index, int worker) {
  const Job *job = context;
  const Block block = block_at(&job->blocking, index);
  char *scratch = job->scratch + (size_t)worker * job->worker_size;
  run_sweep(job, &job->first_sweep, block, scratch);
  for (int64_t i = 1; i < sweep_count(job->conv); i++) {
    const Sweep sweep = sweep_at(job->conv, i);
    run_sweep(job, &sweep, block, scratch);
  }
}

static int64_t source_pixels(const Window *window) {
  return window->batch * window->depth.input * window->height.input * window->width.input;
}

static size_t source_size(const Window *window) {
  return align_to_cache_line((size_t)(source_pixels(window) * window->channels) * sizeof(float));
}

static void join_sources(float *joined, const Window *window, const ConvSource *part, int threads) {
  for (int64_t channel = 0; channel < window->channels; channel += part++->channels) {
    StridedCopy copy;
    strided_begin(&copy, sizeof(float));
    strided_add_axis(&copy, source_pixels(window), window->channels, part->channels);
    strided_add_axis(&copy, part->channels, 1, 1);
    strided_copy(&copy, joined + channel, part->data, threads);
  }
}

static void convolve_directly(const Convolution *conv, const ConvOperands *operands, bool is_finite,
                              char *scratch, int threads) {
  Job job = plan(conv, threads);
  const Window *window = &job.first_sweep.window;
  job.source = operands->sources->data;
  if (operands->sources->channels < window->channels) {
    join_sources((float *)scratch, window, operands->sources, threads);
    job.source = (float *)scratch;
    scratch += source_size(window);
  }
  if (is_plain_product(conv)) {
    const int64_t depth = job.weights.rows, columns = job.weights.columns;
    matmul(&(Matmul){window_output_pixels(window), depth, columns, job.source, depth,
                     operands->packed_filter, 0, operands->target, columns, operands->epilogue,
                     is_finite},
           threads);
    return;
  }
  job.operands = operands;
  job.skips_zeros = is_finite;
  job.scratch = scratch;
  parallel_for(job.blocking.threads, block_count(&job.blocking), convolve_block, &job);
}

// An estimate. The golden ratio spreads the samples over pixels and channels alike.
static double share_of_nonzeros(const float *values, int64_t count) {
  enum { SAMPLES = 256 };
  int found = 0;
  for (uint32_t i = 0; count > 0 && i < SAMPLES; i++) {
    found += values[(int64_t)(0x9E3779B9U * i * 0x1p-32 * (double)count)] != 0;
  }
  return (double)found / SAMPLES;
}

// Where Winograd's method saves little, skipping a ReLU's zeros saves more.
static bool prefers_zeros(const Winograd *winograd, const ConvSource *source) {
  const Window *window = &winograd->window;
  const int64_t strip = block_kernels()->strip_width;
  return winograd->share > 0.6 && winograd->filters >= strip && window->channels >= strip &&
         share_of_nonzeros(source->data, source_pixels(window) * source->channels) < 0.56;
}

size_t convolve_scratch_size(const Convolution *conv, int source_count, int threads) {
  const Job job = plan(conv, threads);
  const size_t direct = (source_count > 1 ? source_size(&job.first_sweep.window) : 0) +
                        job.worker_size * (size_t)job.blocking.threads;
  Winograd winograd;
  return winograd_plan(&winograd, conv, threads) ? MAX(winograd_scratch_size(&winograd), direct)
                                                 : direct;
}

void convolve(const Convolution *conv, const ConvOperands *operands, void *scratch, int threads) {
  const FilterLayout layout = filter_layout(conv);
  const bool is_finite =
      packed_filter_is_finite(operands->packed_filter, packed_filter_size(&layout));
  Winograd winograd;
  if (!is_finite || !winograd_plan(&winograd, conv, threads) ||
      prefers_zeros(&winograd, operands->sources) ||
      !winograd_convolve(&winograd, operands, scratch)) {
    convolve_directly(conv, operands, is_finite, scratch, threads);
  }
}
