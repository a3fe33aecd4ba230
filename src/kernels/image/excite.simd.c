// The loops of squeeze-and-excite.
#include "kernels/image/excite.h"

#include "kernels/matmul/panel.h"
#include "kernels/reduce.h"
#include "kernels/simd/rows.h"

extern const ReduceKernels SIMD_NAME(reduce_kernels);

static void average(float *means, const float *first, int64_t pixels, int64_t stride,
                    int64_t channels) {
  SIMD_NAME(reduce_kernels).columns(FOLD_SUM, false, means, first, pixels, stride, channels);
  row_scale(means, channels, 1 / (float)pixels);
}

static void gate_rows(float *target, const Matmul *product, const float *gates, int64_t begin,
                      int64_t end) {
  const float *source = product->b;
  for (int64_t column = 0; column < product->columns; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, round_up(product->columns - column, LANES));
    int64_t at = column * product->depth + begin * width;
    for (int64_t row = begin; row < end; row++, at += width) {
      const Vec gate = vec_splat(gates[row]);
      UNROLLED for (int64_t i = 0; i < PANEL_WIDTH; i += LANES) {
        if (i < width) vec_store(target + at + i, vec_load(source + at + i) * gate);
      }
    }
  }
}

const ExciteKernels SIMD_NAME(excite_kernels) = {average, gate_rows};
