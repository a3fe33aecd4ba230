// A depthwise convolution between two 1x1 convolutions, which is the block of mobile networks.
//
// The images between the three are several times larger than those at the ends. Each worker takes
// its rows through all three a band at a time, so that those images never leave its cache.
#pragma once

#include <stddef.h>

#include "kernels/image/depthwise.h"

// A 1x1 convolution. The channels on its inner side are the depthwise convolution's.
typedef struct {
  int64_t outer_channels;  // 0 when the block lacks this layer.
  const float *weights;    // Packed: see matmul.h.
  Epilogue epilogue;       // Only the projection may have a residual.
} ChannelMix;

// Nothing in it is empty, and it has at least one ChannelMix. `middle.input` and `middle.output`
// are those of the whole block.
typedef struct {
  ChannelMix expansion;
  Depthwise middle;
  ChannelMix projection;
} Bottleneck;

// Reads none of the pointers.
size_t bottleneck_scratch_size(const Bottleneck *block, int threads);

void bottleneck(const Bottleneck *block, void *scratch, int threads);
