// Small tools for arrays and integers.
#pragma once

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(*(array))))

// These evaluate their arguments twice.
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline int64_t divide_up(int64_t n, int64_t divisor) { return (n + divisor - 1) / divisor; }

static inline int64_t round_up(int64_t n, int64_t step) { return divide_up(n, step) * step; }
