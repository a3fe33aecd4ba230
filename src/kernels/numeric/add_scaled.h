// Adds a multiple of one run of elements to another.
#pragma once

#include "tensor/dtype.h"

// sums[i] += *factor * values[i]. The two runs must not overlap.
typedef void AddScaled(void *sums, const void *factor, const void *values, int64_t count);

// NULL for a type other than float32, float64, int32, int64 and the complex ones.
AddScaled *add_scaled_for(DType type);
