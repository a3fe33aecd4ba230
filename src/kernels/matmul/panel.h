// The size of a panel of packed weights, for *.simd.c files.
#pragma once

#include "base/memory.h"
#include "kernels/simd/simd.h"

// The sums of a tile, one row of a panel and one element of A just fit in the registers.
#define PANEL_VECTORS (VEC_REGISTERS / 8)

enum {
  PANEL_WIDTH = PANEL_VECTORS * LANES,
  LINE_FLOATS = CACHE_LINE / sizeof(float),
  PANEL_LINES = (PANEL_WIDTH + LINE_FLOATS - 1) / LINE_FLOATS,  // Cache lines in one row.
};

#define UNROLLED _Pragma("GCC unroll 48")
#define WIDE(count) ((int64_t)(count))

// Faster than vec_load_first where the vector is mostly whole.
ALWAYS_INLINE Vec load_lanes(const float *source, int64_t lanes) {
  return lanes == LANES ? vec_load(source) : vec_load_first(source, lanes);
}
