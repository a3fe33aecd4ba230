// Ops that make a tensor from a few numbers.
#include <math.h>

#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/family.h"
#include "ops/state/variant.h"

static bool infer_fill(OpCall *call) {
  return operand_of_rank(call, 1, 0, NULL) && input_as_shape(call, 0, &call->outputs[0].shape);
}

static bool run_fill(OpCall *call) {
  tensor_fill(&call->outputs[0], call->inputs[1]->data, call->threads);
  return true;
}

static bool infer_empty(OpCall *call) { return input_as_shape(call, 0, &call->outputs[0].shape); }

static bool run_zeros(OpCall *call) {
  const DType type = call->outputs[0].type;
  if (type == DT_VARIANT && call->inputs[0]->type == DT_VARIANT) return run_variant_zeros(call);
  if (dtype_in(type, DTYPES_OBJECT)) {
    return FAIL(call->error, CODE_UNIMPLEMENTED, "the type %s has no zero", dtype_name(type));
  }
  tensor_fill(&call->outputs[0], NULL, call->threads);
  return true;
}

static bool run_ones(OpCall *call) {
  uint64_t one[2];
  tensor_set_real(&(Tensor){.type = call->outputs[0].type, .data = one}, 0, 1);
  tensor_fill(&call->outputs[0], one, call->threads);
  return true;
}

static bool count_integer_range(OpCall *call, int64_t *count) {
  const int64_t start = index_at(call->inputs[0], 0), limit = index_at(call->inputs[1], 0);
  const int64_t delta = index_at(call->inputs[2], 0);
  REQUIRE(call, delta != 0 && (delta > 0 ? start <= limit : start >= limit),
          "steps of %" PRId64 " do not lead from %" PRId64 " to %" PRId64, delta, start, limit);
  const uint64_t distance = (uint64_t)MAX(start, limit) - (uint64_t)MIN(start, limit);
  const uint64_t step = delta > 0 ? (uint64_t)delta : -(uint64_t)delta;
  const uint64_t steps = distance / step + (distance % step != 0);
  *count = (int64_t)MIN(steps, INT64_MAX);
  return true;
}

static double round_to_type(DType type, double value) {
  uint64_t element;
  const Tensor scalar = {.type = type, .data = &element};
  tensor_set_real(&scalar, 0, value);
  return tensor_real(&scalar, 0);
}

// The count depends on rounding, so each step rounds as the elements' own type would.
static bool count_real_range(OpCall *call, int64_t *count) {
  const DType type = call->outputs[0].type;
  const double start = tensor_real(call->inputs[0], 0), limit = tensor_real(call->inputs[1], 0);
  const double delta = tensor_real(call->inputs[2], 0);
  const double steps = ceil(round_to_type(type, round_to_type(type, limit - start) / delta));
  REQUIRE(call, (delta > 0 ? start <= limit : delta < 0 && start >= limit) && steps < 0x1p63,
          "steps of %g do not lead from %g to %g", delta, start, limit);
  *count = (int64_t)steps;
  return true;
}

static bool infer_range(OpCall *call) {
  for (int i = 0; i < 3; i++) {
    if (!operand_of_rank(call, i, 0, NULL)) return false;
    input_value(call, i);
  }
  Tensor *output = &call->outputs[0];
  output->shape = SHAPE(UNKNOWN);
  if (call->lacks_values) return true;
  return dtype_in(output->type, DTYPES_FLOAT) ? count_real_range(call, output->shape.dims)
                                              : count_integer_range(call, output->shape.dims);
}

static void fill_real_steps(const Tensor *output, double start, double step) {
  const int64_t count = tensor_count(output);
  if (output->type == DT_FLOAT) {
    float *values = output->data;
    for (int64_t i = 0; i < count; i++) values[i] = (float)start + (float)i * (float)step;
  } else {
    for (int64_t i = 0; i < count; i++) tensor_set_real(output, i, start + (double)i * step);
  }
}

ALWAYS_INLINE void fill_integer_steps(char *values, int64_t count, uint64_t value, uint64_t step,
                                      int64_t size) {
  for (int64_t i = 0; i < count; i++, value += step) {
    memcpy(values + i * size, &value, (size_t)MIN(size, 8));
  }
}

static bool run_range(OpCall *call) {
  const Tensor *output = &call->outputs[0], *start = call->inputs[0], *delta = call->inputs[2];
  if (dtype_in(output->type, DTYPES_FLOAT)) {
    fill_real_steps(output, tensor_real(start, 0), tensor_real(delta, 0));
  } else {
    WITH_CONSTANT_SIZE((int64_t)dtype_size(output->type), fill_integer_steps, output->data,
                       tensor_count(output), (uint64_t)index_at(start, 0),
                       (uint64_t)index_at(delta, 0));
  }
  return true;
}

