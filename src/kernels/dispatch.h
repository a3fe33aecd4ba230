// Picks, at run time, among the builds of a kernel for each instruction set.
//
// A file named *.simd.c is compiled once for each set, and defines its entry points (or a table of
// them) under SIMD_NAME(name). The plain file that calls them does this:
//
//   SIMD_DECLARE(SoftmaxRow, softmax_row);  // SoftmaxRow is a function type or a const table.
//   SIMD_SELECT(softmax_row)(input, output, width);
#pragma once

#include "base/cpu.h"

#if defined(__x86_64__) && !defined(WITHOUT_AVX2)
#define IF_BUILT_AVX2(code) code
#else
#define IF_BUILT_AVX2(code)
#endif

#if defined(__x86_64__) && !defined(WITHOUT_AVX512)
#define IF_BUILT_AVX512(code) code
#else
#define IF_BUILT_AVX512(code)
#endif

#if defined(__aarch64__) && !defined(WITHOUT_NEON)
#define IF_BUILT_NEON(code) code
#else
#define IF_BUILT_NEON(code)
#endif

#define SIMD_DECLARE(Type, name) \
  extern Type name##_portable, name##_neon, name##_avx2, name##_avx512

// clang-format off
#define SIMD_SELECT(name)                                      \
  (IF_BUILT_AVX2(cpu_isa() == ISA_AVX2 ? &name##_avx2 :)       \
   IF_BUILT_AVX512(cpu_isa() == ISA_AVX512 ? &name##_avx512 :) \
   IF_BUILT_NEON(cpu_isa() == ISA_NEON ? &name##_neon :)       \
   &name##_portable)
// clang-format on
