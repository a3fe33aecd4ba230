// What an op's two functions work with.
#include "graph/op_call.h"

#include <inttypes.h>

bool op_flag(const OpCall *call, const char *name) {
  const Attr *attr = op_attr(call, name);
  return attr && attr->boolean;
}

bool op_attr_is(const OpCall *call, const char *name, const char *text) {
  const Attr *attr = op_attr(call, name);
  return attr && bytes_equal(attr->string, bytes_of(text));
}

static const char *input_name(const OpCall *call, int index) {
  return arg_at(call->def->inputs, call->attrs, index)->name;
}

bool input_of_rank(OpCall *call, int index, int rank, Shape *shape) {
  const Shape *given = input_shape(call, index);
  REQUIRE(call, dims_compatible(given->rank, rank), "'%s' must have rank %d, but has shape %s",
          input_name(call, index), rank, shape_text(given).text);
  *shape = given->rank == UNKNOWN ? shape_unknown(rank) : *given;
  return true;
}

bool input_as_shape(OpCall *call, int index, Shape *shape) {
  const Shape *vector = input_shape(call, index);
  REQUIRE(call, vector->rank <= 1, "'%s' must be a vector of dimensions, but has shape %s",
          input_name(call, index), shape_text(vector).text);
  const int64_t rank = shape_count(vector);
  REQUIRE(call, rank <= MAX_RANK, "'%s' gives %" PRId64 " dimensions, but the limit is %d",
          input_name(call, index), rank, MAX_RANK);
  const Tensor *dims = input_value(call, index);
  const Held *held = input_held(call, index);
  *shape = !dims && held ? held->shape : shape_unknown((int)rank);
  for (int i = 0; dims && i < rank; i++) {
    shape->dims[i] = tensor_int(dims, i);
    REQUIRE(call, shape->dims[i] >= 0, "dimension %d of '%s' is %" PRId64 ", which is negative", i,
            input_name(call, index), shape->dims[i]);
  }
  return shape_check_size(shape, call->error);
}

bool input_as_shape_of_rank(OpCall *call, int index, int rank, Shape *shape) {
  Shape given;
  if (!input_as_shape(call, index, &given)) return false;
  *shape = shape_unknown(rank);
  REQUIRE(call, shape_merge(shape, &given), "'%s' must have %d elements, but is %s",
          input_name(call, index), rank, shape_text(&given).text);
  return true;
}

bool resolve_axis(OpCall *call, int64_t axis, int rank, int *resolved) {
  REQUIRE(call, axis >= -rank && axis < rank, "the axis %" PRId64 " is outside [%d, %d)", axis,
          -rank, rank);
  *resolved = (int)(axis < 0 ? axis + rank : axis);
  return true;
}

bool infer_same_shape(OpCall *call) {
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape = *input_shape(call, 0);
  return true;
}

bool infer_scalars(OpCall *call) {
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape.rank = 0;
  return true;
}

bool output_allocate(OpCall *call, int index, const Shape *shape) {
  Tensor *output = &call->outputs[index];
  if (output->data && shape_equal(&output->shape, shape)) return true;
  const Shape wanted = *shape;
  tensor_release(output);
  output->shape = wanted;
  return tensor_allocate(output, op_pool(call), call->error);
}
