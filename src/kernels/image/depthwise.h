// Depthwise convolution: each channel of an image has its own filter.
#pragma once

#include <stdbool.h>

#include "kernels/activation.h"
#include "kernels/window.h"

// The tuned case: float32, channels last, and one output channel for each input channel.
typedef struct {
  Window window;
  const float *input;
  const float *filter;  // [height, width, channels]
  const float *bias;    // May be NULL.
  float *output;        // Must not overlap the input.
  Activation activation;
} Depthwise;

void depthwise(const Depthwise *convolution, int threads);

// How many channels the input and the filter have in all.
typedef struct {
  int64_t input, filter;
} ChannelStrides;

// The same on the calling thread, for some of the channels: the output has only those. For a band
// of rows, pass a batch of 1 and the height that window_band gives. Pointers lead to the first row
// and channel.
void depthwise_band(const Depthwise *band, ChannelStrides strides);

typedef enum { DEPTHWISE_INPUT, DEPTHWISE_FILTER, DEPTHWISE_OUTPUT } DepthwiseRole;

// Every other case, and the gradients.
typedef struct {
  Window window;
  int64_t multiplier;  // Output channels for each input channel.
  bool is_double, has_channels_first;
  DepthwiseRole result;  // The output, or the gradient of the input or of the filter.
} DepthwiseProblem;

// Writes the array in the role of the result from the two others. Where the result is a gradient,
// the output's place holds the output's gradient.
void depthwise_solve(const DepthwiseProblem *problem, void *const arrays[3], int threads);
