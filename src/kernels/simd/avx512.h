// AVX-512. See simd.h.
#pragma once

#include <immintrin.h>

#include "base/macros.h"

#define SIMD_NAME(name) name##_avx512
#define LANES 16
#define VEC_REGISTERS 32

typedef float Vec __attribute__((vector_size(64)));

ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
ALWAYS_INLINE Vec vec_max(Vec a, Vec b) { return _mm512_max_ps(a, b); }
ALWAYS_INLINE Vec vec_min(Vec a, Vec b) { return _mm512_min_ps(a, b); }
ALWAYS_INLINE Vec vec_sqrt(Vec a) { return _mm512_sqrt_ps(a); }

ALWAYS_INLINE __mmask16 first_lanes(int64_t count) { return (__mmask16)((1U << count) - 1); }

ALWAYS_INLINE Vec vec_load_first(const float *source, int64_t count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), source);
}

ALWAYS_INLINE void vec_store_first(float *target, Vec v, int64_t count) {
  _mm512_mask_storeu_ps(target, first_lanes(count), v);
}

ALWAYS_INLINE Vec vec_fma_in_place(Vec a, Vec b, Vec c) {
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
  return c;
}

ALWAYS_INLINE float vec_sum(Vec v) { return _mm512_reduce_add_ps(v); }

ALWAYS_INLINE uint64_t vec_nonzero_bits(Vec v) {
  return _mm512_cmp_ps_mask(v, _mm512_setzero_ps(), _CMP_NEQ_UQ);
}

#define HAS_ESTIMATES

ALWAYS_INLINE Vec vec_estimate_rsqrt(Vec a) { return _mm512_rsqrt14_ps(a); }

#define HAS_HALVES

ALWAYS_INLINE Vec vec_load_halves(const uint16_t *source) {
  return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)source));
}

ALWAYS_INLINE void vec_store_halves(uint16_t *target, Vec v) {
  _mm256_storeu_si256((void *)target, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

ALWAYS_INLINE Vec vec_load_bytes(const uint8_t *source) {
  return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)source)));
}
