// Ops that put a tensor's elements in another order.
#include "base/parallel.h"
#include "kernels/numeric/conjugate.h"
#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/family.h"

// Reads entry `entry` as an axis that has not come before.
static bool take_axis(OpCall *call, const Tensor *axes, int64_t entry, int rank, uint32_t *taken,
                      int *axis) {
  if (!resolve_axis(call, index_at(axes, entry), rank, axis)) return false;
  REQUIRE(call, !(*taken >> *axis & 1), "axis %d is named more than once", *axis);
  *taken |= 1U << *axis;
  return true;
}

static bool infer_transpose(OpCall *call) {
  Shape shape = *input_shape(call, 0);
  if (!operand_per_axis(call, 1, &shape)) return false;
  const Tensor *permutation = input_value(call, 1);
  if (!permutation) {
    call->outputs[0].shape = shape_unknown(shape.rank);
    return true;
  }
  Region whole, region;
  region_init(&whole, &shape);
  region_init(&region, &shape);
  uint32_t taken = 0;
  for (int i = 0, axis; i < shape.rank; i++) {
    if (!take_axis(call, permutation, i, shape.rank, &taken, &axis)) return false;
    region.shape.dims[i] = shape.dims[axis];
    region.strides[i] = whole.strides[axis];
  }
  return plan_region(call, &region);
}

static bool infer_conjugate_transpose(OpCall *call) {
  if (!infer_transpose(call)) return false;
  if (dtype_in(call->outputs[0].type, DTYPES_COMPLEX)) call->is_view = false;
  return true;
}

static bool run_conjugate_transpose(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  if (tensor_count(output) == 0) return true;
  run_copy(call);
  conjugate_elements(output->type, output->data, output->data, tensor_count(output));
  return true;
}

enum { AXES_BY_NUMBER, AXES_BY_FLAG };

static bool infer_reverse(OpCall *call) {
  Shape shape = *input_shape(call, 0);
  const bool by_flag = op_variant(call) == AXES_BY_FLAG;
  if (by_flag ? !operand_per_axis(call, 1, &shape) : !operand_of_rank(call, 1, 1, NULL)) {
    return false;
  }
  const Tensor *axes = input_value(call, 1);
  Region region;
  region_init(&region, &shape);
  uint32_t taken = 0;
  for (int64_t i = 0; axes && shape.rank > 0 && i < tensor_count(axes); i++) {
    int axis = (int)i;
    if (by_flag && !index_at(axes, i)) continue;
    if (!by_flag && !take_axis(call, axes, i, shape.rank, &taken, &axis)) return false;
    region_narrow(&region, axis, shape.dims[axis] - 1, shape.dims[axis], -1);
  }
  return plan_region(call, &region);
}

typedef struct {
  int sequence_axis, batch_axis;
} SequenceParams;

static bool infer_reverse_sequence(OpCall *call) {
  SequenceParams *params = NEW_PARAMS(call, SequenceParams);
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  int64_t batch;
  if (!operand_of_rank(call, 1, 1, &batch)) return false;
  if (shape->rank < 0) return true;
  const int64_t sequence_axis = op_attr(call, "seq_dim")->integer;
  const int64_t batch_axis = op_attr(call, "batch_dim")->integer;
  REQUIRE(call,
          sequence_axis != batch_axis && MIN(sequence_axis, batch_axis) >= 0 &&
              MAX(sequence_axis, batch_axis) < shape->rank,
          "'seq_dim' and 'batch_dim' are %" PRId64 " and %" PRId64
          ", but must be two axes in [0, %d)",
          sequence_axis, batch_axis, shape->rank);
  *params = (SequenceParams){(int)sequence_axis, (int)batch_axis};
  REQUIRE(call, dims_compatible(batch, shape->dims[batch_axis]),
          "'seq_lengths' has %" PRId64 " entries for a batch of %" PRId64, batch,
          shape->dims[batch_axis]);
  shape->dims[batch_axis] = MAX(batch, shape->dims[batch_axis]);
  return true;
}

static void reverse_sequences(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const SequenceParams *params = call->params;
  const int axis = params->sequence_axis;
  for (int64_t i = begin; i < end; i++) {
    const int64_t length = index_at(call->inputs[1], i);
    Region sample;
    region_init(&sample, input_shape(call, 0));
    region_narrow(&sample, params->batch_axis, i, 1, 1);
    Region to = sample, from = sample;
    region_narrow(&to, axis, 0, length, 1);
    region_narrow(&from, axis, length - 1, length, -1);
    region_copy(call->outputs, &to, call->inputs[0]->data, &from, call->threads);
    region_narrow(&sample, axis, length, sample.shape.dims[axis] - length, 1);
    region_copy(call->outputs, &sample, call->inputs[0]->data, &sample, call->threads);
  }
}

