// Offsets of single elements, for ops that cannot move theirs as runs of bytes.
#pragma once

#include "tensor/shape.h"

// Some of a tensor's axes, the slowest first.
typedef struct {
  Shape shape;
  int64_t strides[MAX_RANK];
} Axes;

static inline int64_t axes_offset(const Axes *axes, int64_t index) {
  int64_t offset = 0;
  for (int i = axes->shape.rank - 1; i > 0; index /= axes->shape.dims[i--]) {
    offset += index % axes->shape.dims[i] * axes->strides[i];
  }
  return offset + index * axes->strides[0];
}

// The axes of `result`, with the strides of a tensor of `shape` that is broadcast to it.
static inline Axes broadcast_axes(const Shape *shape, const Shape *result) {
  if (shape_equal(shape, result) || !shape->rank)
    return (Axes){SHAPE(shape_count(result)), {shape->rank > 0}};
  Axes axes = {.shape = *result};
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] != 1)
      axes.strides[i + result->rank - shape->rank] = shape_product(shape, i + 1, shape->rank);
  }
  return axes;
}
