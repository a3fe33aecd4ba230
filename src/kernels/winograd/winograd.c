// Decides where Winograd's method pays, and divides its work.
#include "kernels/winograd/winograd.h"

#include <math.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/convolution/patches.h"
#include "kernels/dispatch.h"

enum {
  // The output's transform magnifies the rounding of the sums. Chunks of 256 would save 5% of the
  // time, and double the error.
  CHUNK_CHANNELS = 64,
  RUN_FLOATS = 1024,  // Of one line of neighbouring tiles.
  MAX_BLOCK_TILES = 9 * TILE_ROWS,
  MIN_CHANNELS = 8,
  // Rough costs for each vector, in multiply-adds.
  POINT_COST = 7,  // Of transforming an input or a sum.
  TAP_COST = 4,    // Of transforming a weight along one axis.
  COST_FOR_A_THREAD = 20000,
};

SIMD_DECLARE(WinogradBlock, winograd_block);

static bool has_tiles(const WindowAxis *axis) {
  return axis->size >= 3 && axis->size <= WINOGRAD_MOST_TAPS && axis->stride == 1;
}

static bool applies(const Convolution *conv) {
  const Window *window = &conv->window;
  return conv->groups == 1 && has_tiles(&window->width) && window->depth.stride == 1 &&
         (has_tiles(&window->height) || (window->height.size == 1 && window->height.stride == 1));
}

// Only a tile's first output needs the point 0, and only its last infinity. So where the tiles have
// two outputs to spare, one goes before the start.
static TileAxis tile_axis(const WindowAxis *axis) {
  const int64_t points = axis->size == 1 ? 1 : WINOGRAD_POINTS, outputs = points + 1 - axis->size;
  const int64_t length = divide_up(axis->output, axis->dilation),
                tiles = divide_up(length, outputs);
  return (TileAxis){points, outputs, MIN(axis->dilation, axis->output), tiles,
                    tiles * outputs - length >= 2};
}

static int64_t tile_count(const TileAxis *axis) { return axis->series * axis->series_tiles; }

static double products_along(const TileAxis *axis, int64_t outputs) {
  const int64_t spare = tile_count(axis) * axis->outputs - outputs;
  return (double)(tile_count(axis) * axis->points - MIN(spare, 2 * axis->series));
}

// An odd number of cache lines, so that the points fall in different sets of the cache.
static int64_t point_stride(int64_t floats) {
  const int64_t line = CACHE_LINE / sizeof(float);
  return (divide_up(floats, line) | 1) * line;
}

static void lay_out_scratch(Winograd *plan) {
  const Window *window = &plan->window;
  const Blocking *blocking = &plan->blocking;
  const int64_t width = block_kernels()->panel_width, channels = window->channels;
  const int64_t tiles = divide_up(blocking->rows, blocking->row_parts);
  const int64_t points = plan->down.points * WINOGRAD_POINTS;
  plan->chunk_channels = packed_columns(divide_up(channels, divide_up(channels, CHUNK_CHANNELS)));
  plan->chunks = divide_up(channels, plan->chunk_channels);
  plan->run_tiles = MAX(RUN_FLOATS / (plan->across.outputs * channels), 1);
  plan->input_stride = point_stride(tiles * plan->chunk_channels);
  plan->sum_stride = point_stride(tiles * width);
  plan->filter_stride = point_stride(plan->chunk_channels * width);
  plan->line_stride =
      point_stride((plan->run_tiles * plan->across.outputs + window->width.size - 1) * channels);
  plan->sums_offset = window->depth.size * plan->chunks * points * plan->input_stride;
  plan->filter_offset = plan->sums_offset + points * plan->sum_stride;
  plan->lines_offset =
      plan->filter_offset + (window->width.size + 1) * WINOGRAD_INNER_POINTS * plan->filter_stride;
  plan->worker_size = plan->lines_offset + (WINOGRAD_POINTS + 1) * plan->line_stride;
}

// Of the whole convolution, in multiply-adds of vectors. Blocks of different columns each transform
// the input, and blocks of different tiles each transform the filter.
typedef struct {
  double shared, inputs, filter;
} Costs;

