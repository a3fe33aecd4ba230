// The two ends of squeeze-and-excite: the means of an image's channels, and a product in which each
// channel of an image is weighed by a gate.
#pragma once

#include <stddef.h>

#include "kernels/matmul.h"

// The mean of each of `channels` over some pixels, which are `stride` floats apart.
void average_pixels(float *means, const float *first, int64_t pixels, int64_t stride,
                    int64_t channels);

// `product` is that of one image, with a packed B. The next image follows it in A, C and the
// residual. The gates go into a copy of B, which pays when that is smaller than an image.
typedef struct {
  Matmul product;
  int64_t batch;
  const float *gates;  // [batch, depth]
} GatedProduct;

size_t gated_product_scratch_size(const GatedProduct *gated, int threads);
void gated_product(const GatedProduct *gated, void *scratch, int threads);

// What excite.simd.c gives.
typedef struct {
  __typeof__(average_pixels) *average_pixels;
  // Copies some rows of a packed B, each times its gate.
  void (*gate_rows)(float *target, const Matmul *product, const float *gates, int64_t begin,
                    int64_t end);
} ExciteKernels;
