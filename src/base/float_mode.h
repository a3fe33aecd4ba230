// The thread's floating-point mode. Whatever the host has set, ops round to nearest and trap on
// nothing. They take subnormal numbers as zero, as they do in TensorFlow: on many processors, one
// such number slows an instruction a hundredfold.
#pragma once

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t FloatMode;

#if defined(__x86_64__)
enum { USUAL_FLOAT_MODE = 0x1f80, FLUSHES_SUBNORMALS = 0x8040, FLOAT_FLAGS = 0x3f };
static inline FloatMode float_mode(void) { return __builtin_ia32_stmxcsr(); }
static inline void set_float_mode(FloatMode mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { USUAL_FLOAT_MODE = 0, FLUSHES_SUBNORMALS = 1 << 24, FLOAT_FLAGS = 0 };
static inline FloatMode float_mode(void) {
  FloatMode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static inline void set_float_mode(FloatMode mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
enum { USUAL_FLOAT_MODE = 0, FLUSHES_SUBNORMALS = 0, FLOAT_FLAGS = 0 };
static inline FloatMode float_mode(void) { return 0; }
static inline void set_float_mode(FloatMode mode) { (void)mode; }
#endif

static inline bool is_op_float_mode(FloatMode mode) {
  return (mode & ~(FloatMode)FLOAT_FLAGS) == (USUAL_FLOAT_MODE | FLUSHES_SUBNORMALS);
}

// Gives the mode to restore.
static inline FloatMode enter_op_float_mode(void) {
  const FloatMode mode = float_mode();
  if (!is_op_float_mode(mode)) {
    set_float_mode(USUAL_FLOAT_MODE | FLUSHES_SUBNORMALS | (mode & FLOAT_FLAGS));
  }
  return mode;
}

static inline void restore_float_mode(FloatMode mode) {
  if (!is_op_float_mode(mode)) set_float_mode(mode);
}

// Keeps a host's traps and rounding from the arithmetic around ops, and from the C library's
// reading and writing of numbers. Few hosts set either, and the others pay one comparison.
typedef struct {
  bool is_held;
  fenv_t environment;
} HostFloatMode;

static inline void hold_host_float_mode(HostFloatMode *host) {
  host->is_held =
      (float_mode() & ~(FloatMode)(FLOAT_FLAGS | FLUSHES_SUBNORMALS)) != USUAL_FLOAT_MODE;
  if (!host->is_held) return;
  feholdexcept(&host->environment);
  fesetround(FE_TONEAREST);
}

static inline void release_host_float_mode(const HostFloatMode *host) {
  if (host->is_held) fesetenv(&host->environment);
}
