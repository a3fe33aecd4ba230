// Graphs and their nodes.
#include "graph/graph.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "graph/collections.h"
#include "graph/execute.h"
#include "graph/function.h"
#include "graph/infer.h"

Graph *graph_create(OpFinder find_op, Error *error) {
  Graph *graph = MEM_NEW(Graph, 1);
  if (!graph) {
    out_of_memory(error);
    return NULL;
  }
  atomic_init(&graph->references, 1);
  mutex_init(&graph->lock);
  graph->find_op = find_op;
  graph->producer = GRAPH_DEF_VERSION;
  return graph;
}

Graph *graph_retain(Graph *graph) {
  ref_add(&graph->references);
  return graph;
}

void graph_release(Graph *graph) {
  if (!graph || !ref_drop(&graph->references)) return;
  arena_free(&graph->arena);
  library_release(graph->library);
  mutex_destroy(&graph->lock);
  mem_free(graph);
}

static void release_graph(void *graph) { graph_release(graph); }

bool graph_give_to(Graph *graph, Arena *arena) { return arena_defer(arena, release_graph, graph); }

static bool set_inputs(Node *node, Values inputs, Error *error) {
  node->input_count = inputs.count;
  node->inputs = ARENA_COPY(&node->graph->arena, inputs.items, inputs.count);
  return node->inputs || out_of_memory(error);
}

// A user's graph shows a reference as a value of the variable's own type.
static bool make_outputs(Node *node, int count, Error *error) {
  Arena *arena = &node->graph->arena;
  node->output_count = count;
  node->outputs = ARENA_NEW(arena, Tensor, count);
  node->facts = ARENA_NEW(arena, ValueFacts, count);
  if (!node->outputs || !node->facts) return out_of_memory(error);
  if (!node->def) return true;
  op_type_outputs(node->def, node->attrs.items, node->outputs);
  int position = 0;
  for (int a = 0; a < node->def->output_count && !node->graph->is_engine_graph; a++) {
    const ArgDef *arg = &node->def->outputs[a];
    for (int i = 0; i < arg_length(arg, node->attrs.items); i++, position++) {
      node->facts[position].is_ref = arg->is_ref;
      node->outputs[position].type = arg_type(arg, node->attrs.items, i);
    }
  }
  return true;
}

static bool infer_or_defer(Node *node, bool defers_errors, Error *error) {
  Error problem;  // Keeps what is deferred out of the caller's error.
  if (node_infer(node, &problem)) return true;
  if (defers_errors && problem.code != CODE_RESOURCE_EXHAUSTED && !node_is(node, "Const")) {
    return true;
  }
  return FAIL(error, problem.code, "%s", problem.message);
}

static bool append(Node *node, Error *error) {
  Graph *graph = node->graph;
  node->id = graph->nodes.count;
  if (!ARRAY_PUSH(&graph->arena, &graph->nodes, node)) return out_of_memory(error);
  if (graph->is_engine_graph) return true;
  if (map_put(&graph->nodes_by_name, &graph->arena, bytes_of(node->name), node)) return true;
  graph->nodes.count--;
  return out_of_memory(error);
}

static bool check_input(const Graph *graph, Value input, int index, Error *error) {
  const Node *source = input.node;
  if (source->graph != graph) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "input %d, '%s', belongs to another graph", index,
                source->name);
  }
  return (input.index >= 0 && input.index < source->output_count) ||
         FAIL(error, CODE_OUT_OF_RANGE, "input %d is output %d of '%s', which has %d outputs",
              index, input.index, source->name, source->output_count);
}

static bool check_spec(const Graph *graph, const NodeSpec *spec, Error *error) {
  if (graph_find(graph, bytes_of(spec->name))) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the graph already has a node of this name");
  }
  for (int i = 0; i < spec->inputs.count; i++) {
    const Value input = spec->inputs.items[i];
    if (input.node && !check_input(graph, input, i, error)) return false;
  }
  for (int i = 0; i < spec->control_count; i++) {
    if (spec->controls[i]->graph != graph) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "the control input '%s' belongs to another graph",
                  spec->controls[i]->name);
    }
  }
  return true;
}

