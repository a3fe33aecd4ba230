// Reductions of float32 along rows and down columns.
#include <math.h>

#include "kernels/reduce.h"
#include "kernels/simd/lanes.h"

// Rows that a sweep over the columns reads side by side.
enum { ROWS_PER_SWEEP = 8 };

enum { LONGEST_SHORT_ROW = 7 };

ALWAYS_INLINE Vec identity_of(Fold fold) {
  return vec_splat(fold == FOLD_SUM       ? 0
                   : fold == FOLD_PRODUCT ? 1
                   : fold == FOLD_MAX     ? -INFINITY
                                          : INFINITY);
}

ALWAYS_INLINE Vec combine(Fold fold, bool squares, Vec total, Vec x) {
  if (fold == FOLD_SUM) return squares ? vec_fma(x, x, total) : total + x;
  if (fold == FOLD_PRODUCT) return total * x;
  const Vec extreme = fold == FOLD_MAX ? vec_max(x, total) : vec_min(x, total);
  return (Vec)((VecInt)extreme | vec_is_nan(x));
}

// Each lane takes a row of its own.
ALWAYS_INLINE void fold_short_rows(Fold fold, bool squares, float *totals, const float *input,
                                   int64_t count, int64_t length) {
  FOR_EACH_VECTOR(count, {
    Vec total = identity_of(fold);
    for (int64_t j = 0; j < length; j++) {
      total =
          combine(fold, squares, total, vec_load_strided(input + i * length + j, length, lanes));
    }
    vec_store_some(totals + i, total, lanes);
  });
}

ALWAYS_INLINE void fold_rows(Fold fold, bool squares, float *totals, const float *input,
                             int64_t count, int64_t length) {
  const Vec identity = identity_of(fold);
  const int64_t rest = length % LANES, whole = length - rest;
  for (int64_t row = 0; row < count; row++, input += length) {
    Vec total = combine(fold, squares, identity, vec_load_padded(input + whole, rest, identity));
    int64_t i = 0;
    if (whole >= 4 * (int64_t)LANES) {
      Vec parts[4] = {total, identity, identity, identity};
      for (; i + 4 * (int64_t)LANES <= whole; i += 4 * (int64_t)LANES) {
#pragma GCC unroll 4
        for (int64_t j = 0; j < 4; j++) {
          parts[j] = combine(fold, squares, parts[j], vec_load(input + i + j * LANES));
        }
      }
      total = combine(fold, false, combine(fold, false, parts[0], parts[1]),
                      combine(fold, false, parts[2], parts[3]));
    }
    for (; i < whole; i += LANES) total = combine(fold, squares, total, vec_load(input + i));
#pragma GCC unroll 4
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
      total = combine(fold, false, total, vec_swap_lanes(total, distance));
    }
    totals[row] = total[0];
  }
}

ALWAYS_INLINE void sweep_lanes(Fold fold, bool squares, float *totals, const float *input,
                               int64_t rows, int64_t stride, bool is_first, int64_t lanes) {
  Vec total = identity_of(fold);
#pragma GCC unroll 8
  for (int64_t row = 0; row < rows; row++) {
    total = combine(fold, squares, total, vec_load_some(input + row * stride, lanes));
  }
  if (!is_first) total = combine(fold, false, total, vec_load_some(totals, lanes));
  vec_store_some(totals, total, lanes);
}

ALWAYS_INLINE void sweep(Fold fold, bool squares, float *totals, const float *input, int64_t rows,
                         int64_t stride, int64_t width, bool is_first) {
  FOR_EACH_VECTOR(width,
                  sweep_lanes(fold, squares, totals + i, input + i, rows, stride, is_first, lanes));
}

ALWAYS_INLINE void fold_columns(Fold fold, bool squares, float *totals, const float *input,
                                int64_t length, int64_t stride, int64_t width) {
  int64_t row = 0;
  for (; row + ROWS_PER_SWEEP <= length; row += ROWS_PER_SWEEP) {
    sweep(fold, squares, totals, input + row * stride, ROWS_PER_SWEEP, stride, width, row == 0);
  }
  for (; row + 2 <= length; row += 2) {
    sweep(fold, squares, totals, input + row * stride, 2, stride, width, row == 0);
  }
  if (row < length) sweep(fold, squares, totals, input + row * stride, 1, stride, width, row == 0);
}

#define WITH_CONSTANT_FOLD(function, ...)                              \
  (squares                ? function(FOLD_SUM, true, __VA_ARGS__)      \
   : fold == FOLD_SUM     ? function(FOLD_SUM, false, __VA_ARGS__)     \
   : fold == FOLD_PRODUCT ? function(FOLD_PRODUCT, false, __VA_ARGS__) \
   : fold == FOLD_MAX     ? function(FOLD_MAX, false, __VA_ARGS__)     \
                          : function(FOLD_MIN, false, __VA_ARGS__))

static void reduce_rows(Fold fold, bool squares, float *totals, const float *input, int64_t count,
                        int64_t length) {
  if (length <= LONGEST_SHORT_ROW) {
    WITH_CONSTANT_FOLD(fold_short_rows, totals, input, count, length);
  } else {
    WITH_CONSTANT_FOLD(fold_rows, totals, input, count, length);
  }
}

static void reduce_columns(Fold fold, bool squares, float *totals, const float *input,
                           int64_t length, int64_t stride, int64_t width) {
  WITH_CONSTANT_FOLD(fold_columns, totals, input, length, stride, width);
}

const ReduceKernels SIMD_NAME(reduce_kernels) = {reduce_rows, reduce_columns};
