// Fourier transforms of floats.
#define Real float
#include "kernels/fft/lines.h"

void SIMD_NAME(fft_float_lines)(const FftPlan *plan, void *output, const void *input, int64_t first,
                                int64_t count, void *work) {
  transform_lines(plan, output, input, first, count, work);
}
