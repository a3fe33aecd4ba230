// The parts of pooling that are built for each instruction set.
#pragma once

#include "kernels/image/pool.h"

// How near the maximum an input of POOL_MAX_TIES must be.
#define TIE_MARGIN 1e-5F

// The taps of a window that lie on the input, and the elements from one to the next on each axis.
typedef struct {
  int64_t planes, rows, columns;
  int64_t plane_stride, row_stride, column_stride;
} Box;

// Neighbouring outputs whose windows have the same box.
typedef struct {
  PoolKind kind;
  Box box;
  int64_t pixels, channels;
  int64_t input, output;  // The first window's first element, and its result's.
  int64_t window_stride;  // In elements of the input.
} PoolRun;

// Runs a statement for each tap of a box, with `offset` counting elements from the first.
#define FOR_EACH_TAP(box, offset)                                                                 \
  for (int64_t plane_ = 0; plane_ < (box).planes; plane_++)                                       \
    for (int64_t row_ = 0; row_ < (box).rows; row_++)                                             \
      for (int64_t column_ = 0, (offset) = plane_ * (box).plane_stride + row_ * (box).row_stride; \
           column_ < (box).columns; column_++, (offset) += (box).column_stride)

static inline int64_t box_taps(const Box *box) { return box->planes * box->rows * box->columns; }

typedef struct {
  void (*reduce)(const PoolRun *run, const float *input, float *output);
  // Adds to `result`.
  void (*spread)(const PoolRun *run, const float *input, const float *gradient, float *result);
} PoolKernels;
