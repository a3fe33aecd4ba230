// Gathers the two low bits of 16 vectors in one, and puts them back.
#include "kernels/low_bits_simd.h"
#include "kernels/simd/simd.h"

typedef uint32_t VecBits __attribute__((vector_size(sizeof(Vec))));

enum { SPAN = LOW_BITS_PER_WORD * LANES };

static bool take(const float *weights, int64_t count, const float range[2], uint32_t *bits) {
  // As integers, since subnormal floats may compare as zeros.
  const VecInt least = (VecInt)vec_splat(range[0]), most = (VecInt)vec_splat(range[1]);
  VecInt is_outside = {0};
  for (int64_t start = 0; start < count; start += SPAN) {
    VecBits gathered = {0};
    for (int64_t at = start, shift = 0; at < MIN(start + SPAN, count); at += LANES, shift += 2) {
      const bool is_whole = count - at >= LANES;
      const Vec v = is_whole ? vec_load(weights + at) : vec_load_first(weights + at, count - at);
      const VecInt magnitude = (VecInt)vec_abs(v);
      is_outside |= ((magnitude > 0) & (magnitude < least)) | (magnitude > most);
      gathered |= ((VecBits)v & 3) << (uint32_t)shift;
    }
    if (bits) memcpy(bits + start / LOW_BITS_PER_WORD, &gathered, sizeof gathered);
  }
  return vec_sum(vec_select(is_outside, vec_splat(1), vec_splat(0))) == 0;
}

static void correct(float *quotients, int64_t count, const uint32_t *bits) {
  for (int64_t at = 0; at < count; at += LANES) {
    const int64_t lanes = MIN(LANES, count - at);
    VecBits gathered, v = (VecBits)vec_load_first(quotients + at, lanes);
    memcpy(&gathered, bits + at / SPAN * LANES, sizeof gathered);
    const VecBits wanted = gathered >> (uint32_t)(at % SPAN / LANES * 2);
    v += ((wanted - v + 1) & 3) - 1;
    vec_store_first(quotients + at, (Vec)v, lanes);
  }
}

const LowBitKernels SIMD_NAME(low_bit_kernels) = {take, correct};
