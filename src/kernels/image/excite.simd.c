// The loops of squeeze-and-excite.
#include "kernels/image/excite.h"

#include "kernels/matmul/panel.h"
#include "kernels/reduce.h"
#include "kernels/simd/rows.h"

extern const ReduceKernels SIMD_NAME(reduce_kernels);

static void average(float *means, const float *first, int64_t pixels, int64_t channels) {
  SIMD_NAME(reduce_kernels).columns(FOLD_SUM, false, means, first, pixels, channels, channels);
  row_scale(means, channels, 1 / (float)pixels);
}

static void gate_pixels(float *first, int64_t pixels, const float *gates, int64_t channels) {
  for (float *pixel = first; pixel < first + pixels * channels; pixel += channels) {
    FOR_EACH_VECTOR(channels, {
      const Vec gated = vec_load_some(pixel + i, lanes) * vec_load_some(gates + i, lanes);
      vec_store_some(pixel + i, gated, lanes);
    });
  }
}

static void gate_weights(float *target, const Matmul *product, Span rows, const float *gates) {
  for (int64_t column = 0; column < product->columns; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, round_up(product->columns - column, LANES));
    const float *source = product->b + column * product->depth + rows.begin * width;
    for (int64_t row = 0; row < rows.end - rows.begin; row++, source += width, target += width) {
      const Vec gate = vec_splat(gates[row]);
      UNROLLED for (int64_t i = 0; i < PANEL_WIDTH; i += LANES) {
        if (i < width) vec_store(target + i, vec_load(source + i) * gate);
      }
    }
  }
}

const ExciteKernels SIMD_NAME(excite_kernels) = {average, gate_pixels, gate_weights};
