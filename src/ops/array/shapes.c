// Ops that tell of shapes, or compute with the vectors that spell them.
#include "ops/array/operands.h"
#include "ops/family.h"

static bool check_fits_output(OpCall *call, int64_t size) {
  REQUIRE(call, size <= INT32_MAX || call->outputs[0].type == DT_INT64,
          "the size %" PRId64 " does not fit in int32: ask for int64", size);
  return true;
}

static bool infer_shape(OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    const Shape *shape = input_shape(call, i);
    for (int axis = 0; axis < shape->rank; axis++) {
      if (!check_fits_output(call, shape->dims[axis])) return false;
    }
    call->outputs[i].shape = SHAPE(shape->rank);
    if (shape->rank >= 0) output_spells(call, i, shape);
  }
  return true;
}

static void store_dims(const Tensor *output, const Shape *shape) {
  for (int i = 0; i < shape->rank; i++) tensor_set_int(output, i, shape->dims[i]);
}

static bool run_shape(OpCall *call) {
  for (int i = 0; i < call->input_count; i++) store_dims(&call->outputs[i], input_shape(call, i));
  return true;
}

enum { MEASURE_SIZE, MEASURE_RANK };

static int64_t measure(const OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  return op_variant(call) == MEASURE_RANK ? shape->rank : shape_count(shape);
}

static bool infer_measure(OpCall *call) {
  output_spells(call, 0, &SHAPE(measure(call)));
  return check_fits_output(call, measure(call)) && infer_scalars(call);
}

static bool run_measure(OpCall *call) {
  tensor_set_int(&call->outputs[0], 0, measure(call));
  return true;
}

typedef struct {
  Shape operands[2], result;
} BroadcastParams;

// Unlike other shapes, these may hold -1 for a size that is unknown.
static bool read_operand(OpCall *call, int index, Shape *shape) {
  const Tensor *sizes = call->inputs[index];
  if (!sizes->data || sizes->shape.rank != 1 || tensor_count(sizes) > MAX_RANK) {
    return input_as_shape(call, index, shape);
  }
  *shape = (Shape){.rank = (int)tensor_count(sizes)};
  for (int i = 0; i < shape->rank; i++) {
    shape->dims[i] = index_at(sizes, i);
    REQUIRE(call, shape->dims[i] >= UNKNOWN, "a size must be at least -1, but is %" PRId64,
            shape->dims[i]);
  }
  return true;
}

static bool infer_broadcast_args(OpCall *call) {
  BroadcastParams *params = NEW_PARAMS(call, BroadcastParams);
  Shape *shapes = params->operands;
  if (!read_operand(call, 0, &shapes[0]) || !read_operand(call, 1, &shapes[1])) return false;
  REQUIRE(call, shape_broadcast(&shapes[0], &shapes[1], &params->result),
          "the shapes %s and %s cannot be broadcast together", shape_text(&shapes[0]).text,
          shape_text(&shapes[1]).text);
  call->outputs[0].shape = SHAPE(params->result.rank);
  return true;
}

static bool run_broadcast_args(OpCall *call) {
  store_dims(&call->outputs[0], &((const BroadcastParams *)call->params)->result);
  return true;
}

// The axes of the result where an operand has size 1 or no axis. None if both have one shape.
static Shape broadcast_axes(const BroadcastParams *params, int operand) {
  Shape axes = {0};
  if (shape_equal(&params->operands[0], &params->operands[1])) return axes;
  const Shape *shape = &params->operands[operand];
  const int added = params->result.rank - shape->rank;
  for (int i = 0; i < params->result.rank; i++) {
    if (i < added || shape->dims[i - added] == 1) axes.dims[axes.rank++] = i;
  }
  return axes;
}

static bool infer_broadcast_gradient_args(OpCall *call) {
  if (!infer_broadcast_args(call)) return false;
  for (int i = 0; i < 2; i++) {
    call->outputs[i].shape =
        SHAPE(call->lacks_values ? UNKNOWN : broadcast_axes(call->params, i).rank);
  }
  return true;
}

static bool run_broadcast_gradient_args(OpCall *call) {
  for (int i = 0; i < 2; i++) {
    const Shape axes = broadcast_axes(call->params, i);
    store_dims(&call->outputs[i], &axes);
  }
  return true;
}

static bool infer_concat_offset(OpCall *call) {
  Shape shape = SHAPE(UNKNOWN);
  for (int i = 1; i < call->input_count; i++) {
    REQUIRE(call, shape_merge(&shape, input_shape(call, i)),
            "the shapes must be vectors of one length, but input %d has the shape %s", i,
            shape_text(input_shape(call, i)).text);
  }
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape = shape;
  return operand_of_rank(call, 0, 0, NULL);
}

static bool run_concat_offset(OpCall *call) {
  const int64_t rank = tensor_count(call->inputs[1]);
  int axis;
  if (!resolve_axis(call, index_at(call->inputs[0], 0), (int)MIN(rank, INT32_MAX), &axis)) {
    return false;
  }
  uint64_t offset = 0;
  for (int i = 0; i < call->output_count; i++) {
    const Tensor *dims = call->inputs[i + 1];
    for (int64_t j = 0; j < rank; j++) {
      REQUIRE(call, j == axis || index_at(dims, j) == index_at(call->inputs[1], j),
              "shape %d differs from the first in dimension %" PRId64 ", but only %d may differ", i,
              j, axis);
      tensor_set_int(&call->outputs[i], j, j == axis ? (int64_t)offset : 0);
    }
    offset += (uint64_t)index_at(dims, axis);
  }
  return true;
}

