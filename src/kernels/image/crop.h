// Cuts boxes out of images that have their channels last, and resizes them alike.
#pragma once

#include "kernels/image/resize.h"

// A box is y1, x1, y2, x2, where 0 and 1 are the centers of the first and the last pixel.
typedef struct {
  int64_t batch, box_count, channels;
  ResizeAxis height, width;
  DType type;  // Of the images. Crops are float32.
  ResizeMethod method;
  float outside;          // The value of samples beyond the image.
  const float *boxes;     // Finite.
  const int32_t *owners;  // The image of each box, which must exist.
} Crop;

// Also enough for the gradients.
size_t crop_scratch_size(const Crop *crop, int threads);

void crop_and_resize(const Crop *crop, const void *images, float *crops, void *scratch,
                     int threads);

// Both add to their result. The images' gradient is float32 or float64.
void crop_image_gradient(const Crop *crop, const float *crops_gradient, void *images_gradient,
                         void *scratch);
void crop_boxes_gradient(const Crop *crop, const float *crops_gradient, const void *images,
                         float *boxes_gradient, void *scratch);
