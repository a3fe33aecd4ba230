// Reads the geometry of a sliding window from an op's attributes, for its `infer`.
//
// These are read if the op declares them: strides, dilations or rates, padding, explicit_paddings
// and data_format. The lists have an entry for each dimension of the image (explicit_paddings has
// two), in the order of data_format. `axes` counts the spatial dimensions, from 1 to 3.
#pragma once

#include "graph/op_call.h"
#include "kernels/window.h"

// Whether data_format puts the channels before the spatial dimensions.
bool op_has_channels_first(const OpCall *call);

// Reads a list such as `ksize` into `values`, one for each spatial dimension. They must be
// positive, and those of the batch and the channels must be 1.
bool window_list(OpCall *call, const char *name, const int64_t *list, int64_t count, int axes,
                 int64_t *values);

// `image` has rank axes + 2, and `sizes` gives the taps along each spatial dimension. Lengths that
// follow from an UNKNOWN dimension or size are UNKNOWN.
bool infer_window(OpCall *call, const Shape *image, const int64_t *sizes, Window *window);

// The same for an op that has its strides elsewhere than in an attribute.
bool infer_strided_window(OpCall *call, const Shape *image, const int64_t *sizes,
                          const int64_t *strides, Window *window);

// The shape of the output, in the order of data_format.
Shape window_output_shape(const OpCall *call, const Window *window, int axes, int64_t channels);
