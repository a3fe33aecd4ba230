// Finds the patches of an image that a convolution multiplies with its filter, as Pieces that point
// into the image.
#pragma once

#include "kernels/convolution.h"
#include "kernels/matmul/block.h"

// How the window's outputs and taps along one axis are numbered in the target and the filter.
typedef struct {
  int64_t target_length, first_target, target_step;
  int64_t filter_length, first_tap, tap_step;
} AxisPlacement;

// A window that slides over the source. A forward convolution is one sweep. A transposed one has a
// sweep for each remainder of the target's position by the stride, with some of the taps.
typedef struct {
  Window window;
  AxisPlacement depth, height, width;
  int64_t group_channels, target_channels;
  bool joins_taps;  // A piece is a whole row of taps, and not one tap.
  bool scatters;    // The targets of consecutive pixels are not consecutive.
} Sweep;

int64_t sweep_count(const Convolution *conv);

// The first has the most pixels.
Sweep sweep_at(const Convolution *conv, int64_t index);

// Enough for so many pixels of any sweep, in whole cache lines.
size_t patches_size(const Convolution *conv, int64_t pixels);

// The result points into `memory` and `source`. Its c_offsets count from the target's start.
Pieces find_patches(const Sweep *sweep, const float *source, Span pixels, void *memory);
