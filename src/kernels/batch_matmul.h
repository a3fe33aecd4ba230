// Batches of matrix products on dense arrays of any numeric type but the 16-bit floats.
#pragma once

#include "tensor/dtype.h"
#include "tensor/shape.h"

typedef struct {
  int64_t count;
  int64_t a_step, b_step;  // In matrices. 0 repeats one.
} BatchAxis;

// C is rows x columns. A is rows x depth and B is depth x columns, once transposed.
typedef struct {
  DType type;
  int64_t rows, depth, columns;
  bool transposes_a, transposes_b;
  bool conjugates;  // What it transposes.
  int batch_rank;
  BatchAxis batch[MAX_RANK];
} BatchMatmul;

size_t batch_matmul_scratch_size(const BatchMatmul *product, int threads);

// `scratch` starts on a cache line.
void batch_matmul(const BatchMatmul *product, void *c, const void *a, const void *b, void *scratch,
                  int threads);