static bool find_definition(Node *node, const NodeSpec *spec, Error *error) {
  const Graph *graph = node->graph;
  node->def = spec->def ? spec->def : library_find_op(graph->library, graph->find_op, spec->type);
  if (spec->is_unsupported) node->def = NULL;
  if (!node->def && spec->unknown_op_outputs <= 0) {
    return FAIL(error, CODE_NOT_FOUND, "Beck has no op of this type");
  }
  node->type = node->def ? node->def->name : arena_text(&node->graph->arena, bytes_of(spec->type));
  return node->type || out_of_memory(error);
}

static bool bind_attrs(Node *node, Attrs given, Error *error) {
  Arena *arena = &node->graph->arena;
  const int declared = node->def ? node->def->attr_count : 0;
  Attr buffer[32];
  Arena temporary = arena_over(buffer, sizeof buffer);
  Attr *attrs = ARENA_NEW(&temporary, Attr, declared + given.count);
  const Tensor **inputs = input_tensors(node_inputs(node), &temporary);
  bool ok = (attrs && inputs) || out_of_memory(error);
  ok = ok && (!node->def ||
              op_bind(node->def, given, inputs, node->input_count, attrs, &temporary, error));
  int count = declared;
  for (int i = 0; ok && i < given.count; i++) {
    if (attrs_find((Attrs){attrs, declared}, given.items[i].name)) continue;
    attrs[count] = given.items[i];
    attrs[count].name = arena_text(arena, bytes_of(given.items[i].name));
    ok = attrs[count++].name || out_of_memory(error);
  }
  for (int i = 0; ok && i < count; i++) {
    ok = attr_own_value(&attrs[i], arena) || out_of_memory(error);
  }
  if (ok) node->attrs = (Attrs){ARENA_COPY(arena, attrs, count), count};
  arena_free(&temporary);
  return ok && (node->attrs.items || out_of_memory(error));
}

static bool check_references(const Node *node, Error *error) {
  if (!node->def || node->graph->is_engine_graph) return true;
  const Value *input = node->inputs;
  for (const ArgDef *arg = node->def->inputs; arg < node->def->inputs + node->def->input_count;
       arg++) {
    for (int i = arg_length(arg, node->attrs.items); i > 0; i--, input++) {
      if (arg->is_ref && input->node && input->node->def && !value_facts(*input)->is_ref) {
        return FAIL(error, CODE_INVALID_ARGUMENT, "the input '%s' must be a variable, not '%s'",
                    arg->name, input->node->name);
      }
    }
  }
  return true;
}

static bool fill_node(Node *node, const NodeSpec *spec, Error *error) {
  Arena *arena = &node->graph->arena;
  node->name = arena_text(arena, bytes_of(spec->name));
  node->device = spec->device && *spec->device ? arena_text(arena, bytes_of(spec->device)) : "";
  node->control_count = spec->control_count;
  node->controls = ARENA_COPY(arena, spec->controls, spec->control_count);
  if (!node->name || !node->device || !node->controls) return out_of_memory(error);
  if (!find_definition(node, spec, error) || !set_inputs(node, spec->inputs, error) ||
      !bind_attrs(node, spec->attrs, error) || !check_references(node, error)) {
    return false;
  }
  const OpDef *def = node->def;
  const int output_count = def ? args_length(def->outputs, def->output_count, node->attrs.items)
                               : spec->unknown_op_outputs;
  return make_outputs(node, output_count, error) &&
         infer_or_defer(node, spec->defers_shape_errors, error);
}

static Node *new_node(Graph *graph, Error *error) {
  Node *node = ARENA_NEW(&graph->arena, Node, 1);
  if (node) node->graph = graph;
  if (!node) out_of_memory(error);
  return node;
}

Node *graph_add(Graph *graph, const NodeSpec *spec, Error *error) {
  Node *node = check_spec(graph, spec, error) ? new_node(graph, error) : NULL;
  if (node && fill_node(node, spec, error) && append(node, error)) return node;
  error_add_context(error, "%s '%s'", spec->def ? spec->def->name : spec->type, spec->name);
  return NULL;
}

Node *graph_add_like(Graph *graph, const Node *original, Values inputs, Error *error) {
  Node *node = new_node(graph, error);
  if (!node) return NULL;
  node->def = original->def;
  node->type = original->type;
  node->name = original->name;
  node->device = original->device;
  node->attrs = original->attrs;
  const bool ok = set_inputs(node, inputs, error) &&
                  make_outputs(node, original->output_count, error) &&
                  infer_or_defer(node, true, error) && append(node, error);
  return ok ? node : NULL;
}

