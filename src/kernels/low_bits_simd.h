// The loops behind low_bits.h. Each starts at a group of weights, and at that group's words.
#pragma once

#include "kernels/low_bits.h"

typedef struct {
  // Gives whether all magnitudes but zeros are in the range. `bits` may be NULL.
  bool (*take)(const float *weights, int64_t count, const float range[2], uint32_t *bits);
  void (*correct)(float *quotients, int64_t count, const uint32_t *bits);
} LowBitKernels;
