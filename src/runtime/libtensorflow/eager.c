// Runs ops one by one on libtensorflow.
#include "runtime/libtensorflow/eager.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "graph/foreign_op.h"
#include "graph/function.h"
#include "ops/variable.h"
#include "runtime/eager_builder.h"
#include "runtime/libtensorflow/connection.h"
#include "runtime/libtensorflow/tensors.h"

typedef struct {
  Builder builder;
  Builder *native;
  Engine *engine;
  TfContext *context;
  TfStatus *status;
  Library *library;  // The last whose functions were added, and how many it had.
  int function_count;
  uint64_t resource_count;
} TfBuilder;

// What a resource or variant tensor of TensorFlow's points to.
typedef struct {
  Object object;
  TfBuilder *owner;
  TfHandle *handle;
} ForeignValue;

static void destroy_value(Object *object) {
  const ForeignValue *value = (const ForeignValue *)object;
  tf.TFE_DeleteTensorHandle(value->handle);
  object_release(&value->owner->builder.object);
  mem_free(object);
}

static const ObjectKind value_kind = {"value of libtensorflow's", .destroy = destroy_value};

// One op, and the handles that last until it has run.
typedef struct {
  TfBuilder *self;
  Arena *arena;
  Error *error;
} Execution;

static bool check(const Execution *execution) {
  return tf_check(execution->self->status, execution->error);
}

static void delete_handle(void *handle) { tf.TFE_DeleteTensorHandle(handle); }

static bool set_attr(const Execution *execution, TfOp *op, const Attr *attr) {
  Bytes value;
  if (!message_pack_in(attr_to_proto(attr, execution->arena), execution->arena, &value,
                       execution->error)) {
    return false;
  }
  tf.TFE_OpSetAttrValueProto(op, attr->name, value.data, value.size, execution->self->status);
  return check(execution);
}

// The outputs are the caller's to delete.
static bool execute(const Execution *execution, const char *type, Attrs attrs,
                    TfHandle *const *inputs, int input_count, TfHandle **outputs,
                    int output_count) {
  TfStatus *status = execution->self->status;
  const char *device = execution->self->engine->settings.device;
  TfOp *op = tf.TFE_NewOp(execution->self->context, type, status);
  if (!check(execution)) return false;
  if (*device) tf.TFE_OpSetDevice(op, device, status);
  bool ok = check(execution);
  for (int i = 0; ok && i < attrs.count; i++) ok = set_attr(execution, op, &attrs.items[i]);
  for (int i = 0; ok && i < input_count; i++) {
    tf.TFE_OpAddInput(op, inputs[i], status);
    ok = check(execution);
  }
  if (ok) tf.TFE_Execute(op, outputs, &output_count, status);
  tf.TFE_DeleteOp(op);
  return ok && check(execution);
}

static TfHandle *hold(const Execution *execution, TfHandle *handle) {
  if (arena_defer(execution->arena, delete_handle, handle)) return handle;
  return out_of_memory(execution->error), NULL;
}

static TfHandle *lend_tensor(const Execution *execution, const Tensor *tensor, bool may_be_kept) {
  TfTensor *lent = tf_tensor_lend(tensor, may_be_kept, execution->error);
  if (!lent) return NULL;
  TfHandle *handle = tf.TFE_NewTensorHandle(lent, execution->self->status);
  tf.TF_DeleteTensor(lent);
  return check(execution) ? hold(execution, handle) : NULL;
}

