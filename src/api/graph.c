// Graphs, and the scopes that record into them.
#include "api/graph.h"

#include <beck/tensor.h>

#include "api/engine.h"
#include "graph/names.h"

Node *pin_node(Call *call, beck_node node) {
  const Slot *slot = pin(call, node.id, KIND_NODE);
  return slot ? slot->operand.value.node : NULL;
}

Value pin_value(Call *call, beck_tensor tensor) {
  const Operand *operand = pin_operand(call, tensor);
  return operand && CHECK(call, operand->value.node, "the tensor has elements, and is no graph's")
             ? operand->value
             : (Value){0};
}

Node *find_node(Call *call, const Canvas *canvas, const char *name) {
  if (!check_given(call, name, "the name")) return NULL;
  canvas_lock(canvas);
  Node *node = graph_find(canvas->graph, bytes_of(name));
  canvas_unlock(canvas);
  if (!node) error_set(call->error, CODE_NOT_FOUND, "the graph has no node named '%s'", name);
  return node;
}

Value find_value(Call *call, const Canvas *canvas, const char *name) {
  Value value = {0};
  if (!check_given(call, name, "the name")) return value;
  canvas_lock(canvas);
  graph_find_value(canvas->graph, name, &value, call->error);
  canvas_unlock(canvas);
  return value;
}

beck_graph beck_graph_create(beck_scope scope) {
  CALL(scope);
  Canvas *canvas =
      call_ok(call) ? canvas_create(engine_kind(call_engine(call))->find_op, 0, call->error) : NULL;
  return (beck_graph){canvas ? give_object(call, KIND_GRAPH, &canvas->object, NULL) : 0};
}

static beck_scope give_recorder(Call *call, const Recording *settings) {
  return give_scope(call, call_ok(call) ? recorder_create(settings, call->error) : NULL);
}

beck_scope beck_graph_scope(beck_scope scope, beck_graph graph) {
  CALL(scope);
  const Recording settings = recording_on(pin_graph(call, graph));
  return give_recorder(call, &settings);
}

// False in an eager scope, and when the call has failed.
static bool copy_settings(const Call *call, Recording *settings) {
  const Recording *present = call_recording(call);
  if (present) *settings = *present;
  return present != NULL;
}

beck_scope beck_name_scope(beck_scope scope, const char *name) {
  CALL(scope);
  Recording settings;
  if (!check_given(call, name, "the name") || !copy_settings(call, &settings))
    return give_scope(call, NULL);
  const char *path = check_memory(call, arena_format(&call->arena, "%s%s", settings.prefix, name));
  const char *claimed = path && name_check(name, call->error)
                            ? canvas_claim_scope(settings.canvas, path, call->error)
                            : NULL;
  if (claimed) settings.prefix = check_memory(call, arena_format(&call->arena, "%s/", claimed));
  settings.name = "";
  return give_recorder(call, &settings);
}

beck_scope beck_named(beck_scope scope, const char *name) {
  CALL(scope);
  Recording settings;
  if (!check_given(call, name, "the name") || !copy_settings(call, &settings))
    return give_scope(call, NULL);
  name_check(name, call->error);
  settings.name = name;
  return give_recorder(call, &settings);
}

beck_scope beck_on_device(beck_scope scope, const char *device) {
  CALL(scope);
  Recording settings;
  if (!check_given(call, device, "the device") || !copy_settings(call, &settings))
    return give_scope(call, NULL);
  settings.device = device;
  return give_recorder(call, &settings);
}

beck_scope beck_after(beck_scope scope, const beck_node *nodes, int count) {
  CALL(scope);
  Recording settings;
  if (!check_array(call, nodes, count, "nodes") || !copy_settings(call, &settings))
    return give_scope(call, NULL);
  Node **controls = CALL_NEW(call, Node *, (int64_t)settings.control_count + count);
  for (int i = 0; controls && i < settings.control_count; i++) controls[i] = settings.controls[i];
  for (int i = 0; controls && i < count; i++) {
    Node *node = pin_node(call, nodes[i]);
    if (node && canvas_check_owns(settings.canvas, node, call->error))
      controls[settings.control_count++] = node;
  }
  settings.controls = controls;
  return give_recorder(call, &settings);
}

