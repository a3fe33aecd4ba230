// Sees through reshapes, transpositions and repeats, to where a value's elements come from.
#pragma once

#include "kernels/attention.h"
#include "ops/array/region.h"
#include "optimize/rewrite.h"

// A nest of loops that visits elements of `base` in the order in which the viewed value has them.
// It does not say where that value's axes end, so a reshape leaves it as it is.
typedef struct {
  Value base;
  int count;
  StridedAxis loops[2 * MAX_RANK];
} StridedView;

// These need a known shape that is not empty.
StridedView view_dense(Value value);
StridedView view_traced(Value value);

// Broadcasts or tiles a view of shape `from`. False when the loops do not divide there.
bool view_repeat(StridedView *view, const Shape *from, const Shape *to);

// Moves the axes of a view of this shape: axis i is the old `permutation->dims[i]`.
bool view_transpose(StridedView *view, const Shape *shape, const Shape *permutation);

// False unless the view is a series of matrices of this size, each with two plain strides.
bool view_as_heads(const StridedView *view, int64_t rows, int64_t columns, HeadLayout *layout);

// What a StridedSlice takes from its input, if that is known and has been checked.
bool read_slice_region(const Node *node, Region *region);