// Takes over the handle.
static bool take_value(const Execution *execution, TfHandle *handle, DType type, Tensor *result) {
  TfBuilder *self = execution->self;
  ForeignValue *value = MEM_NEW(ForeignValue, 1);
  const bool ok = (value || out_of_memory(execution->error)) &&
                  (tf.TFE_TensorHandleNumDims(handle, self->status) == 0 ||
                   FAIL(execution->error, CODE_UNIMPLEMENTED,
                        "on libtensorflow, a %s result must be a scalar", dtype_name(type))) &&
                  tensor_create(result, type, &(Shape){0}, execution->error);
  if (!ok) {
    tf.TFE_DeleteTensorHandle(handle);
    mem_free(value);
    return false;
  }
  *value = (ForeignValue){.owner = (TfBuilder *)object_retain(&self->builder.object), handle};
  object_init(&value->object, &value_kind);
  *(Object **)result->data = &value->object;
  return true;
}

// Takes over the handle. `result` is zeroed.
static bool take(const Execution *execution, TfHandle *handle, const Tensor *const *lent,
                 int lent_count, Tensor *result) {
  const DType type = (DType)tf.TFE_TensorHandleDataType(handle);
  if (dtype_in(type, DTYPES_OBJECT)) return take_value(execution, handle, type, result);
  TfTensor *given = tf.TFE_TensorHandleResolve(handle, execution->self->status);
  tf.TFE_DeleteTensorHandle(handle);
  return check(execution) && tf_tensor_take(result, given, lent, lent_count, execution->error);
}

// A variable of TensorFlow's with this one's value. It goes with its handle, as its name says.
static TfHandle *lend_variable(const Execution *execution, Variable *variable) {
  const Shape any = shape_unknown(UNKNOWN);
  Tensor value;
  if (!variable_read(variable, &value, NULL, execution->error)) return NULL;
  const Attrs attrs = ATTRS(type_attr("dtype", value.type), shape_attr("shape", &any),
                            string_attr("shared_name", ANONYMOUS_VARIABLE_NAME));
  TfHandle *pair[] = {NULL, lend_tensor(execution, &value, true)};
  tensor_release(&value);
  return pair[1] && execute(execution, "VarHandleOp", attrs, NULL, 0, pair, 1) &&
                 hold(execution, pair[0]) &&
                 execute(execution, "AssignVariableOp", (Attrs){attrs.items, 1}, pair, 2, NULL, 0)
             ? pair[0]
             : NULL;
}

static bool take_variable(const Execution *execution, TfHandle *lent, Variable *variable) {
  Tensor before, after = {0};
  if (!variable_read(variable, &before, NULL, execution->error)) return false;
  TfHandle *read;
  const bool ok =
      execute(execution, "ReadVariableOp", ATTRS(type_attr("dtype", before.type)), &lent, 1, &read,
              1) &&
      take(execution, read, (const Tensor *[]){&before}, 1, &after) &&
      (after.data == before.data || variable_assign(variable, &after, execution->error));
  tensor_release(&before);
  tensor_release(&after);
  return ok;
}

// NULL for a tensor of plain values.
static Object *object_in(const Tensor *tensor) {
  return dtype_in(tensor->type, DTYPES_OBJECT) && tensor_count(tensor) ? *(Object **)tensor->data
                                                                       : NULL;
}

static Variable *variable_in(const Tensor *tensor) {
  Object *object = object_in(tensor);
  return object && object->kind == &variable_kind ? (Variable *)object : NULL;
}

// The place of the first input that is the same variable.
static int first_use(const Tensor *const *inputs, int index) {
  int first = 0;
  while (variable_in(inputs[first]) != variable_in(inputs[index])) first++;
  return first;
}

static bool lend_inputs(const Execution *execution, const Tensor *const *inputs, int count,
                        bool may_be_kept, TfHandle **handles) {
  for (int i = 0; i < count; i++) {
    const Object *object = object_in(inputs[i]);
    Variable *variable = variable_in(inputs[i]);
    if (variable) {
      const int first = first_use(inputs, i);
      handles[i] = first < i ? handles[first] : lend_variable(execution, variable);
    } else if (!object || object->kind != &value_kind) {
      handles[i] = lend_tensor(execution, inputs[i], may_be_kept);
    } else if (((const ForeignValue *)object)->owner == execution->self) {
      handles[i] = ((const ForeignValue *)object)->handle;
    } else {
      return FAIL(execution->error, CODE_INVALID_ARGUMENT,
                  "input %d is a %s that libtensorflow made in another beck_scope_open's scope", i,
                  dtype_name(inputs[i]->type));
    }
    if (!handles[i]) return false;
  }
  return true;
}

