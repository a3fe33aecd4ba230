// Batch, group and layer normalisation of float32.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A dense array seen as [outer, channels, inner].
typedef struct {
  int64_t outer, channels, inner;
} ChannelLayout;

// y = (x - mean) / sqrt(variance + epsilon) * scale + offset, with one of each for each channel.
typedef struct {
  ChannelLayout layout;
  float epsilon;
  const float *scale, *offset, *mean, *variance;
} BatchNorm;

// For all the functions that take a layout. Their arrays must not be empty.
size_t channel_scratch_size(ChannelLayout layout);

// The variance is the biased one.
void channel_moments(ChannelLayout layout, float *mean, float *variance, const float *x,
                     void *scratch, int threads);

// `y` may be `x`.
void batch_norm(const BatchNorm *norm, float *y, const float *x, void *scratch, int threads);

// Needs no offset. With `is_training`, the mean and variance count as those of `x`.
void batch_norm_gradient(const BatchNorm *norm, bool is_training, float *dx, float *dscale,
                         float *doffset, const float *dy, const float *x, void *scratch,
                         int threads);

// The array is [samples, length, groups, group_size], and each group of each sample has its own
// mean and variance. Layer normalisation has one group, of length 1.
typedef struct {
  int64_t samples, length, groups, group_size;
  float epsilon;
  bool centers;  // Otherwise the mean is taken as 0, for RMS normalisation.
} GroupNorm;

size_t group_norm_scratch_size(const GroupNorm *norm);

// The scale and the offset are [groups, group_size]. `y` may be `x`.
void group_norm(const GroupNorm *norm, float *y, const float *x, const float *scale,
                const float *offset, void *scratch, int threads);

// Values for each channel. See NormalizeKernels.
typedef struct {
  const float *x_center, *x_scale, *w_center, *w_scale, *offset;
} ChannelTerms;

// What normalize.simd.c gives.
typedef struct {
  // Adds w - w_center to sums[channel], and its product with x - x_center to the next `channels`.
  void (*sums)(ChannelLayout layout, const ChannelTerms *terms, double *sums, const float *x,
               const float *w);
  // y = (x - x_center) * x_scale + offset, plus w * w_scale unless `w` is NULL.
  void (*combine)(ChannelLayout layout, const ChannelTerms *terms, float *y, const float *x,
                  const float *w);
  // Layer normalisation of samples [begin, end).
  void (*rows)(const GroupNorm *norm, float *y, const float *x, const float *scale,
               const float *offset, int64_t begin, int64_t end);
} NormalizeKernels;