static bool infer_lin_space(OpCall *call) {
  int64_t count = UNKNOWN;
  if (!operand_of_rank(call, 0, 0, NULL) || !operand_of_rank(call, 1, 0, NULL) ||
      !operand_scalar(call, 2, &count)) {
    return false;
  }
  REQUIRE(call, count > 0 || call->lacks_values, "'num' must be positive, not %" PRId64, count);
  call->outputs[0].shape = SHAPE(count);
  return true;
}

static bool run_lin_space(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  const double start = tensor_real(call->inputs[0], 0), stop = tensor_real(call->inputs[1], 0);
  const int64_t last = tensor_count(output) - 1;
  fill_real_steps(output, start, (stop - start) / (double)MAX(last, 1));
  tensor_set_real(output, last, stop);
  tensor_set_real(output, 0, start);
  return true;
}

typedef struct {
  int axis;
} OneHotParams;

static bool infer_one_hot(OpCall *call) {
  int64_t depth = UNKNOWN;
  if (!operand_scalar(call, 1, &depth) || !operand_of_rank(call, 2, 0, NULL) ||
      !operand_of_rank(call, 3, 0, NULL)) {
    return false;
  }
  REQUIRE(call, depth >= 0 || call->lacks_values, "'depth' must not be negative, but is %" PRId64,
          depth);
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  if (shape->rank < 0) return true;
  const int64_t axis = op_attr(call, "axis")->integer;
  REQUIRE(call, axis >= -1 && axis <= shape->rank, "'axis' is %" PRId64 ", but must be in [-1, %d]",
          axis, shape->rank);
  OneHotParams *params = NEW_PARAMS(call, OneHotParams);
  params->axis = axis < 0 ? shape->rank : (int)axis;
  return shape_insert(shape, params->axis, depth, call->error);
}

static bool run_one_hot(OpCall *call) {
  const int axis = ((const OneHotParams *)call->params)->axis;
  const Tensor *output = &call->outputs[0];
  const int64_t count = tensor_count(call->inputs[0]), depth = output->shape.dims[axis];
  const int64_t inner = shape_product(&output->shape, axis + 1, output->shape.rank);
  const int64_t size = (int64_t)dtype_size(output->type);
  tensor_fill(output, call->inputs[3]->data, call->threads);
  for (int64_t first = 0; first < count; first += inner) {
    for (int64_t i = 0; i < inner; i++) {
      const int64_t index = index_at(call->inputs[0], first + i);
      if (index < 0 || index >= depth) continue;
      move_bytes((char *)output->data + (first * depth + index * inner + i) * size,
                 call->inputs[2]->data, size);
    }
  }
  return true;
}

static const Op ops[] = {
    {"Fill(dims: index_type, value: T) -> (output: T)",
     "T: type; index_type: {int32, int64} = int32", "Makes a tensor full of one value.",
     .infer = infer_fill, .run = run_fill, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"ZerosLike(x: T) -> (y: T)", "T: type", "Makes zeros in the shape of a tensor.",
     .infer = infer_same_shape, .run = run_zeros, .flags = OP_READS_SHAPES},
    {"OnesLike(x: T) -> (y: T)", "T: {floats, integers, complex64, complex128, bool}",
     "Makes ones in the shape of a tensor.", .infer = infer_same_shape, .run = run_ones,
     .flags = OP_READS_SHAPES},
    {"Empty(shape: int32) -> (output: dtype)", "dtype: type; init: bool = false",
     "Makes a tensor of zeros, with or without `init`.", .infer = infer_empty, .run = run_zeros,
     .flags = OP_STATEFUL | OP_ANY_RANK},
    {"Range(start: Tidx, limit: Tidx, delta: Tidx) -> (output: Tidx)",
     "Tidx: {floats, int8, int16, int32, int64, uint16, uint32} = int32",
     "Counts from `start` in steps of `delta`, and stops before `limit`.", .infer = infer_range,
     .run = run_range, .flags = OP_ANY_RANK},
    {"LinSpace(start: T, stop: T, num: Tidx) -> (output: T)",
     "T: floats; Tidx: {int32, int64} = int32",
     "Gives evenly spaced values from `start` to `stop`, both included.", .infer = infer_lin_space,
     .run = run_lin_space, .flags = OP_ANY_RANK},
    {"OneHot(indices: TI, depth: int32, on_value: T, off_value: T) -> (output: T)",
     "axis: int = -1; T: type; TI: {uint8, int8, int32, int64} = int64",
     "Adds an axis that has `on_value` at each index and `off_value` elsewhere.",
     .infer = infer_one_hot, .run = run_one_hot, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
};

OP_FAMILY(fill, ops);
