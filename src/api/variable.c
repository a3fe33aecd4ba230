// Variables.
#include "ops/variable.h"

#include <beck/model.h>
#include <beck/variable.h>

#include "api/graph.h"
#include "api/model.h"
#include "graph/collections.h"
#include "graph/names.h"
#include "ops/registry.h"

static const beck_variable no_variable;

beck_variable give_variable(Call *call, Operand *handle, DType type) {
  Slot *slot = new_slot(call, KIND_VARIABLE);
  if (!slot) {
    operand_release(handle);
    return no_variable;
  }
  slot->operand = *handle;
  slot->variable_type = type;
  return (beck_variable){give_slot(call, slot)};
}

// Takes over the reference to `variable`, which is NULL if the call has failed.
static beck_variable give_eager_variable(Call *call, Variable *variable) {
  Operand handle = {0};
  if (!variable || !tensor_create(&handle.tensor, DT_RESOURCE, &(Shape){0}, call->error)) {
    object_release((Object *)variable);
    return no_variable;
  }
  *(Object **)handle.tensor.data = &variable->object;
  mutex_lock(&variable->lock);
  const DType type = variable->value.type;
  mutex_unlock(&variable->lock);
  return give_variable(call, &handle, type);
}

static beck_variable create_eagerly(Call *call, const char *name, const Operand *initial) {
  if (!operand_check_at_hand(initial, call->error)) return no_variable;
  Variable *variable = check_memory(call, variable_create(name, initial->tensor.type));
  if (variable) variable_assign(variable, &initial->tensor, call->error);
  return give_eager_variable(call, variable);
}

beck_variable beck_model_variable(beck_scope scope, beck_model model, const char *name) {
  CALL(scope);
  const Model *loaded = pin_model(call, model);
  if (!check_given(call, name, "the name")) return no_variable;
  Object *variable = (Object *)model_find_variable(loaded, name, call->error);
  return give_eager_variable(call, (Variable *)object_retain(variable));
}

// Sessions tell variables apart by their shared names, so that must be the node's own.
static Node *add_variable(const Recording *settings, const Operand *initial, Arena *arena,
                          Error *error) {
  Graph *graph = settings->canvas->graph;
  const Tensor *tensor = operand_tensor(initial);
  const char *name = recording_next_name(settings, "", arena, error);
  if (!name) return NULL;
  const Attr type = type_attr("dtype", tensor->type);
  const NodeSpec handle_spec = {
      .type = "VarHandleOp",
      .name = name,
      .device = settings->device,
      .attrs = ATTRS(type, shape_attr("shape", &tensor->shape), string_attr("shared_name", name))};
  Value inputs[] = {{graph_add(graph, &handle_spec, error), 0}, {0}};
  Recording inside = recording_on(settings->canvas);
  inside.prefix = arena_format(arena, "%s/", name);
  if (!inside.prefix) out_of_memory(error);
  if (!inputs[0].node || !inside.prefix ||
      !canvas_value(settings->canvas, initial, inside.prefix, &inputs[1], error)) {
    return NULL;
  }
  const NodeSpec assign_spec = {.type = "AssignVariableOp",
                                .name = recording_next_name(&inside, "Assign", arena, error),
                                .device = settings->device,
                                .inputs = {inputs, 2}};
  Node *initializer = assign_spec.name ? graph_add(graph, &assign_spec, error) : NULL;
  // TensorFlow looks for this node when it imports a MetaGraph.
  const NodeSpec read_spec = {
      .type = "ReadVariableOp",
      .name =
          initializer ? recording_next_name(&inside, "Read/ReadVariableOp", arena, error) : NULL,
      .device = settings->device,
      .inputs = {inputs, 1},
      .attrs = {&type, 1}};
  return read_spec.name && graph_add(graph, &read_spec, error) ? initializer : NULL;
}

