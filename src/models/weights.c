// Lists a model's weights, and finds its variables by name.
#include "models/weights.h"

#include "ops/variable.h"

const char *variable_name(const Node *node) {
  const Bytes shared_name = node_attr(node, "shared_name")->string;
  return shared_name.size ? shared_name.data : node->name;
}

static bool describe_variable(const Model *model, const Node *node, WeightInfo *weight,
                              Error *error) {
  *weight = (WeightInfo){variable_name(node), node_attr(node, "dtype")->type,
                         *node_attr(node, "shape")->shape};
  Variable *variable = session_variable(model_session(model), node, error);
  Error ignored;
  Tensor value;
  if (variable && variable_read(variable, &value, NULL, &ignored)) {
    weight->shape = value.shape;
    tensor_release(&value);
  }
  return variable;
}

bool find_used_nodes(const Model *model, Arena *arena, NodeList *used, Error *error) {
  ValueList results = {0};
  for (int i = 0; i < model_signature_count(model); i++) {
    const Ports outputs = model_signature_at(model, i)->outputs;
    for (int j = 0; j < outputs.count; j++) {
      Error ignored;
      Value value;
      if (graph_find_value(model_graph(model), outputs.items[j].tensor_name, &value, &ignored) &&
          !ARRAY_PUSH(arena, &results, value)) {
        return out_of_memory(error);
      }
    }
  }
  const Endpoints endpoints = {.fetches = {results.items, results.count}};
  return graph_reach(model_graph(model), &endpoints, arena, used, error);
}

bool model_list_weights(const Model *model, Arena *arena, const WeightInfo **weights, int *count,
                        Error *error) {
  Graph *graph = model_graph(model);
  Array(WeightInfo) list = {0};
  NodeList used;
  mutex_lock(&graph->lock);
  bool ok = find_used_nodes(model, arena, &used, error);
  for (int i = 0; ok && i < used.count; i++) {
    const Node *node = used.items[i];
    const bool is_float_constant = node_is(node, "Const") && tensor_count(node->outputs) > 1 &&
                                   dtype_in(node->outputs->type, DTYPES_FLOAT);
    if (!is_float_constant && !is_variable_node(node)) continue;
    WeightInfo weight = {node->name, node->outputs->type, node->outputs->shape};
    ok = (is_float_constant || describe_variable(model, node, &weight, error)) &&
         (ARRAY_PUSH(arena, &list, weight) || out_of_memory(error));
  }
  mutex_unlock(&graph->lock);
  *weights = list.items;
  *count = list.count;
  return ok;
}

static const Node *find_variable_node(const Graph *graph, const char *name, Error *error) {
  for (int id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    if (is_variable_node(node) && same_text(variable_name(node), name)) return node;
  }
  const Node *named = graph_find(graph, bytes_of(name));
  if (named && is_variable_node(named)) return named;
  error_set(error, CODE_NOT_FOUND, "the model has no variable '%s'", name);
  const char *separator = "; it has";
  for (int id = 0; id < graph->nodes.count; id++) {
    if (!is_variable_node(graph->nodes.items[id])) continue;
    error_append(error, "%s '%s'", separator, variable_name(graph->nodes.items[id]));
    separator = ",";
  }
  return NULL;
}

Variable *model_find_variable(const Model *model, const char *name, Error *error) {
  Graph *graph = model_graph(model);
  mutex_lock(&graph->lock);
  const Node *node = find_variable_node(graph, name, error);
  mutex_unlock(&graph->lock);
  return node ? session_variable(model_session(model), node, error) : NULL;
}
