// What the three stages of Winograd's method share.
//
// The points of evaluation are 0, +-A, +-B and infinity. These A and B round several times less
// than 1 and 2 do, and cost no more with fused multiply-adds.
#pragma once

#include "kernels/matmul/panel.h"
#include "kernels/simd/lanes.h"
#include "kernels/winograd/winograd.h"

#define A 0.625
#define B 1.5

enum { POINTS = WINOGRAD_POINTS };

// factor * x + y. A factor is worked out in double, so that it is rounded only once.
ALWAYS_INLINE Vec scale_add(double factor, Vec x, Vec y) {
  return vec_fma(vec_splat((float)factor), x, y);
}

// Hides a step from the compiler, which would spill a pointer for each of its multiples.
ALWAYS_INLINE int64_t step_by(int64_t offset, int64_t step) {
  offset += step;
  __asm__("" : "+r"(offset));
  return offset;
}

// Where a tile's first output is, and which of its outputs exist.
typedef struct {
  int64_t position;
  Span outputs;
} TileExtent;

typedef struct {
  int64_t plane;  // Counts through the batch and the output's depth.
  TileExtent down, across;
} Tile;

// One block. At each point, `inputs` has a row of a chunk's channels for each tile, and `sums` a
// row of a panel's columns.
typedef struct {
  const Winograd *plan;
  const ConvOperands *operands;
  const Tile *tiles;
  int64_t tile_count;
  float *inputs, *sums, *filter, *lines;
} Work;

// Says whether they are finite.
bool SIMD_NAME(winograd_transform_inputs)(const Work *work);

void SIMD_NAME(winograd_store_panel)(const Work *work, int64_t column, int64_t width);
