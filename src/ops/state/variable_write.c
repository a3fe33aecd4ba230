// Ops that change a variable. Each has a spelling for handles and one for TF1 references.
#include "base/parallel.h"
#include "kernels/pointwise/formula.h"
#include "ops/array/coordinates.h"
#include "ops/array/scatter.h"
#include "ops/array/slice.h"
#include "ops/family.h"
#include "ops/state/handle.h"

// The new elements are always the last input.
static const Tensor *given_value(const OpCall *call) { return call->inputs[call->input_count - 1]; }

static bool infer_update(OpCall *call) {
  const Shape shape = variable_input_shape(call);
  if (call->output_count) output_variable(call, given_value(call)->type, &shape);
  return true;
}

static bool check_fits(OpCall *call, const Shape *variable_shape) {
  const Shape *given = &given_value(call)->shape;
  REQUIRE(call, shapes_compatible(variable_shape, given),
          "the variable has shape %s, but the value has shape %s", shape_text(variable_shape).text,
          shape_text(given).text);
  return true;
}

// As in TensorFlow, a graph refuses a value that does not fit a handle's declared shape.
static bool infer_assign(OpCall *call) {
  const bool validates = *NEW_PARAMS(call, bool) = op_flag(call, "validate_shape");
  Shape shape = variable_input_shape(call);
  if (!validates && call->output_count) shape.rank = UNKNOWN;
  if (!check_fits(call, &shape)) return false;
  // Another assignment may come before a plan's read of this reference.
  if (call->output_count && call->outputs[0].type != DT_RESOURCE) {
    shape_merge(&shape, &given_value(call)->shape);
  }
  if (call->output_count) output_variable(call, given_value(call)->type, &shape);
  return true;
}

static bool run_assign(OpCall *call) {
  Variable *variable = variable_input(call, given_value(call)->type);
  if (!variable) return false;
  Tensor old;
  if (*(const bool *)call->params && variable_is_initialized(variable)) {
    if (!variable_read(variable, &old, NULL, call->error)) return false;
    tensor_release(&old);
    if (!check_fits(call, &old.shape)) return false;
  }
  return variable_assign(variable, given_value(call), call->error) && pass_variable_on(call);
}

static bool run_update(OpCall *call, bool (*update)(OpCall *, const Tensor *)) {
  return update_variable(call, given_value(call)->type, update) && pass_variable_on(call);
}

typedef struct {
  Formula formula;
  char *total;
  const char *change;
} Accumulation;

static void accumulate_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Accumulation *job = context;
  const size_t offset = (size_t)begin * dtype_size(job->formula.type);
  char *total = job->total + offset;
  formula_apply(job->formula, total, total, job->change + offset, total, end - begin);
}

static bool accumulate(OpCall *call, const Tensor *value) {
  if (!check_fits(call, &value->shape)) return false;
  const uint8_t type = (uint8_t)value->type;
  Accumulation job = {
      {(uint8_t)op_variant(call), type, type, 0}, value->data, given_value(call)->data};
  parallel_ranges(call->threads, tensor_count(value), 1, accumulate_range, &job);
  return true;
}

static bool infer_accumulate(OpCall *call) {
  const DType type = given_value(call)->type;
  REQUIRE(call, dtype_in(type, DTYPES_FLOAT | DTYPES_INTEGER | DTYPES_COMPLEX),
          "values of type %s cannot be added", dtype_name(type));
  const Shape shape = variable_input_shape(call);
  return check_fits(call, &shape) && infer_update(call);
}

static bool run_accumulate(OpCall *call) { return run_update(call, accumulate); }

static bool scatter_into_rows(OpCall *call, const Tensor *value) {
  return scatter_rows(call, value, call->inputs[1], call->inputs[2], (ScatterKind)op_variant(call));
}

static bool run_scatter(OpCall *call) { return run_update(call, scatter_into_rows); }

static bool infer_scatter_nd(OpCall *call) {
  return read_bad_indices_policy(call, NEW_PARAMS(call, bool)) && infer_update(call);
}

static bool scatter_into_slices(OpCall *call, const Tensor *value) {
  return scatter_nd(call, value, call->inputs[1], call->inputs[2], (ScatterKind)op_variant(call),
                    *(const bool *)call->params);
}

static bool run_scatter_nd(OpCall *call) { return run_update(call, scatter_into_slices); }

