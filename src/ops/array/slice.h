// Strided slices, for the ops that assign to one in a variable.
#pragma once

#include "ops/array/region.h"

// The attributes of StridedSlice and its relatives, to end a declaration's with.
#define SLICE_MASK_ATTRS                                                                     \
  "begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; " \
  "shrink_axis_mask: int = 0"

typedef struct {
  uint32_t begin, end, ellipsis, new_axis, shrink_axis;
} SliceMasks;

// For `infer`.
SliceMasks slice_masks(const OpCall *call);

// For `infer`: the region of a tensor of this shape that inputs 1 to 3 select.
bool infer_slice_region(OpCall *call, const Shape *shape, Region *region);

// For `run`: assigns input 4, broadcast, to the slice of `target` whose begin, end and strides are
// inputs 1 to 3. The target's elements are valid before and after.
bool assign_strided_slice(OpCall *call, const SliceMasks *masks, const Tensor *target);
