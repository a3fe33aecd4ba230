// What the *.simd.c files that work on panels of packed weights share.
#pragma once

#include "base/memory.h"
#include "kernels/matmul/block.h"
#include "kernels/simd/lanes.h"

// The sums of a tile, one row of a panel and one element of A just fit in the registers.
#define PANEL_VECTORS (VEC_REGISTERS / 8)

enum {
  BUSY_SUMS = 8,  // This many independent sums hide the latency of a multiply-add.
  PANEL_WIDTH = PANEL_VECTORS * LANES,
  // A strip of nonzeros.simd.c has so many panels, or from three quarters to one and a half times
  // that.
  STRIP_PANELS = PANEL_WIDTH > 16 ? 2 : 4,
  FEWEST_PANELS = STRIP_PANELS - STRIP_PANELS / 4,
  MOST_PANELS = STRIP_PANELS + FEWEST_PANELS - 1,
  LINE_FLOATS = CACHE_LINE / sizeof(float),
  PANEL_LINES = (PANEL_WIDTH + LINE_FLOATS - 1) / LINE_FLOATS,  // Cache lines in one row.
  UNROLL = 4,
  UNPACKED_STRIDE = 512,  // From this width on, an unpacked B is read a few rows at a time.
};

#define UNROLLED _Pragma("GCC unroll 48")
#define WIDE(count) ((int64_t)(count))

// A small tile keeps several sets of sums, which take turns along the depth.
ALWAYS_INLINE int sets_of_sums(int size) {
  return size * UNROLL <= BUSY_SUMS ? UNROLL : size * 2 <= BUSY_SUMS ? 2 : 1;
}

// Adds step `k` of the depth to a tile, which may span panels.
ALWAYS_INLINE void add_step(Vec *sums, const float *const *a, int64_t k, const float *b,
                            int64_t panel_stride, int rows, int vectors) {
  Vec weights[MOST_PANELS * PANEL_VECTORS];
  UNROLLED for (int v = 0; v < vectors; v++) {
    weights[v] = vec_load(b + v / PANEL_VECTORS * panel_stride + v % PANEL_VECTORS * WIDE(LANES));
  }
  UNROLLED for (int r = 0; r < rows; r++) {
    const Vec factor = vec_splat(a[r][k]);
    UNROLLED for (int v = 0; v < vectors; v++) {
      Vec *sum = &sums[r * vectors + v];
      *sum = rows == 1 ? vec_fma(factor, weights[v], *sum)
                       : vec_fma_in_place(factor, weights[v], *sum);
    }
  }
}

enum { MASK_BITS = 64 };

// Bit k says that a[k] is not zero, for a length of at most MASK_BITS.
ALWAYS_INLINE uint64_t find_nonzeros(const float *a, int64_t length) {
  uint64_t mask = 0;
  if (length == MASK_BITS) {
    UNROLLED for (int k = 0; k < MASK_BITS; k += LANES) {
      mask |= vec_nonzero_bits(vec_load(a + k)) << k;
    }
    return mask;
  }
  for (int64_t k = 0; k < length; k += LANES) {
    mask |= vec_nonzero_bits(vec_load_some(a + k, MIN(LANES, length - k))) << k;
  }
  return mask;
}

// For a table of kernels named multiply_ROWSxVECTORS, by vectors - 1 and rows - 1.
#define LIST_KERNEL(rows, vectors) [(vectors)-1][(rows)-1] = multiply_##rows##x##vectors,
#define EACH_HEIGHT(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v)
#if PANEL_VECTORS == 2
#define EACH_KERNEL(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2)
#else
#define EACH_KERNEL(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)
#endif

// The activations that are applied in the registers.
ALWAYS_INLINE bool is_clamp(ActivationKind kind) {
  return kind == ACTIVATION_RELU || kind == ACTIVATION_RELU6;
}

ALWAYS_INLINE void clamp_all(Vec *sums, int count, ActivationKind clamp) {
  if (!is_clamp(clamp)) return;
  UNROLLED for (int i = 0; i < count; i++) sums[i] = vec_max(vec_splat(0), sums[i]);
  if (clamp == ACTIVATION_RELU) return;
  UNROLLED for (int i = 0; i < count; i++) sums[i] = vec_min(vec_splat(6), sums[i]);
}

extern const BlockKernels SIMD_NAME(block_kernels);
// Computes the first of the columns, as far as skipping zeros pays, and gives where it stopped.
int64_t SIMD_NAME(multiply_nonzeros)(const Matmul *product, const Pieces *pieces, Span columns);
// For a packed B of at most LANES / 2 columns.
void SIMD_NAME(multiply_narrow)(const Matmul *product, const Pieces *pieces);
void SIMD_NAME(multiply_row)(const Matmul *product, Span columns);
void SIMD_NAME(multiply_column)(float *c, const float *a, const float *b, int64_t rows,
                                int64_t depth);
