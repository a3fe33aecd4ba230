// Picks, at run time, among the builds of a kernel for each instruction set.
//
// A file named *.simd.c is compiled once for each set, and defines its entry points (or a table of
// them) under SIMD_NAME(name). The plain file that calls them does this:
//
//   SIMD_DECLARE(SoftmaxRow, softmax_row);  // SoftmaxRow is a function type or a const table.
//   SIMD_SELECT(softmax_row)(input, output, width);
#pragma once

#include "base/cpu.h"

#if defined(__x86_64__)
#define SIMD_DECLARE(Type, name) extern Type name##_portable, name##_avx2, name##_avx512
#define SIMD_SELECT(name)                     \
  (cpu_isa() == ISA_AVX2     ? &name##_avx2   \
   : cpu_isa() == ISA_AVX512 ? &name##_avx512 \
                             : &name##_portable)
#elif defined(__aarch64__)
#define SIMD_DECLARE(Type, name) extern Type name##_portable, name##_neon
#define SIMD_SELECT(name) (cpu_isa() == ISA_NEON ? &name##_neon : &name##_portable)
#else
#define SIMD_DECLARE(Type, name) extern Type name##_portable
#define SIMD_SELECT(name) (&name##_portable)
#endif
