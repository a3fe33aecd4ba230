// Convolutions, for any kind that has CONVOLUTION_WINDOW and its spatial rank as its variant.
#pragma once

#include "train/layers/axes.h"

#define CONVOLUTION_WINDOW(paddings)                                      \
  "kernel_size: list(int); strides: list(int) = [1]; padding: {" paddings \
  "} = 'valid'; "                                                         \
  "dilation_rate: list(int) = [1]; " DATA_FORMAT "; "

// A weight of shape [kernel_size..., rows, columns]. `subject` is as in a WeightSpec.
Term layer_read_kernel(LayerCall *call, const char *name, const char *subject, int64_t rows,
                       int64_t columns);

// `x` and the result have their channels last. `keeps_size` stands for the padding "same", with no
// stride or dilation.
Term layer_convolve(LayerCall *call, Term x, Term kernel, bool keeps_size);
