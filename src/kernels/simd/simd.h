// Vectors of floats, for *.simd.c files. C's operators work on Vec and VecInt, lane by lane, and a
// comparison gives a VecInt of 0 or -1. The header of each instruction set adds:
//
//   LANES, VEC_REGISTERS          floats in a vector; vector registers
//   SIMD_NAME(name)               name_avx2 and so on
//   vec_fma(a, b, c)              a * b + c
//   vec_fma_in_place(a, b, c)     the same for an `a` from vec_splat, at once and in c's register:
//                                 compilers reorder a loop that fills all registers until it spills
//   vec_max(a, b), vec_min(a, b)  a > b ? a : b and a < b ? a : b, so a NaN in b comes through
//   vec_sqrt(a)
//   vec_estimate_rsqrt(a)         to 11 bits, if HAS_ESTIMATES is defined
//   vec_load_first(p, n)          n of 0 to LANES floats, then zeros; touches no others
//   vec_store_first(p, v, n)
//   vec_load_halves(p)            LANES float16 numbers, if HAS_HALVES is defined
//   vec_store_halves(p, v)
//   vec_load_bytes(p)             LANES unsigned bytes, as floats
//   vec_sum(v)                    over the lanes
//   vec_nonzero_bits(v)           bit i is set unless lane i equals zero
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/macros.h"

#if defined(SIMD_AVX512)
#include "kernels/simd/avx512.h"
#elif defined(SIMD_AVX2)
#include "kernels/simd/avx2.h"
#elif defined(SIMD_NEON)
#include "kernels/simd/neon.h"
#else
#include "kernels/simd/portable.h"
#endif

typedef int32_t VecInt __attribute__((vector_size(sizeof(Vec))));

// Subtracting zero keeps the sign of -0, and compiles to nothing.
ALWAYS_INLINE Vec vec_splat(float value) { return value - (Vec){0}; }

ALWAYS_INLINE Vec vec_load(const float *source) {
  Vec v;
  memcpy(&v, source, sizeof v);
  return v;
}

ALWAYS_INLINE void vec_store(float *target, Vec v) { memcpy(target, &v, sizeof v); }

ALWAYS_INLINE Vec vec_select(VecInt mask, Vec if_set, Vec if_clear) {
  return (Vec)((mask & (VecInt)if_set) | (~mask & (VecInt)if_clear));
}

ALWAYS_INLINE Vec vec_abs(Vec v) { return (Vec)((VecInt)v & INT32_MAX); }

// A loop over `i` for the compiler to vectorize. No turn may read what another writes.
#define FOR_EACH_LANE(count) _Pragma("omp simd") for (int64_t i = 0; i < (count); i++)
