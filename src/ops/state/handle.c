// Handles and references, as inputs and outputs.
#include "ops/state/handle.h"

Shape variable_input_shape(const OpCall *call) {
  if (call->inputs[0]->type != DT_RESOURCE) return *input_shape(call, 0);
  const Held *held = input_held(call, 0);
  return held ? held->shape : shape_unknown(UNKNOWN);
}

void output_variable(OpCall *call, DType type, const Shape *shape) {
  if (call->outputs[0].type != DT_RESOURCE) {
    call->outputs[0].shape = *shape;
    return;
  }
  call->outputs[0].shape.rank = 0;
  output_hold(call, 0, &(Held){.type = type, .shape = *shape, .length = UNKNOWN});
}

Variable *variable_input_at(OpCall *call, int index, DType type) {
  Variable *variable = variable_of(call->inputs[index], call->error);
  if (!variable || variable->value.type == type) return variable;
  error_set(call->error, CODE_INVALID_ARGUMENT, "variable '%s' holds %s, not %s", variable->name,
            dtype_name(variable->value.type), dtype_name(type));
  return NULL;
}

bool update_variable(OpCall *call, DType type, bool (*update)(OpCall *, const Tensor *)) {
  Variable *variable = variable_input(call, type);
  const Tensor *value = variable ? variable_begin_update(variable, call->error) : NULL;
  if (!value) return false;
  const bool ok = update(call, value);
  variable_end_update(variable);
  return ok;
}

bool pass_variable_on(OpCall *call) {
  return !call->output_count ||
         tensor_keep(&call->outputs[0], call->inputs[0], op_pool(call), call->error);
}

bool output_new_variable(OpCall *call, const Tensor *value) {
  Variable *variable = variable_create("(temporary)", value->type);
  if (!variable) return out_of_memory(call->error);
  return output_object(call, 0, &variable->object) && variable_assign(variable, value, call->error);
}

bool output_object(OpCall *call, int index, Object *object) {
  if (!output_allocate(call, index, &(Shape){0})) {
    object_release(object);
    return false;
  }
  *(Object **)call->outputs[index].data = object;
  return true;
}

SharedName shared_name_of(const OpCall *call) {
  const Attr *name = op_attr(call, "shared_name");
  return name ? (SharedName){op_attr(call, "container")->string, name->string}
              : (SharedName){.name = bytes_of(ANONYMOUS_VARIABLE_NAME)};
}

bool output_named_object(OpCall *call, SharedName shared, const ObjectKind *kind,
                         ResourceMaker make, const void *context) {
  if (!shared.name.size && call->name) shared.name = bytes_of(call->name);
  if (!shared.name.size || bytes_equal(shared.name, bytes_of(ANONYMOUS_VARIABLE_NAME))) {
    Object *own = make(context);
    return own ? output_object(call, 0, own) : out_of_memory(call->error);
  }
  // No NUL need follow the attributes of an eager op.
  int64_t buffer[32];
  Arena arena = arena_over(buffer, sizeof buffer);
  const char *container = arena_text(&arena, shared.container),
             *name = arena_text(&arena, shared.name);
  Object *object = container && name ? resources_get(call->host->resources, kind, container, name,
                                                     make, context, call->error)
                                     : (out_of_memory(call->error), NULL);
  arena_free(&arena);
  return object && output_object(call, 0, object_retain(object));
}

bool infer_shared_object(OpCall *call) {
  *NEW_PARAMS(call, SharedName) = shared_name_of(call);
  return infer_scalars(call);
}

bool output_shared_object(OpCall *call, const LockedKind *kind) {
  return output_named_object(call, *(const SharedName *)call->params, &kind->kind,
                             locked_object_create, kind);
}

Object *object_input(OpCall *call, int index, const ObjectKind *kind) {
  const Tensor *handle = call->inputs[index];
  Object *object = tensor_count(handle) == 1 ? *(Object *const *)handle->data : NULL;
  if (object && object->kind == kind) return object;
  error_set(call->error, CODE_INVALID_ARGUMENT, "input %d must be the handle of one %s", index,
            kind->name);
  return NULL;
}
