// Products that pass over the zeros of their left operand.
#pragma once

#include "kernels/batch_matmul.h"

// Estimated from a few hundred of the `count` elements.
double share_of_nonzeros(const float *a, int64_t count);

// Like batch_matmul, for one float32 product whose B is not transposed, and whose columns are a
// positive multiple of SPARSE_COLUMN_STEP. Where A is mostly zeros, as the outputs of a ReLU and
// many inputs are, those add nothing to the result, even if they meet an infinity or a NaN.
enum { SPARSE_COLUMN_STEP = 16 };
size_t sparse_matmul_scratch_size(const BatchMatmul *product, int threads);
void sparse_matmul(const BatchMatmul *product, void *c, const void *a, const void *b, void *scratch,
                   int threads);

// Term i is factors[i * step] times the vectors that start at source + places[i * step].
typedef struct {
  const float *source, *factors;
  const int32_t *places;
  int64_t count, step;
} WeightedRuns;

// Adds the terms to `length` floats, which are whole vectors. In the source, each vector starts
// `spacing` floats after the one before.
typedef void AddRuns(float *target, int64_t length, int64_t spacing, const WeightedRuns *terms);
AddRuns *add_runs_kernel(void);
