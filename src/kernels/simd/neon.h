// NEON on arm64. See simd.h.
#pragma once

#include <arm_neon.h>

#include "base/macros.h"

#define SIMD_NAME(name) name##_neon
#define LANES 4
#define VEC_REGISTERS 32

typedef float32x4_t Vec;

ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
ALWAYS_INLINE Vec vec_max(Vec a, Vec b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
ALWAYS_INLINE Vec vec_min(Vec a, Vec b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
ALWAYS_INLINE Vec vec_sqrt(Vec a) { return vsqrtq_f32(a); }
ALWAYS_INLINE float vec_sum(Vec v) { return vaddvq_f32(v); }

ALWAYS_INLINE uint64_t vec_nonzero_bits(Vec v) {
  return vaddvq_u32(vbicq_u32((uint32x4_t){1, 2, 4, 8}, vceqzq_f32(v)));
}

ALWAYS_INLINE Vec vec_fma_in_place(Vec a, Vec b, Vec c) {
  __asm__ volatile("fmla %0.4s, %2.4s, %1.s[0]" : "+w"(c) : "w"(a[0]), "w"(b));
  return c;
}

#include "kernels/simd/lane_by_lane.h"
