// The parts of resizing that are built for each instruction set.
#pragma once

#include "kernels/image/resize.h"

// A position between two inputs: low + (high - low) * fraction.
typedef struct {
  int64_t low, high;
  float fraction;
} Sample;

enum { ROW_SLACK = 16 };  // Floats that `sample_row` may write past the end of its target.

typedef struct {
  void (*sample_row)(float *target, const float *row, const Sample *columns, ResizeAxis width,
                     int64_t channels);
  void (*blend_rows)(float *target, const float *low, const float *high, float fraction,
                     int64_t count);
  // As in TensorFlow, each share is rounded to float32, even if the sums are doubles.
  void (*add_shares)(bool is_double, void *sums, const float *gradient, float row_weight,
                     float column_weight, int64_t channels);
} ResizeKernels;