static bool run_reverse_sequence(OpCall *call) {
  const SequenceParams *params = call->params;
  const int64_t batch = tensor_count(call->inputs[1]);
  const int64_t limit = input_shape(call, 0)->dims[params->sequence_axis];
  for (int64_t i = 0; i < batch; i++) {
    const int64_t length = index_at(call->inputs[1], i);
    REQUIRE(call, length >= 0 && length <= limit,
            "length %" PRId64 " is %" PRId64 ", but must be in [0, %" PRId64 "]", i, length, limit);
  }
  if (batch == 0) return true;
  const int64_t cost = tensor_count(call->inputs[0]) / batch + 200;
  parallel_ranges(call->threads, batch, cost, reverse_sequences, call);
  return true;
}

static bool infer_roll(OpCall *call) {
  const Shape *shifts = input_shape(call, 1), *axes = input_shape(call, 2);
  REQUIRE(call, input_shape(call, 0)->rank != 0, "a scalar cannot be rolled");
  REQUIRE(call, shifts->rank <= 1 && shapes_compatible(shifts, axes),
          "'shift' and 'axis' must be scalars or vectors of one length, not %s and %s",
          shape_text(shifts).text, shape_text(axes).text);
  return infer_same_shape(call);
}

// Each shifted axis falls in two parts, so the tensor moves as one box for each subset of them.
static bool run_roll(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  int64_t shifts[MAX_RANK] = {0};
  uint32_t shifted = 0;
  for (int64_t i = 0; i < tensor_count(call->inputs[1]); i++) {
    int axis;
    if (!resolve_axis(call, index_at(call->inputs[2], i), shape->rank, &axis)) return false;
    const int64_t dim = MAX(shape->dims[axis], 1);
    shifts[axis] = (shifts[axis] + index_at(call->inputs[1], i) % dim + dim) % dim;
    if (shifts[axis]) shifted |= 1U << axis;
  }
  for (uint32_t wrapped = shifted;; wrapped = (wrapped - 1) & shifted) {
    Region to, from;
    region_init(&to, shape);
    region_init(&from, shape);
    for (int axis = 0; axis < shape->rank; axis++) {
      const int64_t shift = shifts[axis], rest = shape->dims[axis] - shift;
      const bool wraps = wrapped >> axis & 1;
      region_narrow(&to, axis, wraps ? 0 : shift, wraps ? shift : rest, 1);
      region_narrow(&from, axis, wraps ? rest : 0, wraps ? shift : rest, 1);
    }
    region_copy(call->outputs, &to, call->inputs[0]->data, &from, call->threads);
    if (wrapped == 0) return true;
  }
}

#define REVERSIBLE_TYPES "{integers, floats, complex64, complex128, bool, string}"

static const Op ops[] = {
    {"Transpose(x: T, perm: Tperm) -> (y: T)", "T: type; Tperm: {int32, int64} = int32",
     "Permutes a tensor's axes.", .infer = infer_transpose, .run = run_copy,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"ConjugateTranspose(x: T, perm: Tperm) -> (y: T)", "T: type; Tperm: {int32, int64} = int32",
     "Permutes a tensor's axes, and conjugates complex elements.",
     .infer = infer_conjugate_transpose, .run = run_conjugate_transpose,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"ReverseV2(tensor: T, axis: Tidx) -> (output: T)",
     "Tidx: {int32, int64} = int32; T: " REVERSIBLE_TYPES, "Reverses the listed axes.",
     .infer = infer_reverse, .run = run_copy, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK,
     .variant = AXES_BY_NUMBER},
    {"Reverse(tensor: T, dims: bool) -> (output: T)", "T: " REVERSIBLE_TYPES,
     "Reverses the axes whose flag is set.", .infer = infer_reverse, .run = run_copy,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK, .variant = AXES_BY_FLAG},
    {"ReverseSequence(input: T, seq_lengths: Tlen) -> (output: T)",
     "seq_dim: int; batch_dim: int = 0; T: type; Tlen: {int32, int64} = int64",
     "Reverses the start of each sequence of a batch, up to its length.",
     .infer = infer_reverse_sequence, .run = run_reverse_sequence,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"Roll(input: T, shift: Tshift, axis: Taxis) -> (output: T)",
     "T: type; Tshift: {int32, int64}; Taxis: {int32, int64}",
     "Shifts elements along axes, and wraps them around at the ends.", .infer = infer_roll,
     .run = run_roll, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
};

OP_FAMILY(reorder, ops);
