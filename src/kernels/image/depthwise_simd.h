// The parts of depthwise convolution that are built for each instruction set.
#pragma once

#include "kernels/image/depthwise.h"

// Channel c of pixel p is element p * pixel_stride + c * channel_stride.
typedef struct {
  void *data;
  int64_t pixel_stride, channel_stride;
} PixelRun;

// sum += a * b, for each channel of each pixel.
typedef void MultiplyAdd(PixelRun sum, PixelRun a, PixelRun b, int64_t pixels, int64_t channels);

typedef struct {
  __typeof__(depthwise_band) *convolve_band;
  MultiplyAdd *multiply_add, *multiply_add_doubles;  // With channel strides of 1.
} DepthwiseKernels;
