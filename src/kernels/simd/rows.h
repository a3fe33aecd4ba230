// Passes over one row, which softmax, attention and searches share.
#pragma once

#include "kernels/simd/lanes.h"
#include "kernels/simd/vec_math.h"

// The largest of sign * x, in every lane. NaN is passed over.
ALWAYS_INLINE Vec row_largest(const float *row, int64_t width, float sign) {
  const Vec lowest = vec_splat(-INFINITY);
  Vec even = lowest, odd = lowest;
  for (; width >= 2 * (int64_t)LANES; width -= 2 * (int64_t)LANES, row += 2 * (int64_t)LANES) {
    even = vec_max(vec_load(row) * sign, even);
    odd = vec_max(vec_load(row + LANES) * sign, odd);
  }
  FOR_EACH_VECTOR(
      width, even = vec_max(vec_pad(vec_load_some(row + i, lanes) * sign, lanes, lowest), even));
  return vec_largest_lane(vec_max(even, odd));
}

// Gives the sum of exp(x - largest) over the row, and stores the terms unless `output` is NULL.
ALWAYS_INLINE float row_exponentiate(float *output, const float *row, int64_t width, Vec largest) {
  enum { BLOCK = 4096 };  // Summing block by block keeps long rows accurate.
  float total = 0;
  for (int64_t start = 0; start < width; start += BLOCK) {
    const int64_t count = MIN(BLOCK, width - start);
    Vec sum = {0};
    FOR_EACH_VECTOR(count, {
      const Vec term = vec_exp_bounded(vec_load_some(row + start + i, lanes) - largest);
      if (output) vec_store_some(output + start + i, term, lanes);
      sum += vec_pad(term, lanes, vec_splat(0));
    });
    total += vec_sum(sum);
  }
  return total;
}

ALWAYS_INLINE void row_scale(float *row, int64_t width, float factor) {
  FOR_EACH_VECTOR(width, vec_store_some(row + i, vec_load_some(row + i, lanes) * factor, lanes));
}
