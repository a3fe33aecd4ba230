// Rounds floats to the levels that a quantized type could hold.
#pragma once

#include "tensor/dtype.h"

// y = round((clamp(x, low, high) - origin) * scale - zero) * step, in the elements' precision.
typedef struct {
  double low, high, origin, scale, zero, step;
  bool rounds_to_even;  // Otherwise halves go up.
  bool divides;  // By `step`, in place of `* scale`, which moves some halves. Only for float32.
} Levels;

// The type is float32 or float64.
typedef void RoundToLevels(const Levels *levels, DType type, void *y, const void *x, int64_t count);
RoundToLevels round_to_levels;
