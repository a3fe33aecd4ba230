// Constants, placeholders and the ops that pass their input on.
#include "ops/family.h"

static bool infer_const(OpCall *call) {
  const Tensor *value = op_attr(call, "value")->tensor;
  REQUIRE(call, value->type == call->outputs[0].type, "the value is %s, but 'dtype' is %s",
          dtype_name(value->type), dtype_name(call->outputs[0].type));
  *NEW_PARAMS(call, const Tensor *) = value;
  call->outputs[0].shape = value->shape;
  return true;
}

static bool run_const(OpCall *call) {
  const Tensor *const *value = call->params;
  return tensor_keep(&call->outputs[0], *value, op_pool(call), call->error);
}

static bool infer_placeholder(OpCall *call) {
  call->outputs[0].shape = *op_attr(call, "shape")->shape;
  return true;
}

static bool run_placeholder(OpCall *call) {
  return FAIL(call->error, CODE_INVALID_ARGUMENT, "this input must be fed a %s tensor of shape %s",
              dtype_name(call->outputs[0].type), shape_text(&call->outputs[0].shape).text);
}

static bool infer_identity(OpCall *call) {
  call->outputs[0].shape = *input_shape(call, 0);
  output_hold(call, 0, input_held(call, 0));
  outputs_view_input(call, 0);
  return true;
}

// While a graph is built, the shape is the declared one, since a feed need not match the default.
static bool infer_with_default(OpCall *call) {
  const Shape *declared = op_attr(call, "shape")->shape;
  REQUIRE(call, shapes_compatible(declared, input_shape(call, 0)),
          "the default has shape %s, which does not fit %s", shape_text(input_shape(call, 0)).text,
          shape_text(declared).text);
  call->outputs[0].shape = call->host ? *input_shape(call, 0) : *declared;
  outputs_view_input(call, 0);
  return true;
}

static bool infer_identity_n(OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    call->outputs[i].shape = *input_shape(call, i);
    output_hold(call, i, input_held(call, i));
  }
  return true;
}

static bool run_identity_n(OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (!tensor_keep(&call->outputs[i], call->inputs[i], op_pool(call), call->error)) return false;
  }
  return true;
}

static bool infer_device_index(OpCall *call) {
  const Attr *names = op_attr(call, "device_names");
  int32_t *index = NEW_PARAMS(call, int32_t);
  while (*index < names->count && !bytes_equal(names->strings[*index], bytes_of("CPU"))) ++*index;
  return infer_scalars(call);
}

static bool run_device_index(OpCall *call) {
  *(int32_t *)call->outputs[0].data = *(const int32_t *)call->params;
  return true;
}

static bool run_nothing(OpCall *call) {
  (void)call;
  return true;
}

static const Op ops[] = {
    {"Const() -> (output: dtype)", "value: tensor; dtype: type", "Gives a constant.",
     .infer = infer_const, .run = run_const, .flags = OP_MAKES_OUTPUTS},
    {"Placeholder() -> (output: dtype)", "dtype: type; shape: shape = unknown",
     "Stands for a value that each run feeds.", .infer = infer_placeholder, .run = run_placeholder,
     .flags = OP_IS_PLACEHOLDER | OP_MAKES_OUTPUTS},
    {"PlaceholderV2() -> (output: dtype)", "dtype: type; shape: shape",
     "Stands for a value that each run feeds.", .infer = infer_placeholder, .run = run_placeholder,
     .flags = OP_IS_PLACEHOLDER | OP_MAKES_OUTPUTS},
    {"PlaceholderWithDefault(input: dtype) -> (output: dtype)", "dtype: type; shape: shape",
     "Gives its input, unless a run feeds it.", .infer = infer_with_default,
     .flags = OP_IS_PLACEHOLDER | OP_ANY_RANK},
    {"_Arg() -> (output: T)", "T: type; index: int >= 0", "Stands for a function's parameter.",
     .flags = OP_IS_PLACEHOLDER | OP_STATEFUL},
    {"Identity(input: T) -> (output: T)", "T: type", "Gives its input.", .infer = infer_identity,
     .flags = OP_ANY_RANK},
    {"IdentityN(input: T) -> (output: T)", "T: list(type) >= 1", "Gives its inputs.",
     .infer = infer_identity_n, .run = run_identity_n, .flags = OP_ANY_RANK | OP_MAKES_OUTPUTS},
    {"Snapshot(input: T) -> (output: T)", "T: type", "Gives its input.", .infer = infer_identity,
     .flags = OP_ANY_RANK},
    {"GuaranteeConst(input: T) -> (output: T)", "T: type", "Gives its input.",
     .infer = infer_identity, .flags = OP_ANY_RANK},
    {"StopGradient(input: T) -> (output: T)", "T: type",
     "Gives its input, and lets no gradient through.", .infer = infer_identity,
     .flags = OP_ANY_RANK},
    {"PreventGradient(input: T) -> (output: T)", "T: type; message: string = ''",
     "Gives its input, and makes asking for its gradient an error.", .infer = infer_identity,
     .flags = OP_ANY_RANK},
    {"DeviceIndex() -> (index: int32)", "device_names: list(string)",
     "Gives the place of 'CPU' among the names, or their count if it is not one of them.",
     .infer = infer_device_index, .run = run_device_index, .flags = OP_STATEFUL},
    {"NoOp() -> ()", "", "Does nothing but wait for its control inputs.", .run = run_nothing},
    {"ControlTrigger() -> ()", "", "Waits for its control inputs, in the gradient of a loop.",
     .run = run_nothing},
};
OP_FAMILY(basic, ops);
