// The thread's floating-point mode. Ops run with subnormal numbers taken as zero, as they do in
// TensorFlow: on many processors, one such number slows an instruction a hundredfold.
#pragma once

#include <stdint.h>

typedef uint64_t FloatMode;

#if defined(__x86_64__)
enum { FLUSHES_SUBNORMALS = 0x8040 };  // Results, and operands.
static inline FloatMode float_mode(void) { return __builtin_ia32_stmxcsr(); }
static inline void set_float_mode(FloatMode mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { FLUSHES_SUBNORMALS = 1 << 24 };
static inline FloatMode float_mode(void) {
  FloatMode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static inline void set_float_mode(FloatMode mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
enum { FLUSHES_SUBNORMALS = 0 };
static inline FloatMode float_mode(void) { return 0; }
static inline void set_float_mode(FloatMode mode) { (void)mode; }
#endif

// Gives the mode to restore.
static inline FloatMode flush_subnormals(void) {
  const FloatMode mode = float_mode();
  if (~mode & FLUSHES_SUBNORMALS) set_float_mode(mode | FLUSHES_SUBNORMALS);
  return mode;
}

static inline void restore_float_mode(FloatMode mode) {
  if (~mode & FLUSHES_SUBNORMALS) set_float_mode(mode);
}
