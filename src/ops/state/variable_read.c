// Ops that name a variable or read it.
#include "kernels/convert.h"
#include "ops/array/gather.h"
#include "ops/family.h"
#include "ops/state/handle.h"

enum { SCALAR_MEANS_UNKNOWN = 1 };

static bool infer_handle(OpCall *call) {
  Shape shape = *op_attr(call, "shape")->shape;
  if (op_variant(call) == SCALAR_MEANS_UNKNOWN && shape.rank == 0) shape.rank = UNKNOWN;
  output_variable(call, op_attr(call, "dtype")->type, &shape);
  return true;
}

// Such a variable belongs to its handle alone.
static bool is_anonymous(const OpCall *call) {
  return op_attr_is(call, "shared_name", ANONYMOUS_VARIABLE_NAME) ||
         (op_attr_is(call, "shared_name", "") && !(call->name && *call->name));
}

static bool run_handle(OpCall *call) {
  if (is_anonymous(call)) {
    Variable *variable = variable_create("(anonymous)", op_attr(call, "dtype")->type);
    return variable ? output_object(call, 0, &variable->object) : out_of_memory(call->error);
  }
  const Attrs attrs = {call->attrs, call->def->attr_count};
  Variable *variable = variable_find(call->host->resources, call->name, attrs, call->error);
  return variable && output_object(call, 0, object_retain(&variable->object));
}

static bool run_temporary(OpCall *call) {
  Tensor value = {.type = op_attr(call, "dtype")->type, .shape = *op_attr(call, "shape")->shape};
  REQUIRE(call, shape_is_known(&value.shape), "the shape must be whole, but is %s",
          shape_text(&value.shape).text);
  if (!tensor_allocate(&value, op_pool(call), call->error)) return false;
  memset(value.data, 0, tensor_size(&value));
  const bool ok = output_new_variable(call, &value);
  tensor_release(&value);
  return ok;
}

typedef struct {
  Shape expected;  // Later steps were planned for a variable of this shape.
  int64_t batch_dims;
} ReadParams;

static ReadParams *expect_shape(OpCall *call) {
  ReadParams *params = NEW_PARAMS(call, ReadParams);
  params->expected = variable_input_shape(call);
  return params;
}

static bool read_value(OpCall *call, Variable *variable, Tensor *value) {
  if (!variable || !variable_read(variable, value, NULL, call->error)) return false;
  const Shape *expected = &((const ReadParams *)call->params)->expected;
  if (shapes_compatible(&value->shape, expected)) return true;
  tensor_release(value);
  return FAIL(call->error, CODE_INVALID_ARGUMENT,
              "variable '%s' is declared with shape %s, but was assigned one of %s", variable->name,
              shape_text(expected).text, shape_text(&value->shape).text);
}

static bool infer_read(OpCall *call) {
  call->outputs[0].shape = expect_shape(call)->expected;
  return true;
}

static bool run_read(OpCall *call) {
  return read_value(call, variable_input(call, call->outputs[0].type), &call->outputs[0]);
}

static bool run_is_initialized(OpCall *call) {
  Variable *variable = variable_of(call->inputs[0], call->error);
  if (variable) *(bool *)call->outputs[0].data = variable_is_initialized(variable);
  return variable;
}

static bool infer_shape(OpCall *call) {
  call->outputs[0].shape = SHAPE(expect_shape(call)->expected.rank);
  return true;
}

static bool run_shape(OpCall *call) {
  Tensor value, *output = &call->outputs[0];
  if (!read_value(call, variable_of(call->inputs[0], call->error), &value)) return false;
  tensor_release(&value);
  for (int i = 0; i < value.shape.rank; i++) {
    REQUIRE(call, output->type == DT_INT64 || value.shape.dims[i] <= INT32_MAX,
            "the shape %s does not fit int32", shape_text(&value.shape).text);
  }
  if (!output_allocate(call, 0, &SHAPE(value.shape.rank))) return false;
  convert_elements(output->type, output->data, DT_INT64, value.shape.dims, value.shape.rank);
  return true;
}

enum { BY_ROWS, BY_COORDINATES };

static bool gathered_shape(OpCall *call, const Shape *whole, GatherAxes *axes, Shape *result) {
  const Shape *indices = input_shape(call, 1);
  if (op_variant(call) == BY_COORDINATES) return gather_nd_shape(call, whole, indices, result);
  if (whole->rank == UNKNOWN || indices->rank == UNKNOWN) return true;
  int64_t batch_dims = ((const ReadParams *)call->params)->batch_dims;
  if (batch_dims < 0) batch_dims += indices->rank;
  return gather_shape(call, whole, indices, batch_dims, batch_dims, axes, result);
}

