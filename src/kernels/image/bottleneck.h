// The block of mobile networks: a depthwise convolution between two 1x1 convolutions, and perhaps
// squeeze-and-excite before the second.
//
// The images between the layers are several times larger than those at the ends. Each worker takes
// its part through all layers a band of rows at a time, so that they never leave its cache.
#pragma once

#include <stddef.h>

#include "kernels/image/depthwise.h"

// A 1x1 convolution. The channels on its inner side are the depthwise convolution's.
typedef struct {
  int64_t outer_channels;  // 0 when the block lacks this layer.
  const float *weights;    // Packed: see matmul.h.
  Epilogue epilogue;       // Only the projection may have a residual.
  bool is_finite;
} ChannelMix;

// The work is a grid of parts: rows, counted through the whole batch, by slices of the inner
// channels. Each slice gives a share of the projection's sums.
typedef struct {
  int threads;
  int64_t row_parts, slices;
  int64_t band_rows;   // More than an image has only if a band is several whole images.
  bool gates_weights;  // The gates go into a copy of the projection's weights, and not the image.

  // Places in the scratch memory, in floats. Each worker has its own of the first three.
  int64_t expanded, filtered, gated_weights, worker_size;
  int64_t shares;                                 // Of all slices but the first.
  int64_t kept, row_means, means, hidden, gates;  // Of squeeze-and-excite.
} BottleneckPlan;

// Nothing in it is empty. `middle.input` and `middle.output` are those of the whole block. The
// squeeze and the excitation come together, and only with a projection.
typedef struct {
  ChannelMix expansion;
  Depthwise middle;
  ChannelMix squeeze, excitation;  // Turn the means of the filtered channels into their gates.
  ChannelMix projection;
  BottleneckPlan plan;
} Bottleneck;

// Sets the plan, and gives the bytes of scratch memory that it needs. Reads none of the pointers.
size_t bottleneck_plan(Bottleneck *block, int threads);

// The channels of one of so many slices.
Span bottleneck_slice(const Bottleneck *block, int64_t slices, int64_t index);

void bottleneck(const Bottleneck *block, void *scratch);