Node *graph_add_parameter(Graph *graph, const char *name, DType type, const Shape *shape,
                          const Held *held, Error *error) {
  const NodeSpec spec = {
      .type = "_Arg",
      .name = name,
      .attrs = ATTRS(type_attr("T", type), int_attr("index", graph->parameters.count))};
  Node *node = graph_add(graph, &spec, error);
  if (!node) return NULL;
  node->outputs[0].shape = shape ? *shape : shape_unknown(UNKNOWN);
  node->facts[0].held = held ? ARENA_COPY(&graph->arena, held, 1) : NULL;
  if ((!held || node->facts[0].held) && ARRAY_PUSH(&graph->arena, &graph->parameters, node)) {
    return node;
  }
  graph_truncate(graph, node->id);
  out_of_memory(error);
  return NULL;
}

Node *graph_add_constant(Graph *graph, const char *name, const Tensor *tensor, Error *error) {
  const NodeSpec spec = {
      .type = "Const",
      .name = name,
      .attrs = ATTRS(tensor_attr("value", tensor), type_attr("dtype", tensor->type))};
  return graph_add(graph, &spec, error);
}

bool graph_set_input(Node *node, int index, Value value, Error *error) {
  if (index < 0 || index >= node->input_count) {
    return FAIL(error, CODE_OUT_OF_RANGE, "'%s' has %d inputs, so no input %d", node->name,
                node->input_count, index);
  }
  if (!check_input(node->graph, value, index, error)) return false;
  if (node->def && value_type(value) != DT_INVALID) {
    const ArgDef *arg = arg_at(node->def->inputs, node->attrs.items, index);
    const int first =
        args_length(node->def->inputs, (int)(arg - node->def->inputs), node->attrs.items);
    const DType wanted = arg_type(arg, node->attrs.items, index - first);
    if (value_type(value) != wanted || (arg->is_ref && !value_facts(value)->is_ref)) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "input %d of '%s' must be %s%s, but '%s' is %s",
                  index, node->name, arg->is_ref ? "a variable of " : "", dtype_name(wanted),
                  value.node->name, dtype_name(value_type(value)));
    }
  }
  node->inputs[index] = value;
  node->graph->edit_count++;
  return true;
}

bool graph_extend(Node *node, const NodeSpec *spec, Error *error) {
  NodeSpec whole = *spec;
  whole.name = node->name;
  whole.device = node->device;
  whole.controls = node->controls;
  whole.control_count = node->control_count;
  Node extended = {.graph = node->graph, .id = node->id};
  if (!fill_node(&extended, &whole, error)) return false;
  for (int i = 0; i < node->output_count; i++) {
    extended.outputs[i] = node->outputs[i];
    extended.facts[i] = node->facts[i];
  }
  *node = extended;
  node->graph->edit_count++;
  return true;
}

void graph_truncate(Graph *graph, int count) {
  collections_truncate(graph, count);
  graph->edit_count++;
  while (graph->nodes.count > count) {
    const Node *node = graph->nodes.items[--graph->nodes.count];
    if (graph->is_engine_graph) continue;
    map_put(&graph->nodes_by_name, &graph->arena, bytes_of(node->name), NULL);
  }
}

Node *graph_find(const Graph *graph, Bytes name) { return map_get(&graph->nodes_by_name, name); }

bool graph_find_value(const Graph *graph, const char *name, Value *value, Error *error) {
  const char *colon = strrchr(name, ':');
  const bool has_index = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
  const Bytes node_name = {name, has_index ? (size_t)(colon - name) : strlen(name)};
  const long index = has_index ? strtol(colon + 1, NULL, 10) : 0;
  Node *node = graph_find(graph, node_name);
  if (!node) {
    return FAIL(error, CODE_NOT_FOUND, "the graph has no node named '%.*s'", (int)node_name.size,
                name);
  }
  if (index >= node->output_count) {
    return FAIL(error, CODE_NOT_FOUND, "there is no '%s': the node has %d outputs", name,
                node->output_count);
  }
  *value = (Value){node, (int)index};
  return true;
}

Hash node_op_hash(const Node *node) {
  Hash hash = {0};
  hash_add_word(&hash, (uintptr_t)node->def);
  for (int i = 0; i < node->def->attr_count; i++) attr_hash(&node->attrs.items[i], &hash);
  return hash;
}
