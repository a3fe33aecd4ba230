// Adds a run of elements into another, for the gradients that gather from many outputs.
#pragma once

#include "kernels/pointwise/formula.h"

// For any real type. Integers wrap.
static inline void accumulate(DType type, void *sums, const void *addends, int64_t count) {
  formula_apply((Formula){DO_ADD, (uint8_t)type, (uint8_t)type, 0}, sums, sums, addends, sums,
                count);
}
