// Fourier transforms of doubles.
#define Real double
#include "kernels/fft/lines.h"

void SIMD_NAME(fft_double_lines)(const FftPlan *plan, void *output, const void *input,
                                 int64_t first, int64_t count, void *work) {
  transform_lines(plan, output, input, first, count, work);
}
