// Reads the small integer inputs that tell an array op what to do.
#pragma once

#include <inttypes.h>

#include "graph/op_call.h"

// Checks the rank of an input that is not the data. Gives its first dimension, or UNKNOWN.
// `length` may be NULL.
bool operand_of_rank(OpCall *call, int index, int rank, int64_t *length);

// The same for its whole shape, as far as both are known.
bool operand_of_shape(OpCall *call, int index, const Shape *expected);

// Checks that inputs [begin, end) are scalars.
bool scalar_operands(OpCall *call, int begin, int end);

// An integer that a scalar holds, or a vector of one. `value` stays as it is while that is unknown.
bool operand_scalar(OpCall *call, int index, int64_t *value);

// Checks that input `index`, a vector, has an entry for each axis of `shape`. If the shape's rank
// is unknown, it is learnt from the vector.
bool operand_per_axis(OpCall *call, int index, Shape *shape);

// Checks that input `index` has the shape [rows, 2] and no negative amount. `rows` may come as
// UNKNOWN, and is then learnt from it.
bool operand_pairs(OpCall *call, int index, int64_t *rows);

// The entries of an integer scalar or vector as the dimensions that they spell, for an op that
// passes them on (see Held). False when there is nothing to pass on, as in every run.
bool spelled_by_input(const OpCall *call, int index, Shape *entries);
void output_spells(OpCall *call, int index, const Shape *entries);

// Sizes that would overflow come out as INT64_MAX, which shape_check_size refuses.
static inline int64_t dims_add(int64_t a, int64_t b) {
  int64_t sum;
  return a < 0 || b < 0 ? UNKNOWN : __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

static inline int64_t dims_multiply(int64_t a, int64_t b) {
  int64_t product;
  if (a == 0 || b == 0) return 0;
  return a < 0 || b < 0 ? UNKNOWN : __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

bool shape_insert(Shape *shape, int axis, int64_t dim, Error *error);
void shape_remove(Shape *shape, int axis);

// Appends dimensions [begin, end) of `other`.
bool shape_extend(Shape *shape, const Shape *other, int begin, int end, Error *error);

// Stores into a tensor of any integer type.
static inline void tensor_set_int(const Tensor *tensor, int64_t index, int64_t value) {
  switch (dtype_size(tensor->type)) {
    case 4: ((int32_t *)tensor->data)[index] = (int32_t)value; break;
    case 8: ((int64_t *)tensor->data)[index] = value; break;
    case 2: ((int16_t *)tensor->data)[index] = (int16_t)value; break;
    default: ((int8_t *)tensor->data)[index] = (int8_t)value; break;
  }
}

// tensor_int for loops, quick for the usual types of index.
static inline int64_t index_at(const Tensor *indices, int64_t position) {
  return indices->type == DT_INT32   ? ((const int32_t *)indices->data)[position]
         : indices->type == DT_INT64 ? ((const int64_t *)indices->data)[position]
                                     : tensor_int(indices, position);
}

// The bytes of one position of the axes before `axis`.
static inline int64_t slice_size(const Tensor *tensor, int axis) {
  return shape_product(&tensor->shape, axis, tensor->shape.rank) *
         (int64_t)dtype_size(tensor->type);
}