static bool infer_gather(OpCall *call) {
  ReadParams *params = expect_shape(call);
  if (op_variant(call) == BY_ROWS) params->batch_dims = op_attr(call, "batch_dims")->integer;
  GatherAxes axes;
  return gathered_shape(call, &params->expected, &axes, &call->outputs[0].shape);
}

static bool gather_from(OpCall *call, const Tensor *value) {
  const Tensor *indices = call->inputs[1], *output = &call->outputs[0];
  GatherAxes axes = {0};
  Shape shape;
  if (!gathered_shape(call, &value->shape, &axes, &shape) || !output_allocate(call, 0, &shape)) {
    return false;
  }
  const bool ok = op_variant(call) == BY_ROWS ? gather(call, value, indices, axes, output)
                                              : gather_nd(call, value, indices, false, output);
  if (dtype_is_plain(output->type)) return ok;
  // The elements must become the output's own while `value` still keeps them alive.
  if (!ok) memset(output->data, 0, tensor_size(output));
  return ok && (elements_adopt(output->type, output->data, tensor_count(output)) ||
                out_of_memory(call->error));
}

static bool run_gather(OpCall *call) {
  Tensor value;
  if (!read_value(call, variable_input(call, call->outputs[0].type), &value)) return false;
  const bool ok = gather_from(call, &value);
  tensor_release(&value);
  return ok;
}

static bool run_check_handle(OpCall *call) { return variable_of(call->inputs[0], call->error); }

#define LEGACY_ATTRS "shape: shape; dtype: type; container: string = ''; shared_name: string = ''"

enum { READS = OP_STATEFUL | OP_ANY_RANK };

static const Op ops[] = {
    {"VarHandleOp() -> (resource: resource)",
     "container: string = ''; shared_name: string = ''; debug_name: string = ''; dtype: type; "
     "shape: shape; allowed_devices: list(string) = []",
     "Gives the handle of a variable.", .infer = infer_handle, .run = run_handle,
     .flags = OP_MAKES_OUTPUTS},
    {"VariableV2() -> (ref: Ref(dtype))", LEGACY_ATTRS, "Gives a reference to a variable.",
     .infer = infer_handle, .run = run_handle, .flags = OP_MAKES_OUTPUTS},
    {"Variable() -> (ref: Ref(dtype))", LEGACY_ATTRS,
     "VariableV2, where a scalar's shape stands for any.", .infer = infer_handle, .run = run_handle,
     .flags = OP_MAKES_OUTPUTS, .variant = SCALAR_MEANS_UNKNOWN},
    {"TemporaryVariable() -> (ref: Ref(dtype))", "shape: shape; dtype: type; var_name: string = ''",
     "Gives a reference to a new variable, which lasts for one run.", .infer = infer_handle,
     .run = run_temporary, .flags = OP_STATEFUL | OP_MAKES_OUTPUTS},
    {"DestroyTemporaryVariable(ref: Ref(T)) -> (value: T)", "T: type; var_name: string",
     "Gives a temporary variable's last value.", .infer = infer_read, .run = run_read,
     .flags = READS | OP_MAKES_OUTPUTS},
    {"ReadVariableOp(resource: resource) -> (value: dtype)", "dtype: type",
     "Gives a variable's present value.", .infer = infer_read, .run = run_read,
     .flags = READS | OP_MAKES_OUTPUTS},
    {"VarIsInitializedOp(resource: resource) -> (is_initialized: bool)", "",
     "Tells whether a variable has a value.", .infer = infer_scalars, .run = run_is_initialized,
     .flags = READS},
    {"IsVariableInitialized(ref: Ref(dtype)) -> (is_initialized: bool)", "dtype: type",
     "VarIsInitializedOp for a reference.", .infer = infer_scalars, .run = run_is_initialized,
     .flags = READS},
    {"VariableShape(input: resource) -> (output: out_type)", "out_type: {int32, int64} = int32",
     "Gives the shape of a variable's value.", .infer = infer_shape, .run = run_shape,
     .flags = READS},
    {"ResourceGather(resource: resource, indices: Tindices) -> (output: dtype)",
     "batch_dims: int = 0; validate_indices: bool = true; dtype: type; Tindices: {int32, int64}",
     "Picks rows of a variable by index.", .infer = infer_gather, .run = run_gather, .flags = READS,
     .variant = BY_ROWS},
    {"ResourceGatherNd(resource: resource, indices: Tindices) -> (output: dtype)",
     "dtype: type; Tindices: {int32, int64}", "Picks slices of a variable by their coordinates.",
     .infer = infer_gather, .run = run_gather, .flags = READS, .variant = BY_COORDINATES},
    {"DisableCopyOnRead(resource: resource) -> ()", "",
     "Does nothing, since reading a variable never copies it.", .run = run_check_handle},
};
OP_FAMILY(variable_read, ops);