static Costs costs_of(const Winograd *plan, int64_t planes, int64_t tiles) {
  const Window *window = &plan->window;
  const int64_t lanes = block_kernels()->lanes, taps = window->width.size;
  const double sums = (double)divide_up(plan->filters, lanes);
  const double weights = (double)(window->depth.size * window->channels) * sums;
  const double products = (double)planes * products_along(&plan->down, window->height.output) *
                          products_along(&plan->across, window->width.output);
  const double transforms =
      (double)tiles * (double)(plan->down.points * WINOGRAD_POINTS) * POINT_COST;
  const int64_t lines = plan->down.points == 1 ? 1 : window->height.size + WINOGRAD_POINTS;
  return (Costs){products * weights + transforms * sums,
                 transforms * (double)(window->depth.size * divide_up(window->channels, lanes)),
                 (double)(lines * taps * TAP_COST) * weights};
}

// Tries each way to make the threads a grid, and takes the one whose slowest thread ends first.
static Blocking divide(int64_t tiles, int64_t filters, Costs costs, int threads) {
  const int64_t width = block_kernels()->panel_width, panels = divide_up(filters, width);
  Blocking best = {threads, tiles, filters, 1, 1, width, 1, false};
  double least = INFINITY;
  for (int column_parts = 1; column_parts <= MIN(panels, threads); column_parts++) {
    const int down = threads / column_parts;
    const int64_t row_parts = MIN(round_up(divide_up(tiles, MAX_BLOCK_TILES), down), tiles);
    const double height = (double)divide_up(tiles, row_parts) / (double)tiles;
    const double breadth = (double)divide_up(panels, column_parts) / (double)panels;
    const double time = (double)divide_up(row_parts, down) *
                        ((costs.shared * breadth + costs.inputs) * height + costs.filter * breadth);
    // Sharing the tiles must gain something, since it also moves them between the caches.
    if (time > 0.97 * least) continue;
    least = time;
    best.row_parts = row_parts;
    best.column_parts = column_parts;
  }
  return best;
}

bool winograd_plan(Winograd *plan, const Convolution *conv, int threads) {
  if (!applies(conv)) return false;
  const Sweep sweep = sweep_at(conv, 0);
  const Window *window = &sweep.window;
  const int64_t lanes = block_kernels()->lanes, filters = sweep.target_channels;
  if (window->channels < MIN_CHANNELS || filters <= lanes / 4) return false;
  *plan = (Winograd){*window, filters, conv->direction == CONV_TRANSPOSED,
                     tile_axis(&window->height), .across = tile_axis(&window->width)};
  const int64_t planes = window->batch * window->depth.output;
  const int64_t tiles = planes * tile_count(&plan->down) * tile_count(&plan->across);
  const Costs costs = costs_of(plan, planes, tiles);
  const double cost =
      costs.shared + costs.inputs + (double)divide_up(tiles, MAX_BLOCK_TILES) * costs.filter;
  plan->share = cost / (double)window_output_pixels(window) / (double)convolution_taps(conv) /
                (double)window->channels / (double)divide_up(filters, lanes);
  if (plan->share > 0.85) return false;
  plan->blocking =
      divide(tiles, filters, costs, (int)MAX(MIN(cost / COST_FOR_A_THREAD, threads), 1));
  lay_out_scratch(plan);
  return true;
}

typedef struct {
  const Winograd *plan;
  const ConvOperands *operands;
  float *scratch;
  atomic_bool is_finite;
} Job;

static void run_block(void *context, int64_t index, int worker) {
  Job *job = context;
  const Winograd *plan = job->plan;
  WinogradBlock *run = SIMD_SELECT(winograd_block);
  if (job->is_finite && !run(plan, job->operands, block_at(&plan->blocking, index),
                             job->scratch + worker * plan->worker_size)) {
    job->is_finite = false;
  }
}

bool winograd_convolve(const Winograd *plan, const ConvOperands *operands, float *scratch) {
  Job job = {plan, operands, scratch, true};
  parallel_for(plan->blocking.threads, block_count(&plan->blocking), run_block, &job);
  return job.is_finite;
}