static bool infer_invert_permutation(OpCall *call) {
  return input_of_rank(call, 0, 1, &call->outputs[0].shape);
}

static bool run_invert_permutation(OpCall *call) {
  const Tensor *inverse = &call->outputs[0];
  const int64_t count = tensor_count(inverse);
  for (int64_t i = 0; i < count; i++) tensor_set_int(inverse, i, -1);
  for (int64_t i = 0; i < count; i++) {
    const int64_t entry = index_at(call->inputs[0], i);
    REQUIRE(call, entry >= 0 && entry < count && index_at(inverse, entry) < 0,
            "entry %" PRId64 " is %" PRId64 ", but each number in [0, %" PRId64 ") must come once",
            i, entry, count);
    tensor_set_int(inverse, entry, i);
  }
  return true;
}

static bool infer_unravel(OpCall *call) {
  const Shape *indices = input_shape(call, 0);
  int64_t rank;
  REQUIRE(call, indices->rank <= 1, "the indices must be a scalar or a vector, but have shape %s",
          shape_text(indices).text);
  if (!operand_of_rank(call, 1, 1, &rank)) return false;
  call->outputs[0].shape = indices->rank == 0 ? SHAPE(rank) : SHAPE(rank, indices->dims[0]);
  return true;
}

static bool run_unravel(OpCall *call) {
  const Tensor *indices = call->inputs[0], *dims = call->inputs[1];
  const int64_t rank = tensor_count(dims), count = tensor_count(indices);
  int64_t total = 1;
  for (int64_t axis = 0; axis < rank; axis++) {
    const int64_t dim = index_at(dims, axis);
    REQUIRE(call, dim > 0, "the dimensions must be positive, but one is %" PRId64, dim);
    REQUIRE(call,
            !__builtin_mul_overflow(total, dim, &total) &&
                (dims->type == DT_INT64 || total <= INT32_MAX),
            "the product of the dimensions does not fit in %s", dtype_name(dims->type));
  }
  for (int64_t i = 0; i < count; i++) {
    int64_t index = index_at(indices, i);
    REQUIRE(call, index >= 0 && index < total,
            "indices[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 ")", i, index,
            total);
    for (int64_t axis = rank - 1; axis >= 0; axis--) {
      tensor_set_int(call->outputs, axis * count + i, index % index_at(dims, axis));
      index /= index_at(dims, axis);
    }
  }
  return true;
}

static const Op ops[] = {
    {"Shape(input: T) -> (output: out_type)", "T: type; out_type: {int32, int64} = int32",
     "Gives a tensor's dimensions.", .infer = infer_shape, .run = run_shape,
     .flags = OP_READS_SHAPES | OP_ANY_RANK},
    {"ShapeN(input: N * T) -> (output: N * out_type)",
     "N: int >= 1; T: type; out_type: {int32, int64} = int32",
     "Gives the dimensions of several tensors.", .infer = infer_shape, .run = run_shape,
     .flags = OP_READS_SHAPES | OP_ANY_RANK},
    {"Size(input: T) -> (output: out_type)", "T: type; out_type: {int32, int64} = int32",
     "Counts a tensor's elements.", .infer = infer_measure, .run = run_measure,
     .flags = OP_READS_SHAPES | OP_ANY_RANK, .variant = MEASURE_SIZE},
    {"Rank(input: T) -> (output: int32)", "T: type", "Counts a tensor's axes.",
     .infer = infer_measure, .run = run_measure, .flags = OP_READS_SHAPES | OP_ANY_RANK,
     .variant = MEASURE_RANK},
    {"BroadcastArgs(s0: T, s1: T) -> (r0: T)", "T: {int32, int64} = int32",
     "Gives the shape that two shapes broadcast to.", .infer = infer_broadcast_args,
     .run = run_broadcast_args, .flags = OP_ANY_RANK},
    {"BroadcastGradientArgs(s0: T, s1: T) -> (r0: T, r1: T)", "T: {int32, int64} = int32",
     "Gives the axes to sum over for the gradient of each of two broadcast operands.",
     .infer = infer_broadcast_gradient_args, .run = run_broadcast_gradient_args,
     .flags = OP_ANY_RANK},
    {"ConcatOffset(concat_dim: int32, shape: N * shape_type) -> (offset: N * shape_type)",
     "N: int >= 2; shape_type: {int32, int64} = int32",
     "Gives the position at which each input of a concatenation starts.",
     .infer = infer_concat_offset, .run = run_concat_offset, .flags = OP_ANY_RANK},
    {"InvertPermutation(x: T) -> (y: T)", "T: {int32, int64} = int32",
     "Gives the permutation that undoes another.", .infer = infer_invert_permutation,
     .run = run_invert_permutation, .flags = OP_ANY_RANK},
    {"UnravelIndex(indices: Tidx, dims: Tidx) -> (output: Tidx)", "Tidx: {int32, int64} = int32",
     "Turns flat indices into coordinates, one row for each axis.", .infer = infer_unravel,
     .run = run_unravel},
};

OP_FAMILY(shapes, ops);
