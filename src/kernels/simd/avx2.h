// AVX2 with FMA. See simd.h.
#pragma once

#include <immintrin.h>

#include "base/macros.h"

#define SIMD_NAME(name) name##_avx2
#define LANES 8
#define VEC_REGISTERS 16

typedef float Vec __attribute__((vector_size(32)));

ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
ALWAYS_INLINE Vec vec_max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
ALWAYS_INLINE Vec vec_min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
ALWAYS_INLINE Vec vec_sqrt(Vec a) { return _mm256_sqrt_ps(a); }

ALWAYS_INLINE Vec vec_load_first(const float *source, int64_t count) {
  const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(source, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes));
}

// In pieces, because a masked store takes dozens of cycles on AMD's processors.
ALWAYS_INLINE void vec_store_first(float *target, Vec v, int64_t count) {
  if (count == LANES) {
    _mm256_storeu_ps(target, v);
    return;
  }
  __m128 part = _mm256_castps256_ps128(v);
  if (count & 4) {
    _mm_storeu_ps(target, part);
    part = _mm256_extractf128_ps(v, 1);
    target += 4;
  }
  if (count & 2) {
    _mm_storeu_si64(target, _mm_castps_si128(part));
    part = _mm_movehl_ps(part, part);
    target += 2;
  }
  if (count & 1) _mm_store_ss(target, part);
}

ALWAYS_INLINE Vec vec_fma_in_place(Vec a, Vec b, Vec c) {
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
  return c;
}

ALWAYS_INLINE float vec_sum(Vec v) {
  __m128 sum = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
  sum += _mm_movehl_ps(sum, sum);
  return sum[0] + sum[1];
}

ALWAYS_INLINE uint64_t vec_nonzero_bits(Vec v) {
  return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(v, _mm256_setzero_ps(), _CMP_NEQ_UQ));
}

#define HAS_ESTIMATES

ALWAYS_INLINE Vec vec_estimate_rsqrt(Vec a) { return _mm256_rsqrt_ps(a); }

#define HAS_HALVES

ALWAYS_INLINE Vec vec_load_halves(const uint16_t *source) {
  return _mm256_cvtph_ps(_mm_loadu_si128((const void *)source));
}

ALWAYS_INLINE void vec_store_halves(uint16_t *target, Vec v) {
  _mm_storeu_si128((void *)target, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

ALWAYS_INLINE Vec vec_load_bytes(const uint8_t *source) {
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(source)));
}
