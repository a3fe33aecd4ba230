// The matrix product that all types but float32 share.
#pragma once

#include "tensor/dtype.h"

// C += A * B, with strides in elements. Integers wrap.
typedef struct {
  int64_t rows, depth, columns;
  const void *a;
  int64_t a_stride, a_depth_stride;
  const void *b;
  int64_t b_stride;
  void *c;
  int64_t c_stride;
} GenericMatmul;

void multiply_add(DType type, const GenericMatmul *product);
