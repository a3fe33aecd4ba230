// Ops that leave the bytes as they are, and change how they are read.
#include "kernels/strided.h"
#include "ops/array/operands.h"
#include "ops/family.h"

// The shape that is asked for, where -1 stays UNKNOWN.
static bool requested_shape(OpCall *call, Shape *shape) {
  const Tensor *sizes = input_value(call, 1);
  if (!sizes) return input_as_shape(call, 1, shape);
  if (sizes->shape.rank != 0 && !operand_of_rank(call, 1, 1, NULL)) return false;
  shape->rank = 0;
  bool has_free_dim = false;
  for (int64_t i = 0, count = tensor_count(sizes); i < count; i++) {
    const int64_t dim = index_at(sizes, i);
    REQUIRE(call, dim != -1 || !has_free_dim, "only one size in 'shape' may be -1");
    has_free_dim |= dim == -1;
    if (!shape_append(shape, dim, call->error)) return false;
  }
  return true;
}

static int64_t product_of_positive_dims(const Shape *shape) {
  int64_t product = 1;
  for (int i = 0; i < shape->rank; i++) product *= MAX(shape->dims[i], 1);
  return product;
}

// Works out the one unknown dimension. Where a 0 is asked for, zeros on both sides are left out.
static void solve_free_dim(const OpCall *call, const Shape *input, Shape *shape) {
  int free_axis = -1;
  bool has_zero = false;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0 && free_axis >= 0) return;
    if (shape->dims[i] < 0) free_axis = i;
    has_zero |= shape->dims[i] == 0;
  }
  if (free_axis < 0 || (has_zero && call->lacks_values)) return;
  shape->dims[free_axis] = (has_zero ? product_of_positive_dims(input) : shape_count(input)) /
                           product_of_positive_dims(shape);
}

static bool infer_reshape(OpCall *call) {
  const Shape *input = input_shape(call, 0);
  Shape *shape = &call->outputs[0].shape, entries;
  if (!requested_shape(call, shape) || !shape_check_size(shape, call->error)) return false;
  outputs_view_input(call, 0);
  if (!shape_is_known(input)) return true;
  const Shape requested = *shape;
  solve_free_dim(call, input, shape);
  REQUIRE(call, dims_compatible(shape_count(shape), shape_count(input)),
          "a tensor of shape %s has %" PRId64 " elements, which do not fit the shape %s",
          shape_text(input).text, shape_count(input), shape_text(&requested).text);
  if (shape->rank <= 1 && spelled_by_input(call, 0, &entries)) output_spells(call, 0, &entries);
  return true;
}

static bool infer_squeeze(OpCall *call) {
  const Shape *input = input_shape(call, 0);
  const Attr *axes = op_attr(call, "squeeze_dims");
  bool dropped[MAX_RANK] = {0};
  for (int i = 0; i < axes->count; i++) {
    int axis;
    if (!resolve_axis(call, axes->integers[i], input->rank, &axis)) return false;
    REQUIRE(call, dims_compatible(input->dims[axis], 1),
            "axis %d of the shape %s cannot be squeezed: its size is not 1", axis,
            shape_text(input).text);
    dropped[axis] = true;
  }
  outputs_view_input(call, 0);
  if (axes->count == 0 && !shape_is_known(input)) return true;
  Shape *shape = &call->outputs[0].shape;
  shape->rank = 0;
  for (int i = 0; i < input->rank; i++) {
    if (axes->count ? !dropped[i] : input->dims[i] != 1) {
      shape->dims[shape->rank++] = input->dims[i];
    }
  }
  return true;
}

static bool infer_expand_dims(OpCall *call) {
  const Shape *input = input_shape(call, 0);
  Shape *shape = &call->outputs[0].shape;
  REQUIRE(call, dims_compatible(shape_count(input_shape(call, 1)), 1),
          "'dim' must hold one value, but has the shape %s", shape_text(input_shape(call, 1)).text);
  const Tensor *dim = input_value(call, 1);
  int axis = 0;
  if (dim && !resolve_axis(call, index_at(dim, 0), input->rank + 1, &axis)) return false;
  *shape = dim ? *input : shape_unknown(input->rank);
  outputs_view_input(call, 0);
  return shape_insert(shape, axis, dim ? 1 : UNKNOWN, call->error);
}

static bool infer_ensure_shape(OpCall *call) {
  const Shape *expected = op_attr(call, "shape")->shape;
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  REQUIRE(call, shape_merge(shape, expected), "the tensor has the shape %s, but must have %s",
          shape_text(shape).text, shape_text(expected).text);
  outputs_view_input(call, 0);
  return true;
}

static bool infer_bitcast(OpCall *call) {
  const DType from = call->inputs[0]->type, to = call->outputs[0].type;
  const int64_t from_size = (int64_t)dtype_size(from), to_size = (int64_t)dtype_size(to);
  REQUIRE(call, from_size > 0 && to_size > 0, "both types must be set");
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  if (dtype_part_size(to) <= dtype_part_size(from)) outputs_view_input(call, 0);
  if (to_size < from_size) return shape_append(shape, from_size / to_size, call->error);
  if (to_size == from_size) return true;
  REQUIRE(call,
          shape->rank > 0 && dims_compatible(shape->dims[shape->rank - 1], to_size / from_size),
          "to read %s as %s, the shape %s must end in %" PRId64, dtype_name(from), dtype_name(to),
          shape_text(shape).text, to_size / from_size);
  shape->rank--;
  return true;
}

static bool run_copy_bytes(OpCall *call) {
  copy_bytes(call->outputs[0].data, call->inputs[0]->data, tensor_size(call->inputs[0]),
             call->threads);
  return true;
}

static const Op ops[] = {
    {"Reshape(tensor: T, shape: Tshape) -> (output: T)", "T: type; Tshape: {int32, int64} = int32",
     "Gives the same elements another shape, in which one size may be -1.", .infer = infer_reshape,
     .flags = OP_ANY_RANK},
    {"Squeeze(input: T) -> (output: T)", "T: type; squeeze_dims: list(int) >= 0 = []",
     "Removes the listed axes of size 1, or all of them.", .infer = infer_squeeze},
    {"ExpandDims(input: T, dim: Tdim) -> (output: T)", "T: type; Tdim: {int32, int64} = int32",
     "Inserts an axis of size 1.", .infer = infer_expand_dims},
    {"EnsureShape(input: T) -> (output: T)", "shape: shape; T: type",
     "Passes a tensor on, and fails unless it has the given shape.", .infer = infer_ensure_shape,
     .flags = OP_ANY_RANK},
    {"Bitcast(input: T) -> (output: type)", "T: numbertype; type: numbertype",
     "Reads a tensor's bytes as another type.", .infer = infer_bitcast, .run = run_copy_bytes},
    {"DeepCopy(x: T) -> (y: T)", "T: type", "Copies a tensor into memory of its own.",
     .infer = infer_same_shape, .run = run_copy_bytes, .flags = OP_STATEFUL | OP_MOVES_ELEMENTS},
};

OP_FAMILY(reshape, ops);
