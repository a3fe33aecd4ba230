// Complex conjugates of a run of elements.
#pragma once

#include "kernels/pointwise/formula.h"

// Does nothing unless the type is complex. `target` may be `source`.
static inline void conjugate_elements(DType type, void *target, const void *source, int64_t count) {
  if (!dtype_in(type, DTYPES_COMPLEX)) return;
  formula_apply(formula_of(DO_CONJ, type), target, source, source, source, count);
}
