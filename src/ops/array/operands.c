// Reads the small integer inputs that tell an array op what to do.
#include "ops/array/operands.h"

#include "base/macros.h"

static const char *input_name(const OpCall *call, int index) {
  return arg_at(call->def->inputs, call->attrs, index)->name;
}

bool operand_of_rank(OpCall *call, int index, int rank, int64_t *length) {
  const Shape *shape = input_shape(call, index);
  Shape checked;
  if (shape->rank != rank && !input_of_rank(call, index, rank, &checked)) return false;
  if (length) *length = shape->rank > 0 ? shape->dims[0] : UNKNOWN;
  return true;
}

bool scalar_operands(OpCall *call, int begin, int end) {
  for (int i = begin; i < end; i++) {
    if (!operand_of_rank(call, i, 0, NULL)) return false;
  }
  return true;
}

bool operand_of_shape(OpCall *call, int index, const Shape *expected) {
  REQUIRE(call, shapes_compatible(input_shape(call, index), expected),
          "'%s' must have shape %s, but has %s", input_name(call, index), shape_text(expected).text,
          shape_text(input_shape(call, index)).text);
  return true;
}

bool operand_scalar(OpCall *call, int index, int64_t *value) {
  const Shape *shape = input_shape(call, index);
  REQUIRE(call, shape->rank <= 1 && dims_compatible(shape_count(shape), 1),
          "'%s' must be a scalar, but has the shape %s", input_name(call, index),
          shape_text(shape).text);
  const Tensor *tensor = input_value(call, index);
  if (tensor) *value = index_at(tensor, 0);
  return true;
}

bool operand_per_axis(OpCall *call, int index, Shape *shape) {
  int64_t length;
  if (!operand_of_rank(call, index, 1, &length)) return false;
  REQUIRE(call, dims_compatible(length, shape->rank) && length <= MAX_RANK,
          "'%s' has %" PRId64 " entries, but must have one for each axis of the shape %s",
          input_name(call, index), length, shape_text(shape).text);
  if (shape->rank < 0) *shape = shape_unknown((int)length);
  return true;
}

bool operand_pairs(OpCall *call, int index, int64_t *rows) {
  Shape shape;
  if (!input_of_rank(call, index, 2, &shape)) return false;
  const Shape expected = SHAPE(*rows, 2);
  REQUIRE(call, shape_merge(&shape, &expected), "'%s' must have the shape %s, not %s",
          input_name(call, index), shape_text(&expected).text, shape_text(&shape).text);
  *rows = shape.dims[0];
  REQUIRE(call, *rows <= MAX_RANK, "'%s' has %" PRId64 " rows, but a tensor has at most %d axes",
          input_name(call, index), *rows, MAX_RANK);
  const Tensor *pairs = input_value(call, index);
  for (int64_t i = 0; pairs && i < 2 * *rows; i++) {
    REQUIRE(call, index_at(pairs, i) >= 0, "'%s' must not be negative, but holds %" PRId64,
            input_name(call, index), index_at(pairs, i));
  }
  return true;
}

bool spelled_by_input(const OpCall *call, int index, Shape *entries) {
  if (!call->output_held) return false;
  const Tensor *tensor = call->inputs[index];
  if ((tensor->type != DT_INT32 && tensor->type != DT_INT64) || tensor->shape.rank > 1) {
    return false;
  }
  const int64_t count = tensor_count(tensor);
  if (count < 0 || count > MAX_RANK) return false;
  const Held *held = input_held(call, index);
  const bool is_held = held && held->type != DT_INVALID && held->shape.rank == count;
  *entries = is_held ? held->shape : shape_unknown((int)count);
  for (int i = 0; tensor->data && i < count; i++) {
    entries->dims[i] = MAX(index_at(tensor, i), UNKNOWN);
  }
  return true;
}

void output_spells(OpCall *call, int index, const Shape *entries) {
  if (!call->output_held) return;
  output_hold(call, index,
              &(Held){.type = call->outputs[index].type, .shape = *entries, .length = UNKNOWN});
}

bool shape_insert(Shape *shape, int axis, int64_t dim, Error *error) {
  if (!shape_append(shape, dim, error)) return false;
  for (int i = shape->rank - 1; i > axis; i--) shape->dims[i] = shape->dims[i - 1];
  shape->dims[axis] = dim;
  return true;
}

void shape_remove(Shape *shape, int axis) {
  shape->rank--;
  for (int i = axis; i < shape->rank; i++) shape->dims[i] = shape->dims[i + 1];
}

bool shape_extend(Shape *shape, const Shape *other, int begin, int end, Error *error) {
  for (int i = begin; i < end; i++) {
    if (!shape_append(shape, other->dims[i], error)) return false;
  }
  return true;
}
