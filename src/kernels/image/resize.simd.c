// Linear interpolation along a row, and between two rows.
#include <stdbool.h>

#include "kernels/image/resize_simd.h"
#include "kernels/simd/simd.h"

// The last vector is stored whole if `has_slack`, and then what follows it is overwritten.
ALWAYS_INLINE void blend(float *target, const float *low, const float *high, Vec fraction,
                         int64_t count, bool has_slack) {
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    const Vec start = vec_load(low + i);
    vec_store(target + i, vec_fma(vec_load(high + i) - start, fraction, start));
  }
  if (i == count) return;
  const Vec start = vec_load_first(low + i, count - i);
  const Vec last = vec_fma(vec_load_first(high + i, count - i) - start, fraction, start);
  vec_store_first(target + i, last, has_slack ? LANES : count - i);
}

static void sample_row(float *target, const float *row, const Sample *columns, int64_t count,
                       int64_t channels) {
  for (int64_t x = 0; x < count; x++) {
    blend(target + x * channels, row + columns[x].low * channels, row + columns[x].high * channels,
          vec_splat(columns[x].fraction), channels, true);
  }
}

static void blend_rows(float *target, const float *low, const float *high, float fraction,
                       int64_t count) {
  blend(target, low, high, vec_splat(fraction), count, false);
}

const ResizeKernels SIMD_NAME(resize_kernels) = {sample_row, blend_rows};
