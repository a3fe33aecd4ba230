// Chooses how to cut a bottleneck into parts, by an estimate of the slowest thread's time.
//
// Cutting rows expands those at a border twice, and has every thread read all the weights. Slicing
// channels does neither, but sends the block's input and output between the threads.
#include "base/cpu.h"
#include "kernels/image/bottleneck.h"
#include "kernels/matmul/block.h"

enum {
  FLOATS_PER_LINE = 16,
  MIN_BAND_PIXELS = 48,  // Every band reads all its weights.
  MAX_PARTS_PER_THREAD = 4,
  ROWS_PER_SPARE_PART = 32,

  // Costs are counted in multiply-adds.
  COST_OF_RESULT = 8,    // Starting, activating and storing it.
  COST_OF_WEIGHT = 4,    // Fetching it.
  COST_OF_SHARING = 30,  // Sending an element to another core.
  COST_OF_HANDOVER = 24000,
};

// An expansion's weights can be cut only between panels.
static int64_t slice_step(const Bottleneck *block) {
  return block->expansion.outer_channels ? block_kernels()->panel_width : FLOATS_PER_LINE;
}

static int64_t most_slices(const Bottleneck *block) {
  const int64_t steps = divide_up(block->middle.window.channels, slice_step(block));
  return block->projection.outer_channels ? steps : 1;
}

Span bottleneck_slice(const Bottleneck *block, int64_t slices, int64_t index) {
  const int64_t channels = block->middle.window.channels, step = slice_step(block);
  const int64_t steps = divide_up(channels, step);
  return (Span){steps * index / slices * step, MIN(steps * (index + 1) / slices * step, channels)};
}

static int64_t widest_slice(const Bottleneck *block, int64_t slices) {
  const int64_t channels = block->middle.window.channels, step = slice_step(block);
  return MIN(divide_up(divide_up(channels, step), slices) * step, channels);
}

static int64_t input_rows_for(const WindowAxis *height, int64_t output_rows) {
  return (output_rows - 1) * height->stride + (height->size - 1) * height->dilation + 1;
}

// With a thread for each part.
static double estimate(const Bottleneck *block, int64_t row_parts, int64_t slices) {
  const Window *window = &block->middle.window;
  const WindowAxis *height = &window->height, *width = &window->width;
  const double rows = (double)divide_up(window->batch * height->output, row_parts);
  const double halo = (double)MAX(input_rows_for(height, 1) - height->stride, 0);
  const double borders = window->batch % row_parts == 0 ? 0 : row_parts == 2 ? 0.5 : 1;
  const double input_rows = rows * (double)height->input / (double)height->output + borders * halo;
  const double inputs = input_rows * (double)width->input, outputs = rows * (double)width->output;
  const double depth = (double)block->expansion.outer_channels;
  const double units = (double)block->projection.outer_channels;
  const double channels = (double)widest_slice(block, slices);

  const double each_channel = (depth > 0 ? inputs * (depth + COST_OF_RESULT) : 0) +
                              outputs * ((double)window_cost(window, 1) + COST_OF_RESULT + units) +
                              (depth + units) * COST_OF_WEIGHT;
  const double shared = inputs * (depth > 0 ? depth : channels) + 2 * outputs * units;
  const int handovers = (row_parts * slices > 1) + (slices > 1);
  return channels * each_channel + shared * (1 - 1 / (double)slices) * COST_OF_SHARING +
         handovers * COST_OF_HANDOVER;
}

static void choose_parts(const Bottleneck *block, BottleneckPlan *plan) {
  const int64_t rows = block->middle.window.batch * block->middle.window.height.output;
  double least = estimate(block, 1, 1);
  for (int64_t row_parts = 1; row_parts <= MIN(plan->threads, rows); row_parts++) {
    const int64_t most = MIN(plan->threads / row_parts, most_slices(block));
    for (int64_t slices = 1; slices <= most; slices++) {
      const double cost = estimate(block, row_parts, slices);
      if (cost >= least) continue;
      least = cost;
      plan->row_parts = row_parts;
      plan->slices = slices;
    }
  }
  plan->threads = (int)(plan->row_parts * plan->slices);
  // More parts let the others help a thread that has fallen behind.
  if (plan->row_parts > 1 && plan->slices == 1) {
    plan->row_parts *=
        MIN(divide_up(rows, plan->row_parts * ROWS_PER_SPARE_PART), MAX_PARTS_PER_THREAD);
  }
}

static int64_t choose_band_rows(const Bottleneck *block, int64_t channels) {
  const WindowAxis *height = &block->middle.window.height, *width = &block->middle.window.width;
  const int64_t room = (int64_t)(cpu_cache_size(2) / 3 / sizeof(float));
  const int64_t expanded_rows =
      block->expansion.outer_channels ? MIN(height->stride, height->input) : 0;
  const int64_t fitting = room / ((expanded_rows * width->input + width->output) * channels);
  const int64_t rows = MAX(fitting, divide_up(MIN_BAND_PIXELS, width->output));
  if (rows < height->output) return rows;
  return MIN(rows / height->output, block->middle.window.batch) * height->output;
}

// Gives the place of so many more floats.
static int64_t reserve(int64_t *size, int64_t floats) {
  const int64_t place = *size;
  *size += round_up(floats, FLOATS_PER_LINE);
  return place;
}

size_t bottleneck_plan(Bottleneck *block, int threads) {
  const Window *window = &block->middle.window;
  const WindowAxis *height = &window->height, *width = &window->width;
  const int64_t units = block->projection.outer_channels, hidden = block->squeeze.outer_channels;
  const int64_t rows = window->batch * height->output, pixels = rows * width->output;
  BottleneckPlan *plan = &block->plan;
  *plan = (BottleneckPlan){threads, .row_parts = 1, .slices = 1};
  choose_parts(block, plan);
  const int64_t channels = widest_slice(block, plan->slices);
  const int64_t band_rows = plan->band_rows = choose_band_rows(block, channels);
  plan->gates_weights =
      hidden && MIN(rows / plan->row_parts, height->output) * width->output > 2 * units;

  const int64_t input_rows = band_rows < height->output
                                 ? MIN(input_rows_for(height, band_rows), height->input)
                                 : band_rows / height->output * height->input;
  int64_t size = 0;
  if (block->expansion.outer_channels) {
    plan->expanded = reserve(&size, input_rows * width->input * channels);
  }
  if (units && !hidden) plan->filtered = reserve(&size, band_rows * width->output * channels);
  if (plan->gates_weights) plan->gated_weights = reserve(&size, channels * packed_columns(units));
  plan->worker_size = size;
  size *= plan->threads;
  plan->shares = reserve(&size, (plan->slices - 1) * pixels * units);
  if (hidden) {
    plan->kept = reserve(&size, pixels * window->channels);
    plan->row_means = reserve(&size, rows * window->channels);
    plan->means = reserve(&size, window->batch * window->channels);
    plan->hidden = reserve(&size, window->batch * hidden);
    plan->gates = reserve(&size, window->batch * window->channels);
  }
  return (size_t)size * sizeof(float);
}
