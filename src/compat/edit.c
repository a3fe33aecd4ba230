// Changing an operation that is already in a graph. As in TensorFlow, a session does not see
// changes to what it has already run.
#include "compat/internal.h"
#include "graph/attr_proto.h"
#include "graph/infer.h"

void TF_UpdateEdge(TF_Graph *graph, TF_Output source, TF_Input input, TF_Status *status) {
  error_clear(status);
  if (!output_check(graph, source, status) || !operation_check(graph, input.node, status)) return;
  mutex_lock(&graph->lock);
  const Value old = TF_OperationInput(input);
  if (old.node && !shapes_compatible(value_shape(old), value_shape(source))) {
    error_set(status, CODE_INVALID_ARGUMENT, "input %d of '%s' has the shape %s, but '%s' has %s",
              input.index, input.node->name, shape_text(value_shape(old)).text, source.node->name,
              shape_text(value_shape(source)).text);
  } else {
    graph_set_input(input.node, input.index, source, status);
  }
  mutex_unlock(&graph->lock);
}

void TF_AddOperationControlInput(TF_Graph *graph, TF_Operation *node, TF_Operation *control) {
  if (!node || !control || node->graph != graph || control->graph != graph) return;
  mutex_lock(&graph->lock);
  NodeList controls = {node->controls, node->control_count, node->control_count};
  bool is_new = true;
  for (int i = 0; i < controls.count; i++) is_new &= controls.items[i] != control;
  if (is_new && ARRAY_PUSH(&graph->arena, &controls, control)) {
    node->controls = controls.items;
    node->control_count = controls.count;
    graph->edit_count++;
  }
  mutex_unlock(&graph->lock);
}

void TF_RemoveAllControlInputs(TF_Graph *graph, TF_Operation *node) {
  mutex_lock(&graph->lock);
  node->control_count = 0;
  graph->edit_count++;
  mutex_unlock(&graph->lock);
}

void TF_SetRequestedDevice(TF_Graph *graph, TF_Operation *node, const char *device) {
  mutex_lock(&graph->lock);
  const char *copy = arena_text(&graph->arena, bytes_of(device));
  if (copy) node->device = copy;
  mutex_unlock(&graph->lock);
}

// Other nodes rely on the number and the types of the outputs.
static bool check_rebinding(const Node *node, Attr *attrs, int count, Arena *arena, Error *error) {
  const OpDef *def = node->def;
  const Tensor **inputs = input_tensors(node_inputs(node), arena);
  Attr *bound = ARENA_NEW(arena, Attr, def->attr_count);
  if (!inputs || !bound) return out_of_memory(error);
  if (!op_bind(def, (Attrs){attrs, count}, inputs, node->input_count, bound, arena, error)) {
    return false;
  }
  for (const ArgDef *arg = def->outputs; arg < def->outputs + def->output_count; arg++) {
    bool is_same = arg_length(arg, bound) == arg_length(arg, node->attrs.items);
    for (int i = 0; is_same && i < arg_length(arg, bound); i++) {
      is_same = arg_type(arg, bound, i) == arg_type(arg, node->attrs.items, i);
    }
    if (!is_same) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "the output '%s' would change its types",
                  arg->name);
    }
  }
  if (def->attr_count > 0) memcpy(attrs, bound, (size_t)def->attr_count * sizeof *attrs);
  return true;
}

static bool set_attr(Node *node, Attr attr, Arena *temporary, Error *error) {
  Arena *arena = &node->graph->arena;
  const Attrs old = node->attrs;
  const Attr *earlier = attrs_find(old, attr.name);
  const int place = earlier ? (int)(earlier - old.items) : old.count, count = old.count + !earlier;
  Attr *attrs = ARENA_NEW(arena, Attr, count);
  attr.name = arena_text(arena, bytes_of(attr.name));
  if (!attrs || !attr.name || !attr_own_value(&attr, arena)) return out_of_memory(error);
  for (int i = 0; i < count; i++) attrs[i] = i == place ? attr : old.items[i];
  const bool is_declared = node->def && place < node->def->attr_count;
  if (is_declared && !check_rebinding(node, attrs, count, temporary, error)) return false;
  node->attrs = (Attrs){attrs, count};
  if (!is_declared || node_infer(node, error)) return true;
  node->attrs = old;
  Error ignored;
  node_infer(node, &ignored);
  return false;
}

void TF_SetAttr(TF_Graph *graph, TF_Operation *node, const char *name, TF_Buffer *attr_value,
                TF_Status *status) {
  REQUIRE_ARGUMENTS(status, name && buffer_is_whole(attr_value), );
  Arena arena = {0};
  Attr attr = {.name = name};
  if (operation_check(graph, node, status) &&
      attr_unpack(&attr, buffer_bytes(attr_value), &arena, status)) {
    mutex_lock(&graph->lock);
    if (!set_attr(node, attr, &arena, status))
      error_add_context(status, "%s '%s'", node->type, node->name);
    mutex_unlock(&graph->lock);
  }
  arena_free(&arena);
}

static bool clear_attr(Node *node, const char *name, Arena *temporary, Error *error) {
  const Attrs old = node->attrs;
  const Attr *cleared = attrs_find(old, name);
  if (!cleared) return true;
  const int place = (int)(cleared - old.items);
  if (node->def && place < node->def->attr_count) {
    const AttrDef *def = &node->def->attrs[place];
    return def->has_default ? set_attr(node, def->default_value, temporary, error)
                            : FAIL(error, CODE_INVALID_ARGUMENT, "%s needs its attribute '%s'",
                                   node->type, name);
  }
  Attr *attrs = ARENA_COPY(&node->graph->arena, old.items, old.count);
  if (!attrs) return out_of_memory(error);
  attrs[place] = attrs[old.count - 1];
  node->attrs = (Attrs){attrs, old.count - 1};
  return true;
}

void TF_ClearAttr(TF_Graph *graph, TF_Operation *node, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, name, );
  if (!operation_check(graph, node, status)) return;
  Arena arena = {0};
  mutex_lock(&graph->lock);
  clear_attr(node, name, &arena, status);
  mutex_unlock(&graph->lock);
  arena_free(&arena);
}

static bool set_held(Value value, const Pb__HandleData *proto, Error *error) {
  if (!proto->is_set || proto->n_shape_and_type == 0) return true;
  Held held = {.type = dtype_from_proto(proto->shape_and_type[0]->dtype), .length = UNKNOWN};
  if (!shape_from_proto(&held.shape, proto->shape_and_type[0]->shape, error)) return false;
  Graph *graph = value.node->graph;
  mutex_lock(&graph->lock);
  const Held *kept = ARENA_COPY(&graph->arena, &held, 1);
  if (kept && held.type != DT_INVALID) value_facts(value)->held = kept;
  mutex_unlock(&graph->lock);
  return kept || out_of_memory(error);
}

void TF_SetHandleShapeAndType(TF_Graph *graph, TF_Output output, const void *proto, size_t length,
                              TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(proto, length), );
  if (!output_check(graph, output, status)) return;
  Arena arena = {0};
  const Pb__HandleData *data =
      message_unpack(&pb__handle_data__descriptor, (Bytes){proto, length}, &arena, status);
  if (data && dtype_in(value_type(output), DTYPES_OBJECT)) set_held(output, data, status);
  arena_free(&arena);
}
