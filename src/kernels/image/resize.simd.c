// Linear interpolation along a row and between two rows, and its gradient.
#include "kernels/image/resize_simd.h"
#include "kernels/simd/simd.h"

ALWAYS_INLINE Vec blend(Vec low, Vec high, float fraction) {
  return vec_fma(high - low, vec_splat(fraction), low);
}

static void blend_rows(float *target, const float *low, const float *high, float fraction,
                       int64_t count) {
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    vec_store(target + i, blend(vec_load(low + i), vec_load(high + i), fraction));
  }
  const int64_t rest = count - i;
  vec_store_first(target + i,
                  blend(vec_load_first(low + i, rest), vec_load_first(high + i, rest), fraction),
                  rest);
}

// Whole vectors run on into the next pixel, which then overwrites them, except near the row's end.
static void sample_row(float *target, const float *row, const Sample *columns, ResizeAxis width,
                       int64_t channels) {
  const int64_t last_whole = width.input * channels - round_up(channels, LANES);
  for (int64_t x = 0; x < width.output; x++, target += channels) {
    const int64_t low = columns[x].low * channels, high = columns[x].high * channels;
    const float fraction = columns[x].fraction;
    if (high > last_whole) {
      blend_rows(target, row + low, row + high, fraction, channels);
      continue;
    }
    for (int64_t c = 0; c < channels; c += LANES) {
      vec_store(target + c, blend(vec_load(row + low + c), vec_load(row + high + c), fraction));
    }
  }
}

static void add_shares(bool is_double, void *sums, const float *gradient, float row_weight,
                       float column_weight, int64_t channels) {
  if (is_double) {
    for (int64_t i = 0; i < channels; i++) {
      ((double *)sums)[i] += gradient[i] * row_weight * column_weight;
    }
  } else {
    FOR_EACH_LANE(channels) { ((float *)sums)[i] += gradient[i] * row_weight * column_weight; }
  }
}

const ResizeKernels SIMD_NAME(resize_kernels) = {sample_row, blend_rows, add_shares};
