// Chooses how to cut a bottleneck into parts, by an estimate of the slowest thread's time.
//
// Cutting rows expands those at a border twice, and has every thread read all the weights. Slicing
// channels does neither, but the next layer then reads what other threads have written.
#include "base/cpu.h"
#include "kernels/image/bottleneck.h"
#include "kernels/matmul/block.h"

enum {
  FLOATS_PER_LINE = 16,
  MIN_BAND_PIXELS = 48,  // Every band reads all its weights.
  WIDE_SLICE = 128,      // One with more channels may be cut further.
  MAX_PARTS_PER_THREAD = 4,
  ROWS_PER_SPARE_PART = 32,

  // Costs are counted in multiply-adds.
  COST_OF_RESULT = 8,    // Starting, activating and storing it.
  COST_OF_WEIGHT = 4,    // Fetching it.
  COST_OF_SHARING = 20,  // Sending an element to another core.
  COST_OF_SEAM = 800,    // Each pixel of a slice is a short run of its own.
  COST_OF_HANDOVER = 24000,
};

static int64_t input_rows_for(const WindowAxis *height, int64_t output_rows) {
  return (output_rows - 1) * height->stride + (height->size - 1) * height->dilation + 1;
}

static int64_t widest_slice(const Bottleneck *block, const BottleneckPlan *plan) {
  const int64_t channels = block->middle.window.channels;
  return MIN(divide_up(divide_up(channels, plan->slice_step), plan->slices) * plan->slice_step,
             channels);
}

// For a plan with one part for each thread.
static double estimate(const Bottleneck *block, const BottleneckPlan *plan) {
  const Window *window = &block->middle.window;
  const WindowAxis *height = &window->height, *width = &window->width;
  const int64_t all_rows = window->batch * height->output;
  const int64_t rows = divide_up(all_rows, plan->row_parts);
  const double halo = (double)MAX(input_rows_for(height, 1) - height->stride, 0);
  const double borders = window->batch % plan->row_parts == 0 ? 0 : plan->row_parts == 2 ? 0.5 : 1;
  const double input_rows =
      (double)rows * (double)height->input / (double)height->output + borders * halo;
  const double pixels = (double)(rows * width->output);
  const double depth = (double)block->expansion.outer_channels;
  const double units = (double)block->projection.outer_channels;

  double each = pixels * (double)(window_cost(window, 1) + COST_OF_RESULT);
  if (depth > 0) {
    each += input_rows * (double)width->input * (depth + COST_OF_RESULT) + depth * COST_OF_WEIGHT;
  }
  each += plan->slices == 1 ? (pixels + COST_OF_WEIGHT) * units : pixels * COST_OF_SHARING;
  double total = each * (double)widest_slice(block, plan);
  if (plan->slices > 1) total += pixels * COST_OF_SEAM;
  if (plan->slices > 1 && units > 0) {
    const double all_pixels = (double)(all_rows * width->output);
    total += (all_pixels + COST_OF_WEIGHT) * units * (double)window->channels / plan->threads +
             COST_OF_HANDOVER;
  }
  return total + (plan->row_parts * plan->slices > 1 ? COST_OF_HANDOVER : 0);
}

static BottleneckPlan choose_grid(const Bottleneck *block, int threads) {
  const Window *window = &block->middle.window;
  const int64_t step =
      block->expansion.outer_channels ? block_kernels()->panel_width : FLOATS_PER_LINE;
  const int64_t most_row_parts = MIN(threads, window->batch * window->height.output);
  BottleneckPlan best = {threads, 1, 1, .slice_step = step};
  double least = estimate(block, &best);
  for (int64_t row_parts = 1; row_parts <= most_row_parts; row_parts++) {
    const int64_t choices[] = {1, MIN(threads / row_parts, divide_up(window->channels, step))};
    for (int i = 0; i < COUNT_OF(choices); i++) {
      const BottleneckPlan plan = {threads, row_parts, choices[i], .slice_step = step};
      const double cost = estimate(block, &plan);
      if (cost >= least) continue;
      least = cost;
      best = plan;
    }
  }
  return best;
}

// The floats of the two inner images, for one row of the output and these channels.
static int64_t row_size(const Bottleneck *block, int64_t channels) {
  const WindowAxis *height = &block->middle.window.height, *width = &block->middle.window.width;
  const int64_t expanded_rows =
      block->expansion.outer_channels ? MIN(height->stride, height->input) : 0;
  return (expanded_rows * width->input + width->output) * channels;
}

// More parts let the others help a thread that has fallen behind, and thin slices need fewer bands.
static void subdivide(const Bottleneck *block, BottleneckPlan *plan, int64_t room) {
  const Window *window = &block->middle.window;
  const int64_t rows = divide_up(window->batch * window->height.output, plan->row_parts);
  if (plan->slices > 1) {
    const int64_t channels = widest_slice(block, plan);
    const int64_t size = row_size(block, channels) * MIN(rows, window->height.output);
    const int64_t each = MIN(divide_up(size, room), divide_up(channels, WIDE_SLICE));
    plan->slices = MIN(plan->slices * each, divide_up(window->channels, plan->slice_step));
  } else if (plan->row_parts > 1) {
    plan->row_parts *= MIN(divide_up(rows, ROWS_PER_SPARE_PART), MAX_PARTS_PER_THREAD);
  }
}

size_t bottleneck_plan(Bottleneck *block, int threads) {
  const Window *window = &block->middle.window;
  const WindowAxis *height = &window->height, *width = &window->width;
  const int64_t room = (int64_t)(cpu_cache_size(2) / 4 / sizeof(float));
  BottleneckPlan plan = choose_grid(block, threads);
  subdivide(block, &plan, room);
  const int64_t channels = widest_slice(block, &plan);
  const int64_t fitting = room / row_size(block, channels);
  plan.band_rows = MIN(MAX(fitting, divide_up(MIN_BAND_PIXELS, width->output)), height->output);
  if (block->expansion.outer_channels) {
    const int64_t input_rows = MIN(input_rows_for(height, plan.band_rows), height->input);
    plan.expanded_size = round_up(input_rows * width->input * channels, FLOATS_PER_LINE);
  }
  int64_t shared_size = 0;
  if (block->projection.outer_channels && plan.slices == 1) {
    plan.filtered_size = round_up(plan.band_rows * width->output * channels, FLOATS_PER_LINE);
  } else if (block->projection.outer_channels) {
    shared_size = window_output_pixels(window) * window->channels;
  }
  block->plan = plan;
  const int64_t floats = threads * (plan.expanded_size + plan.filtered_size) + shared_size;
  return (size_t)floats * sizeof(float);
}