Value add_graph_variable(Recording settings, const char *name, const Operand *initial,
                         bool is_trainable, Arena *arena, Error *error) {
  Canvas *canvas = settings.canvas;
  settings.name = name;
  if (!name_check(name, error) || !canvas_lock_to_add(canvas, error)) return (Value){0};
  const int node_count = canvas->graph->nodes.count;
  Node *initializer = add_variable(&settings, initial, arena, error);
  if (!initializer) graph_truncate(canvas->graph, node_count);
  const Member member = {MEMBER_VARIABLE, initializer ? initializer->inputs[0] : (Value){0},
                         initializer};
  const bool ok =
      initializer && collection_add(canvas->graph, BECK_VARIABLES, member, error) &&
      (!is_trainable || collection_add(canvas->graph, BECK_TRAINABLE_VARIABLES, member, error));
  canvas_unlock(canvas);
  return ok ? member.value : (Value){0};
}

static beck_variable create_in_graph(Call *call, Recording settings, const char *name,
                                     const Operand *initial) {
  if (!CHECK(call, !settings.canvas->depth, "'%s' must be made outside the function that uses it",
             name)) {
    return no_variable;
  }
  const DType type = operand_tensor(initial)->type;
  const Value added =
      add_graph_variable(settings, name, initial, dtype_in(type, DTYPES_FLOAT | DTYPES_COMPLEX),
                         &call->arena, call->error);
  if (!added.node) return no_variable;
  Operand handle = operand_of_value(added);
  return give_variable(call, &handle, type);
}

beck_variable beck_variable_create(beck_scope scope, const char *name, beck_tensor initial) {
  CALL(scope);
  const Operand *value = pin_operand(call, initial);
  if (!value || !check_given(call, name, "the name")) return no_variable;
  const Recording *settings = call_recording(call);
  return settings ? create_in_graph(call, *settings, name, value)
                  : create_eagerly(call, name, value);
}

// An imported graph may have TF1's reference variables, whose ops differ.
static bool is_reference(const Slot *variable) {
  return operand_tensor(&variable->operand)->type != DT_RESOURCE;
}

beck_tensor beck_variable_read(beck_scope scope, beck_variable variable) {
  CALL(scope);
  const Slot *slot = pin(call, variable.id, KIND_VARIABLE);
  Builder *builder = call_builder(call);
  if (!slot || !builder) return (beck_tensor){0};
  const Attr type = type_attr("dtype", slot->variable_type);
  const OpRequest request = {op_find(bytes_of(is_reference(slot) ? "Identity" : "ReadVariableOp")),
                             {&type, !is_reference(slot)},
                             &(const Operand *){&slot->operand},
                             .input_count = 1};
  Operand value;
  if (!builder_apply(builder, &request, &(OpResults){.items = &value, .count = 1}, call->error)) {
    return (beck_tensor){0};
  }
  return (beck_tensor){give_operand(call, KIND_TENSOR, &value)};
}

static beck_node update(beck_scope scope, beck_variable variable, beck_tensor value,
                        const char *resource_op, const char *reference_op) {
  CALL(scope);
  const Slot *slot = pin(call, variable.id, KIND_VARIABLE);
  const Operand *operand = pin_operand(call, value);
  Builder *builder = call_builder(call);
  if (!slot || !builder) return (beck_node){0};
  const Attr attrs[] = {type_attr(is_reference(slot) ? "T" : "dtype", slot->variable_type),
                        bool_attr("validate_shape", true)};
  const OpRequest request = {op_find(bytes_of(is_reference(slot) ? reference_op : resource_op)),
                             {attrs, same_text(reference_op, "Assign") ? 2 : 1},
                             (const Operand *[]){&slot->operand, operand},
                             .input_count = 2};
  OpResults results = {0};
  builder_apply(builder, &request, &results, call->error);
  return give_node(call, results.node);
}

beck_node beck_variable_assign(beck_scope scope, beck_variable variable, beck_tensor value) {
  return update(scope, variable, value, "AssignVariableOp", "Assign");
}

beck_node beck_variable_add(beck_scope scope, beck_variable variable, beck_tensor value) {
  return update(scope, variable, value, "AssignAddVariableOp", "AssignAdd");
}

beck_node beck_variable_sub(beck_scope scope, beck_variable variable, beck_tensor value) {
  return update(scope, variable, value, "AssignSubVariableOp", "AssignSub");
}

beck_tensor beck_variable_resource(beck_scope scope, beck_variable variable) {
  CALL(scope);
  const Slot *slot = pin(call, variable.id, KIND_VARIABLE);
  return slot ? give_share(call, &slot->operand) : (beck_tensor){0};
}