static beck_tensor add_source(beck_scope scope, const char *op, beck_type type, beck_attr attr) {
  beck_tensor output;
  beck_close(
      beck_apply(scope, op, NULL, 0, BECK_ATTRS(beck_type_attr("dtype", type), attr), &output, 1));
  return output;
}

beck_tensor beck_input(beck_scope scope, const char *name, beck_type type, beck_shape shape) {
  CALL(scope);
  const Recording *settings = call_recording(call);
  CHECK(call, settings && !settings->canvas->depth, "an input needs a scope from beck_graph_scope");
  const beck_scope named = beck_named(scope, name);
  const beck_tensor input = add_source(named, "Placeholder", type, beck_shape_attr("shape", shape));
  beck_move(scope, input);
  beck_scope_close(named);
  return input;
}

beck_tensor beck_constant(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  return call_recording(call) ? add_source(scope, "Const", beck_tensor_type(scope, tensor),
                                           beck_tensor_attr("value", tensor))
                              : beck_tensor_share(scope, tensor);
}

void beck_graph_finalize(beck_scope scope, beck_graph graph) {
  CALL(scope);
  Canvas *canvas = pin_graph(call, graph);
  if (canvas) canvas->is_final = true;
}

bool beck_graph_is_final(beck_scope scope, beck_graph graph) {
  CALL(scope);
  const Canvas *canvas = pin_graph(call, graph);
  return canvas && canvas->is_final;
}

void beck_graph_prevent_feeding(beck_scope scope, beck_graph graph, beck_tensor tensor) {
  CALL(scope);
  Canvas *canvas = pin_graph(call, graph);
  const Value value = pin_value(call, tensor);
  if (value.node) canvas_bar(canvas, ACCESS_FEED, value, call->error);
}

void beck_graph_prevent_fetching(beck_scope scope, beck_graph graph, beck_node node) {
  CALL(scope);
  Canvas *canvas = pin_graph(call, graph);
  const Value value = node_output(pin_node(call, node), 0);
  if (value.node) canvas_bar(canvas, ACCESS_FETCH, value, call->error);
}

int beck_graph_node_count(beck_scope scope, beck_graph graph) {
  CALL(scope);
  const Canvas *canvas = pin_graph(call, graph);
  if (!canvas) return 0;
  canvas_lock(canvas);
  const int count = canvas->graph->nodes.count;
  canvas_unlock(canvas);
  return count;
}

beck_node beck_graph_node_at(beck_scope scope, beck_graph graph, int index) {
  CALL(scope);
  const Canvas *canvas = pin_graph(call, graph);
  if (!canvas) return (beck_node){0};
  canvas_lock(canvas);
  const NodeList *nodes = &canvas->graph->nodes;
  Node *node = check_index(call, index, nodes->count, "node") ? nodes->items[index] : NULL;
  canvas_unlock(canvas);
  return give_node(call, node);
}

bool beck_graph_has_node(beck_scope scope, beck_graph graph, const char *name) {
  CALL(scope);
  const Canvas *canvas = pin_graph(call, graph);
  if (!check_given(call, name, "the name")) return false;
  const bool is_found = find_node(call, canvas, name) != NULL;
  error_clear(call->error);
  return is_found;
}

beck_node beck_graph_node(beck_scope scope, beck_graph graph, const char *name) {
  CALL(scope);
  return give_node(call, find_node(call, pin_graph(call, graph), name));
}

beck_tensor beck_graph_tensor(beck_scope scope, beck_graph graph, const char *name) {
  CALL(scope);
  return give_value(call, find_value(call, pin_graph(call, graph), name));
}