static bool add_functions(const Execution *execution, Library *library) {
  TfBuilder *self = execution->self;
  if (!library) return true;
  if (library != self->library) {
    library_release(self->library);
    self->library = library_retain(library);
    self->function_count = 0;
  }
  for (const Function *next; (next = library_at(library, self->function_count));
       self->function_count++) {
    const Bytes definition = function_definition(next);
    tf.TFE_ContextAddFunctionDef(self->context, definition.data, definition.size, self->status);
    if (!check(execution)) return false;
  }
  return true;
}

static bool gives(const OpDef *def, const Attr *bound, DTypeSet types) {
  for (const ArgDef *arg = def->outputs; arg < def->outputs + def->output_count; arg++) {
    for (int i = 0; i < arg_length(arg, bound); i++) {
      if (dtype_in(arg->is_ref ? DT_RESOURCE : arg_type(arg, bound, i), types)) return true;
    }
  }
  return false;
}

// Leaves out the defaults that TensorFlow knows. A resource with no name gets one, since TensorFlow
// would give the same resource to every such call.
static bool choose_attrs(const Execution *execution, const OpRequest *request, Attr *bound,
                         Attrs *chosen) {
  const OpDef *def = request->def;
  const bool makes_resource = gives(def, bound, DTYPE_BIT(DT_RESOURCE));
  *chosen = (Attrs){bound, 0};
  for (int i = 0; i < def->attr_count; i++) {
    Attr attr = bound[i];
    if (makes_resource && same_text(attr.name, "shared_name") && attr.kind == ATTR_STRING &&
        !attr.is_list && !attr.string.size) {
      const char *name =
          arena_format(execution->arena, "beck_%" PRIu64, ++execution->self->resource_count);
      if (!name) return out_of_memory(execution->error);
      attr.string = bytes_of(name);
    } else if (def->attrs[i].has_default && attr.kind != ATTR_TYPE && attr.kind != ATTR_INT &&
               !attrs_find(request->attrs, attr.name)) {
      continue;
    }
    bound[chosen->count++] = attr;
  }
  return true;
}

static bool run_bound(const Execution *execution, const OpRequest *request,
                      const Tensor *const *inputs, Attr *bound, OpResults *results) {
  const OpDef *def = request->def;
  const int input_count = request->input_count, count = results->count;
  const bool may_be_kept = op_has(def, OP_STATEFUL) || gives(def, bound, DTYPES_OBJECT);
  TfHandle **handles = ARENA_NEW(execution->arena, TfHandle *, input_count + count);
  if (!handles) return out_of_memory(execution->error);
  TfHandle **outputs = handles + input_count;
  Attrs attrs;
  if (!add_functions(execution, request->library) ||
      !choose_attrs(execution, request, bound, &attrs) ||
      !lend_inputs(execution, inputs, input_count, may_be_kept, handles) ||
      !execute(execution, def->name, attrs, handles, input_count, outputs, count)) {
    return false;
  }
  bool ok = true;
  for (int i = 0; i < count; i++) {
    results->items[i] = (Operand){0};
    if (!ok) tf.TFE_DeleteTensorHandle(outputs[i]);
    ok = ok && take(execution, outputs[i], inputs, input_count, &results->items[i].tensor);
  }
  for (int i = 0; ok && i < input_count; i++) {
    if (variable_in(inputs[i]) && first_use(inputs, i) == i)
      ok = take_variable(execution, handles[i], variable_in(inputs[i]));
  }
  for (int i = 0; !ok && i < count; i++) operand_release(&results->items[i]);
  return ok;
}

