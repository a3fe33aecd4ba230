// Loops that nothing limits but the arithmetic units, or the memory.
#include "kernels/peak_simd.h"
#include "kernels/simd/simd.h"

enum { CHAINS = VEC_REGISTERS - 4, STREAMS = 4 };

static int64_t multiply(int64_t turns, volatile float *sink) {
  const Vec factor = vec_splat(*sink);
  Vec sums[CHAINS];
  for (int i = 0; i < CHAINS; i++) sums[i] = vec_splat((float)i);
  for (int64_t turn = 0; turn < turns; turn++) {
#pragma GCC unroll 32
    for (int i = 0; i < CHAINS; i++) sums[i] = vec_fma(sums[i], factor, factor);
  }
#pragma GCC unroll 32
  for (int i = 0; i < CHAINS; i++) *sink = vec_sum(sums[i] * factor);
  return turns * CHAINS * LANES * 2;
}

// Several streams keep more reads in flight than one does.
static void read_floats(const float *data, int64_t count, volatile float *sink) {
  const int64_t length = count / STREAMS;
  VecInt bits[STREAMS] = {0};
  for (int64_t at = 0; at < length; at += LANES) {
#pragma GCC unroll 4
    for (int i = 0; i < STREAMS; i++) bits[i] |= (VecInt)vec_load(data + i * length + at);
  }
  *sink = vec_sum((Vec)(bits[0] | bits[1] | bits[2] | bits[3]));
}

const PeakKernels SIMD_NAME(peak_kernels) = {multiply, read_floats};
