// Decides where Winograd's method pays, and divides its work.
#include "kernels/convolution/winograd.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/convolution/patches.h"
#include "kernels/dispatch.h"

enum {
  CHUNK_FLOATS = 2048,  // Of one tap in one panel.
  MIN_CHUNK_CHANNELS = 64,
  MAX_BLOCK_TILES = 9 * TILE_ROWS,
  MIN_BLOCK_TILES = 4 * TILE_ROWS,
  MIN_CHANNELS = 8,
  // Rough costs for each vector, in multiply-adds.
  TILE_TRANSFORM_COST = 280,
  FILTER_TRANSFORM_COST = 120,
  COST_FOR_A_THREAD = 20000,
};

SIMD_DECLARE(WinogradBlock, winograd_block);

static bool is_dense_3_taps(const WindowAxis *axis) {
  return axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
}

static bool applies(const Convolution *conv) {
  const Window *window = &conv->window;
  return conv->groups == 1 && window->depth.size == 1 && window->depth.input == 1 &&
         window->depth.output == 1 && window->depth.padding == 0 && window->depth.stride == 1 &&
         is_dense_3_taps(&window->height) && is_dense_3_taps(&window->width);
}

// Blocks of different tiles each transform the filter, and blocks of different columns each
// transform the input. So there are no more of either than the cache and the threads call for.
static Blocking divide(int64_t tiles, int64_t filters, int threads) {
  const int64_t width = block_kernels()->panel_width, panels = divide_up(filters, width);
  int64_t row_parts = divide_up(tiles, MAX_BLOCK_TILES), column_parts = 1;
  if (tiles >= (int64_t)threads * MIN_BLOCK_TILES || panels == 1) {
    row_parts = MIN(round_up(row_parts, threads), tiles);
  } else {
    column_parts = MIN(row_parts % threads ? threads : 1, panels);
  }
  return (Blocking){threads, tiles, filters, 1, row_parts, width, column_parts, false};
}

// An odd number of cache lines, so that the points fall in different sets of the cache.
static int64_t point_stride(int64_t floats) {
  const int64_t line = CACHE_LINE / sizeof(float);
  return (divide_up(floats, line) | 1) * line;
}

bool winograd_plan(Winograd *plan, const Convolution *conv, int threads) {
  if (!applies(conv)) return false;
  const Sweep sweep = sweep_at(conv, 0);
  const Window *window = &sweep.window;
  const BlockKernels *kernels = block_kernels();
  if (window->channels < MIN_CHANNELS || sweep.target_channels <= kernels->lanes / 4) return false;
  *plan = (Winograd){*window, sweep.target_channels, conv->direction == CONV_TRANSPOSED,
                     divide_up(window->height.output, WINOGRAD_OUTPUTS),
                     .tiles_across = divide_up(window->width.output, WINOGRAD_OUTPUTS)};
  const int64_t tiles = window->batch * plan->tiles_down * plan->tiles_across;
  const double channel_vectors = (double)divide_up(window->channels, kernels->lanes);
  const double filter_vectors = (double)divide_up(plan->filters, kernels->lanes);
  const double weight_vectors = (double)window->channels * filter_vectors;
  const double cost =
      (double)tiles * (WINOGRAD_POINTS * weight_vectors +
                       TILE_TRANSFORM_COST * (channel_vectors + filter_vectors)) +
      (double)divide_up(tiles, MAX_BLOCK_TILES) * FILTER_TRANSFORM_COST * weight_vectors;
  if (cost > 0.85 * 9 * (double)window_output_pixels(window) * weight_vectors) return false;

  plan->blocking =
      divide(tiles, plan->filters, (int)MAX(MIN(cost / COST_FOR_A_THREAD, threads), 1));
  const int64_t block_tiles = divide_up(tiles, plan->blocking.row_parts);
  const int64_t chunks =
      divide_up(window->channels, MAX(CHUNK_FLOATS / kernels->panel_width, MIN_CHUNK_CHANNELS));
  plan->chunk_channels = packed_columns(divide_up(window->channels, chunks));
  plan->input_stride = point_stride(block_tiles * plan->chunk_channels);
  plan->sum_stride = point_stride(block_tiles * kernels->panel_width);
  plan->filter_stride = point_stride(plan->chunk_channels * kernels->panel_width);
  plan->inputs_size = chunks * WINOGRAD_POINTS * plan->input_stride;
  plan->worker_size = plan->inputs_size + WINOGRAD_POINTS * plan->sum_stride +
                      WINOGRAD_FILTER_RUNS * plan->filter_stride;
  return true;
}

typedef struct {
  const Winograd *plan;
  const ConvOperands *operands;
  float *scratch;
} Job;

static void run_block(void *context, int64_t index, int worker) {
  const Job *job = context;
  SIMD_SELECT(winograd_block)
  (job->plan, job->operands, block_at(&job->plan->blocking, index),
   job->scratch + worker * job->plan->worker_size);
}

void winograd_convolve(const Winograd *plan, const ConvOperands *operands, float *scratch) {
  parallel_for(plan->blocking.threads, block_count(&plan->blocking), run_block,
               &(Job){plan, operands, scratch});
}
