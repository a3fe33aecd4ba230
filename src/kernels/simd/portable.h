// Plain C, for any processor. See simd.h.
#pragma once

#include <math.h>

#include "base/macros.h"

#define SIMD_NAME(name) name##_portable
// The tests also build this with AVX-512's numbers, to cover its tilings on any machine.
#ifndef LANES
#define LANES 4
#define VEC_REGISTERS 16
#endif

typedef float Vec __attribute__((vector_size(LANES * sizeof(float))));

ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c) { return a * b + c; }

ALWAYS_INLINE Vec vec_max(Vec a, Vec b) {
  const __typeof__(a > b) take_a = a > b;
  return (Vec)((take_a & (__typeof__(take_a))a) | (~take_a & (__typeof__(take_a))b));
}

ALWAYS_INLINE Vec vec_min(Vec a, Vec b) { return -vec_max(-a, -b); }

ALWAYS_INLINE Vec vec_sqrt(Vec a) {
  for (int i = 0; i < LANES; i++) a[i] = sqrtf(a[i]);
  return a;
}

ALWAYS_INLINE float vec_sum(Vec v) {
  float sum = 0;
  for (int i = 0; i < LANES; i++) sum += v[i];
  return sum;
}

ALWAYS_INLINE uint64_t vec_nonzero_bits(Vec v) {
  uint64_t bits = 0;
  for (int i = 0; i < LANES; i++) bits |= (uint64_t)(v[i] != 0) << i;
  return bits;
}

ALWAYS_INLINE Vec vec_fma_in_place(Vec a, Vec b, Vec c) { return a * b + c; }

#include "kernels/simd/lane_by_lane.h"
