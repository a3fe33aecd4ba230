// Handles and references, as inputs and outputs.
#include "ops/state/handle.h"

#include "graph/resources.h"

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

typedef struct {
  const char *container, *name;
} SharedName;

bool infer_shared_object(OpCall *call) {
  *NEW_PARAMS(call, SharedName) = (SharedName){op_attr(call, "container")->string.data,
                                               op_attr(call, "shared_name")->string.data};
  return infer_scalars(call);
}

bool output_shared_object(OpCall *call, const ObjectKind *kind,
                          Object *(*make)(const void *unused)) {
  const SharedName *shared = call->params;
  const char *name = *shared->name ? shared->name : call->name;
  if (!*name || same_text(name, ANONYMOUS_VARIABLE_NAME)) {
    Object *own = make(NULL);
    return own ? output_object(call, 0, own) : out_of_memory(call->error);
  }
  Object *object =
      resources_get(call->host->resources, kind, shared->container, name, make, NULL, call->error);
  return object && output_object(call, 0, object_retain(object));
}

Object *object_input(OpCall *call, int index, const ObjectKind *kind) {
  const Tensor *handle = call->inputs[index];
  Object *object = tensor_count(handle) == 1 ? *(Object *const *)handle->data : NULL;
  if (object && object->kind == kind) return object;
  error_set(call->error, CODE_INVALID_ARGUMENT, "input %d must be the handle of one %s", index,
            kind->name);
  return NULL;
}
