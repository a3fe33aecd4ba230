// Ops that choose, limit or check elements.
#include <math.h>

#include "kernels/strided.h"
#include "ops/pointwise/pointwise.h"

// The condition is a scalar, a vector that picks whole rows, or of the operands' shape.
static bool infer_select(OpCall *call) {
  if (!merge_input_shapes(call, 1)) return false;
  Shape *shape = &call->outputs[0].shape, condition = *input_shape(call, 0);
  if (condition.rank == UNKNOWN || (condition.rank == 1 && shape->rank == UNKNOWN)) return true;
  if (condition.rank == 1 && shape->rank > 1) {
    REQUIRE(call, dims_compatible(condition.dims[0], shape->dims[0]),
            "the condition has shape %s, but needs one element for each row of %s",
            shape_text(&condition).text, shape_text(shape).text);
    shape->dims[0] = MAX(shape->dims[0], condition.dims[0]);
    while (condition.rank < shape->rank) condition.dims[condition.rank++] = 1;
  } else if (condition.rank > 0) {
    REQUIRE(call, shape_merge(shape, &condition),
            "the condition has shape %s, but must be a scalar, a vector, or of shape %s",
            shape_text(&condition).text, shape_text(shape).text);
  }
  plan_formula(call, (const Shape *[]){&condition, shape, shape});
  return true;
}

static bool infer_clip(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  for (int i = 1; i <= 2; i++) {
    const Shape *limit = input_shape(call, i);
    REQUIRE(call, limit->rank == 0 || shapes_compatible(limit, shape),
            "a limit has shape %s, but must be a scalar or of shape %s", shape_text(limit).text,
            shape_text(shape).text);
  }
  call->outputs[0].shape = *shape;
  plan_formula(call, NULL);
  return true;
}

static bool infer_check(OpCall *call) {
  *NEW_PARAMS(call, Bytes) = op_attr(call, "message")->string;
  return infer_same_shape(call);
}

static bool run_check(OpCall *call) {
  const Tensor *input = call->inputs[0];
  bool has_nan = false, has_infinity = false;
  for (int64_t i = 0, count = tensor_count(input); i < count; i++) {
    const double x = input->type == DT_FLOAT ? ((const float *)input->data)[i]
                                             : ((const double *)input->data)[i];
    has_nan |= isnan(x) != 0;
    has_infinity |= isinf(x) != 0;
  }
  const Bytes *message = call->params;
  REQUIRE(call, !has_nan && !has_infinity, "%.*s: the tensor has %s values",
          (int)MIN(message->size, ERROR_MESSAGE_CAPACITY / 2), message->data,
          !has_nan       ? "Inf"
          : has_infinity ? "Inf and NaN"
                         : "NaN");
  copy_bytes(call->outputs[0].data, input->data, tensor_size(input), call->threads);
  return true;
}

#define SELECT "(condition: bool, t: T, e: T) -> (output: T)"
#define CHECK "(tensor: T) -> (output: T)", "T: {floats}; message: string"

static const Op ops[] = {
    {"SelectV2" SELECT, "T: type", "Takes from t where the condition holds, and from e elsewhere.",
     infer_broadcasting, run_chain, OP_MOVES_ELEMENTS, DO_SELECT},
    {"Select" SELECT, "T: type",
     "Is SelectV2 without broadcasting, but a vector of conditions picks whole rows.", infer_select,
     run_chain, OP_MOVES_ELEMENTS | OP_ANY_RANK, DO_SELECT},
    {"ClipByValue(t: T, clip_value_min: T, clip_value_max: T) -> (output: T)", "T: numbertype",
     "Limits each element to a range.", infer_clip, run_chain, OP_IN_PLACE | OP_ANY_RANK, DO_CLIP},
    {"CheckNumerics" CHECK, "Passes a tensor on, and fails if it has a NaN or an infinity.",
     .infer = infer_check, .run = run_check,
     .flags = OP_HAS_EFFECT | OP_ANY_RANK | OP_WIDENS_HALVES},
    {"CheckNumericsV2" CHECK, "Is a newer name for CheckNumerics.", .infer = infer_check,
     .run = run_check, .flags = OP_HAS_EFFECT | OP_ANY_RANK | OP_WIDENS_HALVES},
};

OP_FAMILY(selection, ops);
