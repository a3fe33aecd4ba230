// The gradients of a float32 convolution that max pooling follows. Only one output of each window
// has a gradient, so these do a fraction of the work of the dense gradients, and never write the
// pooling's gradient out.
#pragma once

#include "kernels/convolution.h"

enum { MOST_POOL_TAPS = 16 };

// Of images, with one group and no dilation. A padded image has fewer than 2^31 elements, and the
// pooling's window at most MOST_POOL_TAPS taps.
typedef struct {
  Convolution conv;  // Transposed, or the filter's gradient.
  WindowAxis pool_height, pool_width;
} PooledConvolution;

typedef struct {
  float *result;
  const float *source;    // The input for the filter's gradient, and the filter for the input's.
  const float *features;  // What was pooled.
  const float *gradient;  // Of the pooling's output.
} PooledOperands;

size_t pooled_gradient_scratch_size(const PooledConvolution *pooled, int threads);
void pooled_gradient(const PooledConvolution *pooled, const PooledOperands *operands, void *scratch,
                     int threads);

// One window over all channels. Its tap (y, x) is named first_place + y * row_step + x *
// column_step.
typedef struct {
  const float *features;
  int64_t rows, columns, channels, row_size;
  int32_t first_place, row_step, column_step;
} PoolWindow;

// Names each channel's first maximum. It may write up to a vector past the last.
typedef void FindMaxima(int32_t *places, const PoolWindow *window);

// Term i is factors[i * step] times the vectors that start at source + places[i * step].
typedef struct {
  const float *source, *factors;
  const int32_t *places;
  int64_t count, step;
} WeightedRuns;

// Adds the terms to `length` floats, which are whole vectors. In the source, each vector starts
// `spacing` floats after the one before.
typedef void AddRuns(float *target, int64_t length, int64_t spacing, const WeightedRuns *terms);