// A function can be lent variables, as long as it hands out no handle to them.
static bool runs_natively(const OpDef *def, const Attr *bound, const Tensor *const *inputs,
                          int count) {
  if (op_is_foreign(def)) return false;
  if (op_is_private(bytes_of(def->name)) && !op_has(def, OP_IS_FUNCTION)) return true;
  if (same_text(def->name, "VarHandleOp") || (def->output_count && def->outputs->is_ref))
    return true;
  for (int i = 0; i < count; i++) {
    const Object *object = object_in(inputs[i]);
    if (object && object->kind != &value_kind &&
        (!variable_in(inputs[i]) || !op_calls_functions(def) ||
         gives(def, bound, DTYPE_BIT(DT_RESOURCE)))) {
      return true;
    }
  }
  return false;
}

static bool bind_and_run(const Execution *execution, const OpRequest *request, OpResults *results) {
  const OpDef *def = request->def;
  Error *error = execution->error;
  const Tensor **inputs = ARENA_NEW(execution->arena, const Tensor *, request->input_count);
  Attr *bound = ARENA_NEW(execution->arena, Attr, def->attr_count);
  if (!inputs || !bound) return out_of_memory(error);
  if (!may_go_on(error)) return false;
  for (int i = 0; i < request->input_count; i++) {
    if (!operand_check_at_hand(request->inputs[i], error)) return false;
    inputs[i] = &request->inputs[i]->tensor;
  }
  if (op_bind(def, request->attrs, inputs, request->input_count, bound, execution->arena, error)) {
    Builder *native = execution->self->native;
    if (runs_natively(def, bound, inputs, request->input_count))
      return native->apply(native, request, results, error);
    const int count = args_length(def->outputs, def->output_count, bound);
    if (!check_output_count(def, count, results->count, error)) return false;
    if (run_bound(execution, request, inputs, bound, results)) return true;
  }
  error_add_context(error, "%s", def->name);
  return false;
}

static bool apply(Builder *builder, const OpRequest *request, OpResults *results, Error *error) {
  void *room[256];
  Arena arena = arena_over((void *)room, sizeof room);
  const bool ok = bind_and_run(&(Execution){(TfBuilder *)builder, &arena, error}, request, results);
  arena_free(&arena);
  return ok;
}

static void destroy_builder(Object *object) {
  TfBuilder *self = (TfBuilder *)object;
  if (self->context) tf.TFE_DeleteContext(self->context);
  tf.TF_DeleteStatus(self->status);
  library_release(self->library);
  object_release((Object *)self->native);
  engine_release(self->engine);
  mem_free(self);
}

static const ObjectKind builder_kind = {"eager context", .destroy = destroy_builder};

static bool open_context(TfBuilder *self, int threads, Error *error) {
  Arena arena = {0};
  Bytes config;
  void *options = tf.TFE_NewContextOptions();
  bool ok = engine_config(self->engine, threads, &arena, &config, error);
  if (ok) tf.TFE_ContextOptionsSetConfig(options, config.data, config.size, self->status);
  ok = ok && tf_check(self->status, error);
  if (ok) self->context = tf.TFE_NewContext(options, self->status);
  tf.TFE_DeleteContextOptions(options);
  arena_free(&arena);
  return ok && tf_check(self->status, error);
}

Builder *tf_builder_create(Engine *engine, int threads, Error *error) {
  TfBuilder *self = MEM_NEW(TfBuilder, 1);
  if (!self) return out_of_memory(error), NULL;
  *self = (TfBuilder){.builder.apply = apply,
                      .native = eager_builder_create(threads, error),
                      .engine = engine_retain(engine),
                      .status = tf.TF_NewStatus()};
  object_init(&self->builder.object, &builder_kind);
  if (self->native && open_context(self, threads, error)) return &self->builder;
  destroy_builder(&self->builder.object);
  return NULL;
}
