// Converts elements between the numeric types and bool, as Cast does.
#pragma once

#include "tensor/dtype.h"

// Integers wrap. A float loses its fraction to become an integer; NaN, or one that no 32-bit (for
// wider types, 64-bit) integer holds, becomes the lowest such integer. A complex number gives its
// real part. A quantized type counts as the integer that stores it. The two runs must not overlap,
// unless they start together and their elements are of one size.
void convert_elements(DType to, void *target, DType from, const void *source, int64_t count);
