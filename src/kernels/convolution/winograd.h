// Winograd's method F(4x4, 3x3), which gives a tile of 4x4 outputs from 6x6 inputs with 36 products
// in place of 144.
//
// It reads the ordinary packed filter, and transforms it piece by piece in the cache. That costs a
// few percent, and saves keeping and fetching a filter four times as large.
#pragma once

#include "kernels/convolution.h"
#include "kernels/matmul/block.h"

enum {
  WINOGRAD_OUTPUTS = 4,  // Along each side of a tile.
  WINOGRAD_INPUTS = 6,
  WINOGRAD_POINTS = WINOGRAD_INPUTS * WINOGRAD_INPUTS,
  WINOGRAD_FILTER_RUNS = 16,  // Of a chunk's transformed filter, that are held at once.
};

// The rows of a block are tiles. Its scratch memory holds the transformed inputs, the sums and
// part of the transformed filter, whose strides and sizes are in floats.
typedef struct {
  Window window;
  int64_t filters;
  bool flips_filter;  // A transposed convolution without strides is a forward one, taps last first.
  int64_t tiles_down, tiles_across;
  Blocking blocking;
  int64_t chunk_channels;  // The channels are taken in chunks of whole vectors.
  int64_t input_stride, sum_stride, filter_stride;  // From one point to the next.
  int64_t inputs_size, worker_size;
} Winograd;

// False when the method does not apply, or would not be faster.
bool winograd_plan(Winograd *plan, const Convolution *conv, int threads);

static inline size_t winograd_scratch_size(const Winograd *plan) {
  return (size_t)plan->worker_size * (size_t)plan->blocking.threads * sizeof(float);
}

void winograd_convolve(const Winograd *plan, const ConvOperands *operands, float *scratch);

typedef void WinogradBlock(const Winograd *plan, const ConvOperands *operands, Block block,
                           float *scratch);
