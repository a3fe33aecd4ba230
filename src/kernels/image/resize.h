// Resizes images that have their channels last, with TensorFlow's sample positions.
#pragma once

#include "tensor/dtype.h"

typedef enum { RESIZE_NEAREST, RESIZE_BILINEAR } ResizeMethod;

typedef struct {
  int64_t input, output;  // Lengths, which are positive.
} ResizeAxis;

// Nearest samples have the type of the image, and bilinear ones are float32.
typedef struct {
  int64_t batch, channels;
  ResizeAxis height, width;
  DType type;  // Of the original image.
  ResizeMethod method;
  bool aligns_corners, has_half_pixel_centers;
} Resize;

// Also enough for resize_gradient.
size_t resize_scratch_size(const Resize *resizing, int threads);

void resize(const Resize *resizing, const void *image, void *resized, void *scratch, int threads);

// The image's type is float32, float64 or, for nearest samples, an integer type.
void resize_gradient(const Resize *resizing, const void *resized_gradient, void *image_gradient,
                     void *scratch, int threads);