static bool infer_assign_slice(OpCall *call) {
  *NEW_PARAMS(call, SliceMasks) = slice_masks(call);
  return infer_update(call);
}

static bool assign_slice(OpCall *call, const Tensor *value) {
  return assign_strided_slice(call, call->params, value);
}

static bool run_assign_slice(OpCall *call) { return run_update(call, assign_slice); }

static bool infer_count_up(OpCall *call) {
  *NEW_PARAMS(call, int64_t) = op_attr(call, "limit")->integer;
  return infer_scalars(call);
}

static bool count_up(OpCall *call, const Tensor *value) {
  REQUIRE(call, value->shape.rank == 0, "the variable must be a scalar, but has shape %s",
          shape_text(&value->shape).text);
  const int64_t count = tensor_int(value, 0), next = (int64_t)((uint64_t)count + 1);
  const int64_t limit = *(const int64_t *)call->params;
  if (count >= limit) {
    return FAIL(call->error, CODE_OUT_OF_RANGE, "the limit of %lld is reached", (long long)limit);
  }
  memcpy(call->outputs[0].data, value->data, tensor_size(value));
  memcpy(value->data, &next, tensor_size(value));
  return true;
}

static bool run_count_up(OpCall *call) {
  return update_variable(call, call->outputs[0].type, count_up);
}

static bool infer_destroy(OpCall *call) {
  *NEW_PARAMS(call, bool) = op_flag(call, "ignore_lookup_error");
  return true;
}

// Any other resource lives as long as its handles and its session do.
static bool run_destroy(OpCall *call) {
  Error ignored;
  Variable *variable = variable_of(call->inputs[0], &ignored);
  if (!variable) return true;
  if (!*(const bool *)call->params && !variable_is_initialized(variable)) {
    return FAIL(call->error, CODE_NOT_FOUND, "variable '%s' has no value", variable->name);
  }
  variable_clear(variable);
  return true;
}

enum { WRITES = OP_HAS_EFFECT | OP_ANY_RANK | OP_MAKES_OUTPUTS };

#define INDICES "; Tindices: {int32, int64}"
#define ORDERED "{half, bfloat16, float, double, int32, int64}"

#define SCATTER_OPS(Name, kind, handle_types, reference_types, locks, summary)                  \
  {"ResourceScatter" #Name "(resource: resource, indices: Tindices, updates: dtype) -> ()",     \
   "dtype: " handle_types INDICES,                                                              \
   summary,                                                                                     \
   .infer = infer_update,                                                                       \
   .run = run_scatter,                                                                          \
   .flags = WRITES,                                                                             \
   .variant = (kind)},                                                                          \
  {                                                                                             \
    "Scatter" #Name "(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T))",     \
        "T: " reference_types INDICES "; use_locking: bool = " #locks,                          \
        "ResourceScatter" #Name " for a reference.", .infer = infer_update, .run = run_scatter, \
                                                     .flags = WRITES, .variant = (kind)         \
  }

#define SCATTER_ND_OPS(Name, kind, reference_types, locks, summary)                           \
  {"ResourceScatterNd" #Name "(ref: resource, indices: Tindices, updates: T) -> ()",          \
   "T: type" INDICES "; use_locking: bool = true; bad_indices_policy: string = ''",           \
   summary,                                                                                   \
   .infer = infer_scatter_nd,                                                                 \
   .run = run_scatter_nd,                                                                     \
   .flags = WRITES,                                                                           \
   .variant = (kind)},                                                                        \
  {                                                                                           \
    "ScatterNd" #Name "(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T))", \
        "T: " reference_types INDICES "; use_locking: bool = " #locks                         \
        "; bad_indices_policy: string = ''",                                                  \
        "ResourceScatterNd" #Name " for a reference.",                                        \
        .infer = infer_scatter_nd, .run = run_scatter_nd, .flags = WRITES, .variant = (kind)  \
  }

