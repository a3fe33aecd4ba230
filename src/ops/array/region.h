// Strided parts of dense tensors, and the ops that do no more than copy one.
#pragma once

#include "graph/op_call.h"
#include "kernels/strided.h"

typedef struct {
  Shape shape;
  int64_t offset, strides[MAX_RANK];  // In elements.
} Region;

// All of a dense tensor. If a dimension is unknown, only the region's shape has a meaning.
void region_init(Region *region, const Shape *shape);

// Keeps `count` positions of an axis, `step` apart from `begin` on. They must lie within it.
static inline void region_narrow(Region *region, int axis, int64_t begin, int64_t count,
                                 int64_t step) {
  if (count > 0) region->offset += begin * region->strides[axis];
  if (count > 1) region->strides[axis] *= step;
  region->shape.dims[axis] = count;
}

// A dense tensor of shape `from`, repeated as NumPy broadcasts it. False when it does not fit.
bool region_broadcast(Region *region, const Shape *from, const Shape *to);

// Where the region's element `index`, counted in row-major order, is in the tensor.
int64_t region_position(const Region *region, int64_t index);

// Copies elements as bytes between two regions of one shape.
void region_copy(const Tensor *target, const Region *to, const void *source, const Region *from,
                 int threads);

// A NULL element stands for zero bytes.
void region_fill(const Tensor *target, const Region *region, const void *element, int threads);
void tensor_fill(const Tensor *target, const void *element, int threads);

// For `infer`, once output 0 has its shape: its elements are those that the loops pick from input
// 0. The output is a view if it can be. Otherwise run_copy, as the op's `run`, makes it.
bool plan_loops(OpCall *call, int rank, const int64_t *counts, const int64_t *source_strides,
                int64_t offset);

// The same, and sets the output's shape to the region's.
bool plan_region(OpCall *call, const Region *region);

bool run_copy(OpCall *call);
