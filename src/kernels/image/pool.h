// Pooling over images with their channels last. Padding takes no part in a maximum or an average.
#pragma once

#include "kernels/window.h"
#include "tensor/dtype.h"

// As in TensorFlow, a maximum starts from the lowest finite value and passes over NaN.
typedef enum {
  POOL_AVERAGE,
  POOL_MAX,       // The gradient goes to the first of equal maxima.
  POOL_MAX_TIES,  // It goes to every input that is nearly the maximum. Only for float32.
} PoolKind;

// Every window must have a tap on the input, and no dilation.
typedef struct {
  Window window;
  PoolKind kind;
  DType type;  // float32, float64 or, for a maximum, an integer type.
} Pool;

void pool(const Pool *pooling, const void *input, void *output, int threads);

// `result` has the input's shape. An average's gradient does not read the input.
void pool_gradient(const Pool *pooling, const void *input, const void *output_gradient,
                   void *result, int threads);

// For each window, the position of its first maximum among the input's elements, modulo `period`.
// The positions are int32 or int64.
void pool_locate(const Pool *pooling, const void *input, int64_t period, DType position_type,
                 void *positions, int threads);

// The transpose of a maximum's pool_gradient: for each window, the sum of `values` at the inputs
// that its gradient goes to. `values` has the input's shape.
void pool_pick(const Pool *pooling, const void *input, const void *values, void *result,
               int threads);