static const Op ops[] = {
    {"AssignVariableOp(resource: resource, value: dtype) -> ()",
     "dtype: type; validate_shape: bool = false", "Gives a variable a new value.",
     .infer = infer_assign, .run = run_assign, .flags = WRITES},
    {"Assign(ref: Ref(T), value: T) -> (output_ref: Ref(T))",
     "T: type; validate_shape: bool = true; use_locking: bool = true",
     "AssignVariableOp for a reference.", .infer = infer_assign, .run = run_assign,
     .flags = WRITES},
    {"AssignAddVariableOp(resource: resource, value: dtype) -> ()", "dtype: type",
     "Adds to a variable.", .infer = infer_accumulate, .run = run_accumulate, .flags = WRITES,
     .variant = DO_ADD},
    {"AssignAdd(ref: Ref(T), value: T) -> (output_ref: Ref(T))",
     "T: numbertype; use_locking: bool = false", "AssignAddVariableOp for a reference.",
     .infer = infer_accumulate, .run = run_accumulate, .flags = WRITES, .variant = DO_ADD},
    {"AssignSubVariableOp(resource: resource, value: dtype) -> ()", "dtype: type",
     "Subtracts from a variable.", .infer = infer_accumulate, .run = run_accumulate,
     .flags = WRITES, .variant = DO_SUB},
    {"AssignSub(ref: Ref(T), value: T) -> (output_ref: Ref(T))",
     "T: numbertype; use_locking: bool = false", "AssignSubVariableOp for a reference.",
     .infer = infer_accumulate, .run = run_accumulate, .flags = WRITES, .variant = DO_SUB},
    SCATTER_OPS(Update, SCATTER_UPDATE, "type", "type", true, "Replaces rows of a variable."),
    SCATTER_OPS(Add, SCATTER_ADD, "numbertype", "numbertype", false, "Adds to rows of a variable."),
    SCATTER_OPS(Sub, SCATTER_SUB, "numbertype", "numbertype", false,
                "Subtracts from rows of a variable."),
    SCATTER_OPS(Mul, SCATTER_MUL, "numbertype", "numbertype", false,
                "Multiplies rows of a variable."),
    SCATTER_OPS(Div, SCATTER_DIV, "numbertype", "numbertype", false, "Divides rows of a variable."),
    SCATTER_OPS(Min, SCATTER_MIN, "numbertype", ORDERED, false,
                "Lowers rows of a variable to the updates."),
    SCATTER_OPS(Max, SCATTER_MAX, "numbertype", ORDERED, false,
                "Raises rows of a variable to the updates."),
    SCATTER_ND_OPS(Update, SCATTER_UPDATE, "type", true, "Replaces slices of a variable."),
    SCATTER_ND_OPS(Add, SCATTER_ADD, "numbertype", false, "Adds to slices of a variable."),
    SCATTER_ND_OPS(Sub, SCATTER_SUB, "numbertype", false, "Subtracts from slices of a variable."),
    SCATTER_ND_OPS(Min, SCATTER_MIN, "numbertype", false,
                   "Lowers slices of a variable to the updates."),
    SCATTER_ND_OPS(Max, SCATTER_MAX, "numbertype", false,
                   "Raises slices of a variable to the updates."),
    {"ResourceStridedSliceAssign(ref: resource, begin: Index, end: Index, strides: Index, "
     "value: T) -> ()",
     "T: type; Index: {int32, int64}; " SLICE_MASK_ATTRS, "Replaces a strided slice of a variable.",
     .infer = infer_assign_slice, .run = run_assign_slice, .flags = WRITES},
    {"StridedSliceAssign(ref: Ref(T), begin: Index, end: Index, strides: Index, value: T) -> "
     "(output_ref: Ref(T))",
     "T: type; Index: {int32, int64}; " SLICE_MASK_ATTRS,
     "ResourceStridedSliceAssign for a reference.", .infer = infer_assign_slice,
     .run = run_assign_slice, .flags = WRITES},
    {"ResourceCountUpTo(resource: resource) -> (output: T)", "limit: int; T: {int32, int64}",
     "Gives a scalar variable's value and adds one to it, or fails at the limit.",
     .infer = infer_count_up, .run = run_count_up, .flags = OP_HAS_EFFECT | OP_ANY_RANK},
    {"CountUpTo(ref: Ref(T)) -> (output: T)", "limit: int; T: {int32, int64}",
     "ResourceCountUpTo for a reference.", .infer = infer_count_up, .run = run_count_up,
     .flags = OP_HAS_EFFECT | OP_ANY_RANK},
    {"DestroyResourceOp(resource: resource) -> ()", "ignore_lookup_error: bool = true",
     "Frees a variable's value, which leaves it uninitialized.", .infer = infer_destroy,
     .run = run_destroy, .flags = WRITES},
};
OP_FAMILY(variable_write, ops);
