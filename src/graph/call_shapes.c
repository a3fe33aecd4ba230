// The static shapes of what a call gives.
#include "graph/call_shapes.h"

#include "graph/function.h"

enum { DEEPEST_CALL = 16, MOST_NODES = 1 << 16 };

typedef struct {
  Library *library;
  int depth, nodes_left;
  Error error;
} Walk;

static void follow_call(Walk *walk, Node *call);

static const Graph *called_body(Walk *walk, const Node *node) {
  FunctionRef called = {node->type, node->attrs};
  if (!node->def) return NULL;
  if (node_is(node, "PartitionedCall") || node_is(node, "StatefulPartitionedCall")) {
    called = *node_attr(node, "f")->function;
  } else if (!node_has(node, OP_IS_FUNCTION)) {
    return NULL;
  }
  const Function *function = library_find(walk->library, called.name);
  return function ? function_body(function, called.attrs, &walk->error) : NULL;
}

// Each node of a copy has the id of its original. Loops and references of TF1 are not followed.
static Node *copy_node(Walk *walk, Graph *copy, const Node *node) {
  Value *inputs = ARENA_COPY(&copy->arena, node->inputs, node->input_count);
  if (!inputs) return NULL;
  for (int i = 0; i < node->input_count; i++) {
    if (inputs[i].node->id >= node->id || value_facts(inputs[i])->is_ref) return NULL;
    inputs[i].node = copy->nodes.items[inputs[i].node->id];
  }
  return graph_add_like(copy, node, (Values){inputs, node->input_count}, &walk->error);
}

static bool copy_body(Walk *walk, Graph *copy, const Graph *body, const Node *call) {
  for (int i = 0; i < body->nodes.count; i++) {
    Node *node = copy_node(walk, copy, body->nodes.items[i]);
    if (!node) return false;
    if (i >= call->input_count) {
      follow_call(walk, node);
      continue;
    }
    const Value argument = call->inputs[i];  // The parameters come first.
    if (value_type(argument) != node->outputs[0].type) return false;
    node->outputs[0] = *value_tensor(argument);
    node->facts[0] = *value_facts(argument);
  }
  return true;
}

static void learn(Value output, Value result) {
  if (value_type(output) != value_type(result)) return;
  shape_merge(&value_tensor(output)->shape, value_shape(result));
  const Held *held = value_facts(result)->held;
  if (held) value_facts(output)->held = ARENA_COPY(&output.node->graph->arena, held, 1);
}

static void follow_call(Walk *walk, Node *call) {
  const Graph *body =
      call->output_count > 0 && walk->depth < DEEPEST_CALL ? called_body(walk, call) : NULL;
  if (!body || body->parameters.count != call->input_count ||
      body->results.count != call->output_count || body->nodes.count >= walk->nodes_left) {
    return;
  }
  walk->nodes_left -= body->nodes.count + 1;
  Graph *copy = graph_create(body->find_op, &walk->error);
  if (!copy) return;
  copy->is_engine_graph = true;
  walk->depth++;
  const bool is_whole = copy_body(walk, copy, body, call);
  walk->depth--;
  for (int i = 0; is_whole && i < call->output_count; i++) {
    const Value result = body->results.items[i];
    learn(node_output(call, i), node_output(copy->nodes.items[result.node->id], result.index));
  }
  graph_release(copy);
}

void node_infer_call(Node *node) {
  if (!node->graph->library) return;
  Walk walk = {.library = node->graph->library, .nodes_left = MOST_NODES};
  follow_call(&walk, node);
}
