// The loops of squeeze-and-excite, which weighs each channel of an image by a gate that it works
// out from the means of all.
#pragma once

#include "kernels/matmul.h"
#include "kernels/window.h"

typedef struct {
  void (*average)(float *means, const float *first, int64_t pixels, int64_t channels);
  void (*gate_pixels)(float *first, int64_t pixels, const float *gates, int64_t channels);
  // Makes a packed matrix of some rows of the product's B. `gates` has a factor for each of those.
  void (*gate_weights)(float *target, const Matmul *product, Span rows, const float *gates);
} ExciteKernels;
