// Convolutions of channels-last images, and their two gradients.
//
// A filter is dense: [taps along each axis..., channels / groups, filters]. Nothing here takes an
// empty array. Scratch memory starts on a cache line.
#pragma once

#include <stdbool.h>

#include "kernels/activation.h"
#include "kernels/window.h"
#include "tensor/dtype.h"

typedef enum {
  CONV_FORWARD,     // Gives the output, from the input and the filter.
  CONV_TRANSPOSED,  // Gives the input's gradient, from the output's and the filter.
  CONV_FILTER_GRADIENT,
} ConvDirection;

// In every direction, this describes the forward convolution.
typedef struct {
  ConvDirection direction;
  Window window;
  int64_t groups, filters;
} Convolution;

static inline int64_t convolution_taps(const Convolution *conv) {
  return conv->window.depth.size * conv->window.height.size * conv->window.width.size;
}

static inline int64_t filter_count(const Convolution *conv) {
  return convolution_taps(conv) * (conv->window.channels / conv->groups) * conv->filters;
}

// What packing needs to know of a filter.
typedef struct {
  int64_t taps, group_channels, filters, groups;
  bool is_transposed;
} FilterLayout;

FilterLayout filter_layout(const Convolution *conv);

// In floats: the packed matrix of each group, and then one that says whether all are finite.
int64_t packed_filter_size(const FilterLayout *layout);

static inline bool packed_filter_is_finite(const float *packed, int64_t size) {
  return packed[size - 1] != 0;
}

// `scale`, unless it is NULL, has a factor for each channel of the result.
void pack_filter(float *packed, const FilterLayout *layout, const float *filter, const float *scale,
                 int threads);

// Some of the source's channels, as a dense image of their own.
typedef struct {
  const float *data;
  int64_t channels;
} ConvSource;

// A forward or transposed convolution in float32. The target must not overlap the others.
typedef struct {
  float *target;
  const ConvSource *sources;  // As many as it takes to have all channels.
  const float *packed_filter;
  Epilogue epilogue;
} ConvOperands;

size_t convolve_scratch_size(const Convolution *conv, int source_count, int threads);
void convolve(const Convolution *conv, const ConvOperands *operands, void *scratch, int threads);

// Any direction, in float32, float64 or int32, with a filter that is not packed. The direction says
// which array is written; `input` and `output` stand for their gradients too.
typedef struct {
  DType type;
  void *input, *filter, *output;
} ConvArrays;

size_t convolve_arrays_scratch_size(const Convolution *conv, DType type, int threads);
void convolve_arrays(const Convolution *conv, const ConvArrays *arrays, void *scratch, int threads);
