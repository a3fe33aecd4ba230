// Reduces a dense array over any set of its axes. Results do not depend on the number of threads.
#pragma once

#include "kernels/fold.h"

typedef enum {
  REDUCE_SUM,
  REDUCE_PRODUCT,
  REDUCE_MAX,
  REDUCE_MIN,
  REDUCE_MEAN,
  REDUCE_NORM,
  REDUCE_HALF_SUM_OF_SQUARES,
} ReduceKind;

enum { REDUCE_MAX_AXES = 32 };

typedef struct {
  int rank;
  uint32_t reduced;  // Bit i is set for each axis that is folded away.
  int64_t dims[REDUCE_MAX_AXES];
} ReduceAxes;

size_t reduce_scratch_size(ReduceKind kind, DType type, const ReduceAxes *axes);

void reduce(ReduceKind kind, DType type, const ReduceAxes *axes, void *output, const void *input,
            void *scratch, int threads);

// What reduce.simd.c gives: the tuned paths for float32. `squares` is only for sums.
typedef struct {
  // One total for each of `count` consecutive rows.
  void (*rows)(Fold fold, bool squares, float *totals, const float *input, int64_t count,
               int64_t length);
  // One total for each of `width` columns, down `length` rows that are `stride` apart.
  void (*columns)(Fold fold, bool squares, float *totals, const float *input, int64_t length,
                  int64_t stride, int64_t width);
} ReduceKernels;
