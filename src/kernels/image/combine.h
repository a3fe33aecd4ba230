// Folds a run of elements of any real type into another.
#pragma once

#include "kernels/pointwise/formula.h"

// For an operation that cannot fail, such as DO_ADD.
static inline void combine(Operation operation, DType type, void *results, const void *operands,
                           int64_t count) {
  const Formula formula = {(uint8_t)operation, (uint8_t)type, (uint8_t)type, 0};
  formula_apply(formula, results, results, operands, results, count);
}
