// What layers share for working with axes.
#pragma once

#include "train/layer.h"

// Kinds that come in 1D, 2D and 3D have that number as their variant.
#define DATA_FORMAT "data_format: {'channels_last', 'channels_first'} = 'channels_last'"

bool layer_has_channels_first(const LayerCall *call);

// The input, with its channels last. Fails unless it has a batch, `spatial_rank` axes and channels.
Term layer_spatial_input(LayerCall *call, int spatial_rank);

// Puts the last axis where "data_format" has the channels.
Term layer_spatial_output(const LayerCall *call, Term y);

// The axis of x counted from the start. 0 after an error.
int term_axis(Term x, int64_t axis);

// The axes of x that a list setting names, one bit each.
uint32_t layer_axes(LayerCall *call, const char *name, Term x);

// The numbers of the set bits, as a vector.
Term term_of_axes(Sheet *sheet, uint32_t axes);

// The dimensions of x at `axes`, and the same with 1 for the others from the first of them on.
Shape shape_at_axes(Term x, uint32_t axes);
Term term_spread(Term values, Term x, uint32_t axes);

// A dimension as an int32 scalar, which is a constant if it is known. The axis may be negative.
Term term_extent(Term x, int axis);

// x reshaped to the first `count` dimensions of `like`, followed by `rest`.
Term term_reshape_after(Term x, Term like, int count, const Shape *rest);

// x with one or two `leading` dimensions in place of its first `count`.
Term term_with_leading_dims(Term x, int count, Terms leading);
Term term_move_axis(Term x, int from, int to);

// Each element `count` times in a row along the axis.
Term term_repeat(Term x, int axis, int64_t count);

// Joins terms along an axis.
Term term_concatenate(Terms parts, int64_t axis);

// x over its Euclidean length along the axes, which counts as at least `least`.
Term term_unit_length(Term x, Term axes, double least);

// Images with their channels last, at a size of two int32s.
Term term_resize(Term images, Term size, const char *interpolation, bool antialiases);
#define INTERPOLATION(usual) \
  "interpolation: {'nearest', 'bilinear', 'bicubic', 'lanczos3', 'lanczos5'} = '" usual "'"

static inline int term_static_rank(Term x) { return term_static_shape(x)->rank; }

static inline bool setting_is(Attrs settings, const char *name, const char *value) {
  return same_text(setting_text(settings, name), value);
}
