// A depthwise convolution between two 1x1 convolutions, which is the block of mobile networks.
//
// The images between the three are several times larger than those at the ends. Each worker takes
// its part through the layers a band of rows at a time, so that those images stay in its cache.
#pragma once

#include <stddef.h>

#include "kernels/image/depthwise.h"

// A 1x1 convolution. The channels on its inner side are the depthwise convolution's.
typedef struct {
  int64_t outer_channels;  // 0 when the block lacks this layer.
  const float *weights;    // Packed: see matmul.h.
  Epilogue epilogue;       // Only the projection may have a residual.
  bool skips_zeros;
} ChannelMix;

// The work is a grid of parts: rows, counted through the whole batch, by slices of the inner
// channels. A projection needs all channels, so with several slices it runs afterwards.
typedef struct {
  int threads;
  int64_t row_parts, slices;
  int64_t slice_step;  // Slices start at multiples of this.
  int64_t band_rows;
  int64_t expanded_size, filtered_size;  // The floats that each worker has for its bands.
} BottleneckPlan;

// Nothing in it is empty. `middle.input` and `middle.output` are those of the whole block.
typedef struct {
  ChannelMix expansion;
  Depthwise middle;
  ChannelMix projection;
  float *row_means;  // Optional: [batch, height, channels], of the depthwise convolution's output.
  BottleneckPlan plan;
} Bottleneck;

// Sets the plan, and gives the bytes of scratch memory that it needs. Reads none of the pointers.
size_t bottleneck_plan(Bottleneck *block, int threads);

void bottleneck(const Bottleneck *block, void *scratch);
