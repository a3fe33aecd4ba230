// Weighted sums of an image's rows, and of the pixels in a row.
#include "kernels/image/resample.h"
#include "kernels/simd/lanes.h"

enum { VECTORS = 4 };

static void mix_rows(float *target, const float *rows, const float *weights, int64_t count,
                     int64_t length, bool adds) {
  int64_t at = 0;
  for (; at + (int64_t)VECTORS * LANES <= length; at += (int64_t)VECTORS * LANES) {
    Vec sums[VECTORS];
#pragma GCC unroll 4
    for (int64_t v = 0; v < VECTORS; v++)
      sums[v] = adds ? vec_load(target + at + v * LANES) : vec_splat(0);
    for (int64_t row = 0; row < count; row++) {
#pragma GCC unroll 4
      for (int64_t v = 0; v < VECTORS; v++) {
        sums[v] = vec_fma(vec_load(rows + row * length + at + v * LANES), vec_splat(weights[row]),
                          sums[v]);
      }
    }
#pragma GCC unroll 4
    for (int64_t v = 0; v < VECTORS; v++) vec_store(target + at + v * LANES, sums[v]);
  }
  FOR_EACH_VECTOR(length - at, {
    Vec sum = adds ? vec_load_some(target + at + i, lanes) : vec_splat(0);
    for (int64_t row = 0; row < count; row++) {
      sum =
          vec_fma(vec_load_some(rows + row * length + at + i, lanes), vec_splat(weights[row]), sum);
    }
    vec_store_some(target + at + i, sum, lanes);
  });
}

// Whole vectors run on into the next pixel, which then overwrites them, except near the row's end.
static void mix_pixels(float *target, const float *row, const Taps *taps, int64_t width,
                       int64_t channels) {
  const int64_t total = width * channels;
  for (int64_t x = 0; x < width; x++) {
    const float *weights = taps->weights + x * taps->span;
    for (int64_t c = 0; c < channels; c += LANES) {
      const float *pixel = row + taps->firsts[x] * channels + c;
      Vec sum = {0};
      for (int64_t tap = 0; tap < taps->counts[x]; tap++, pixel += channels) {
        sum = vec_fma(vec_load(pixel), vec_splat(weights[tap]), sum);
      }
      const int64_t at = x * channels + c;
      vec_store_some(target + at, sum, MIN(total - at, LANES));
    }
  }
}

const ResampleKernels SIMD_NAME(resample_kernels) = {mix_rows, mix_pixels};
