// Ops that fold axes away.
#include "kernels/reduce.h"

#include "ops/family.h"

typedef struct {
  ReduceKind kind;
  ReduceAxes axes;
} ReduceParams;

static bool plan_reduction(OpCall *call, ReduceKind kind, uint32_t reduced) {
  const Shape *shape = input_shape(call, 0);
  if (!shape_is_known(shape)) return true;
  ReduceParams *params = NEW_PARAMS(call, ReduceParams);
  params->kind = kind;
  params->axes.rank = shape->rank;
  params->axes.reduced = reduced;
  for (int i = 0; i < shape->rank; i++) params->axes.dims[i] = shape->dims[i];
  call->scratch_size = reduce_scratch_size(kind, call->inputs[0]->type, &params->axes);
  return true;
}

static bool run_reduction(OpCall *call) {
  const ReduceParams *params = call->params;
  reduce(params->kind, call->inputs[0]->type, &params->axes, call->outputs[0].data,
         call->inputs[0]->data, call->scratch, call->threads);
  return true;
}

static bool infer_reduction(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  Shape *result = &call->outputs[0].shape;
  const bool keeps_dims = op_flag(call, "keep_dims");
  const Tensor *axes = input_value(call, 1);
  if (!axes) {
    if (keeps_dims) *result = shape_unknown(shape->rank);
    return true;
  }
  uint32_t reduced = 0;
  for (int64_t i = 0; i < tensor_count(axes); i++) {
    int axis;
    if (!resolve_axis(call, tensor_int(axes, i), shape->rank, &axis)) return false;
    REQUIRE(call, !(reduced >> axis & 1), "axis %d is given twice", axis);
    reduced |= 1U << axis;
  }
  bool folds_anything = false;
  result->rank = 0;
  for (int i = 0; i < shape->rank; i++) {
    const bool is_reduced = reduced >> i & 1;
    if (!is_reduced || keeps_dims) result->dims[result->rank++] = is_reduced ? 1 : shape->dims[i];
    folds_anything |= is_reduced && shape->dims[i] != 1;
  }
  const ReduceKind kind = (ReduceKind)op_variant(call);
  if (folds_anything || kind == REDUCE_NORM) return plan_reduction(call, kind, reduced);
  outputs_view_input(call, 0);
  return true;
}

static bool infer_l2_loss(OpCall *call) {
  call->outputs[0].shape.rank = 0;
  return plan_reduction(call, REDUCE_HALF_SUM_OF_SQUARES, UINT32_MAX);
}

static bool infer_bias_gradient(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  call->outputs[0].shape = shape_unknown(1);
  if (shape->rank == UNKNOWN) return true;
  REQUIRE(call, shape->rank >= 2, "the gradient must have rank 2 or more, but has shape %s",
          shape_text(shape).text);
  const int channel_axis = op_attr_is(call, "data_format", "NCHW") ? 1 : shape->rank - 1;
  call->outputs[0].shape.dims[0] = shape->dims[channel_axis];
  return plan_reduction(call, REDUCE_SUM, ~(1U << channel_axis));
}

#define REDUCTION(name, types, summary, kind)                                           \
  {                                                                                     \
    name "(input: T, reduction_indices: Tidx) -> (output: T)",                          \
        "keep_dims: bool = false; T: " types "; Tidx: {int32, int64} = int32", summary, \
        .infer = infer_reduction, .run = run_reduction, .variant = (kind)               \
  }
#define LOGICAL_REDUCTION(name, summary, kind)                            \
  {                                                                       \
    name "(input: bool, reduction_indices: Tidx) -> (output: bool)",      \
        "keep_dims: bool = false; Tidx: {int32, int64} = int32", summary, \
        .infer = infer_reduction, .run = run_reduction, .variant = (kind) \
  }

static const Op ops[] = {
    REDUCTION("Sum", "numbertype", "Adds up the elements along axes.", REDUCE_SUM),
    REDUCTION("Mean", "numbertype", "Averages the elements along axes.", REDUCE_MEAN),
    REDUCTION("Prod", "numbertype", "Multiplies the elements along axes.", REDUCE_PRODUCT),
    REDUCTION("Max", "{realnumbertype, quantizedtype}", "Finds the largest element along axes.",
              REDUCE_MAX),
    REDUCTION("Min", "{realnumbertype, quantizedtype}", "Finds the smallest element along axes.",
              REDUCE_MIN),
    REDUCTION("EuclideanNorm", "numbertype", "Takes the root of the sum of squares along axes.",
              REDUCE_NORM),
    LOGICAL_REDUCTION("All", "Tells whether every element along axes is true.", REDUCE_MIN),
    LOGICAL_REDUCTION("Any", "Tells whether any element along axes is true.", REDUCE_MAX),
    {"L2Loss(t: T) -> (output: T)", "T: floats", "Gives half the sum of the squares of a tensor.",
     .infer = infer_l2_loss, .run = run_reduction, .flags = OP_ANY_RANK},
    {"BiasAddGrad(out_backprop: T) -> (output: T)",
     "T: numbertype; data_format: {'NHWC', 'NCHW'} = 'NHWC'",
     "Adds up a gradient over every axis but that of the channels.", .infer = infer_bias_gradient,
     .run = run_reduction, .flags = OP_ANY_RANK},
};

OP_FAMILY(reduce, ops);
