// Resamples images that have their channels last with a separable filter, as TensorFlow's
// ResizeBicubic, ResizeArea and ScaleAndTranslate do.
#pragma once

#include "tensor/dtype.h"

typedef enum {
  FILTER_LANCZOS1,
  FILTER_LANCZOS3,
  FILTER_LANCZOS5,
  FILTER_GAUSSIAN,
  FILTER_BOX,
  FILTER_TRIANGLE,
  FILTER_KEYS_CUBIC,
  FILTER_MITCHELL_CUBIC,
  FILTER_BICUBIC,  // These two follow from the lengths, and have no scale or translation.
  FILTER_AREA,
} Filter;

typedef struct {
  int64_t input, output;  // Lengths, which are positive.
  float scale, translation;
} ResampleAxis;

typedef struct {
  int64_t batch, channels;
  ResampleAxis height, width;
  DType type;  // Of the original image. The samples are float32.
  Filter filter;
  bool antialiases, aligns_corners, has_half_pixel_centers;
} Resample;

// Also enough for resample_gradient.
size_t resample_scratch_size(const Resample *resampling, int threads);

void resample(const Resample *resampling, const void *image, float *samples, void *scratch,
              int threads);

// The image's type is float32 or float64.
void resample_gradient(const Resample *resampling, const float *samples_gradient,
                       void *image_gradient, void *scratch, int threads);

// Output i is the sum of `counts[i]` inputs from `firsts[i]` on, times weights from i * span on.
typedef struct {
  int64_t span;
  int64_t *firsts, *counts;
  float *weights;
} Taps;

// What resample.simd.c gives.
typedef struct {
  // Mixes `count` rows, which lie `length` floats apart, into the target or onto it.
  void (*mix_rows)(float *target, const float *rows, const float *weights, int64_t count,
                   int64_t length, bool adds);
  // May read a vector past the end of `row`.
  void (*mix_pixels)(float *target, const float *row, const Taps *taps, int64_t width,
                     int64_t channels);
} ResampleKernels;
