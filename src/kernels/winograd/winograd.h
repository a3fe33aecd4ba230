// Winograd's method, for convolutions of 3 to 5 taps along the width, and as many or one along the
// height. Six products along an axis give 7 - taps outputs, so 3x3 takes 36 in place of 144.
//
// It reads the ordinary packed filter, and transforms it piece by piece in the cache. That costs a
// few percent, and saves keeping and fetching a filter four times as large.
#pragma once

#include "kernels/convolution.h"
#include "kernels/matmul/block.h"

enum {
  WINOGRAD_POINTS = 6,
  WINOGRAD_INNER_POINTS = WINOGRAD_POINTS - 2,  // All but 0 and infinity.
  WINOGRAD_MOST_TAPS = 5,
};

// The outputs of a tile are a dilation apart, so there is a series of tiles for each remainder by
// it. The first of a series starts `shift` outputs early.
typedef struct {
  int64_t points, outputs;  // Of one tile.
  int64_t series, series_tiles, shift;
} TileAxis;

// The rows of a block are tiles. Its scratch memory holds the transformed inputs, the sums, part of
// the transformed filter and some half-transformed lines. Strides and sizes are in floats.
typedef struct {
  Window window;
  int64_t filters;
  bool flips_filter;  // A transposed convolution without strides is a forward one, taps last first.
  TileAxis down, across;
  double share;  // The estimated time, over that of the direct method.
  Blocking blocking;
  int64_t chunk_channels, chunks;  // Each tap along the depth takes its channels in so many chunks.
  int64_t run_tiles;               // Neighbours that are transformed together.
  int64_t input_stride, sum_stride, filter_stride, line_stride;  // From one point to the next.
  int64_t sums_offset, filter_offset, lines_offset, worker_size;
} Winograd;

// False when the method does not apply, or would not be faster.
bool winograd_plan(Winograd *plan, const Convolution *conv, int threads);

static inline size_t winograd_scratch_size(const Winograd *plan) {
  return (size_t)plan->worker_size * (size_t)plan->blocking.threads * sizeof(float);
}

// The filter must be finite. Gives false, with the target undefined, if the source is not: the
// method would spread that over whole tiles.
bool winograd_convolve(const Winograd *plan, const ConvOperands *operands, float *scratch);

typedef bool WinogradBlock(const Winograd *plan, const ConvOperands *operands, Block block,
                           float *scratch);
