// What passes are written with.
#include "optimize/rewrite.h"

#include <limits.h>
#include <math.h>

#include "base/macros.h"

enum { UNVISITED = -1, ON_PATH = -2, MOST_COPIED_NODES = 32 };

// A large graph's nodes are not in the cache, and most rules pass them by.
enum { NODES_AHEAD = 8 };

typedef struct {
  Node *node;
  int next_input;
} Visit;

// Appends the node to `sorted` after all that it needs. `path` has room for every node.
static bool visit(Node *root, Visit *path, NodeList *sorted, Error *error) {
  if (root->id != UNVISITED) return true;
  root->id = ON_PATH;
  path[0] = (Visit){root, 0};
  for (int depth = 0; depth >= 0;) {
    Node *node = path[depth].node;
    if (path[depth].next_input == node->input_count) {
      node->id = sorted->count;
      sorted->items[sorted->count++] = node;
      depth--;
      continue;
    }
    Value *input = &node->inputs[path[depth].next_input++];
    *input = value_successor(*input);
    if (input->node->id == ON_PATH) {
      return FAIL(error, CODE_INTERNAL, "a pass made '%s' depend on itself", node->name);
    }
    if (input->node->id != UNVISITED) continue;
    input->node->id = ON_PATH;
    path[++depth] = (Visit){input->node, 0};
  }
  return true;
}

static void count_uses(Graph *graph) {
  for (int n = 0; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    for (int i = 0; i < node->output_count; i++) node->facts[i].uses = 0;
    for (int i = 0; i < node->input_count; i++) value_facts(node->inputs[i])->uses++;
  }
  for (int i = 0; i < graph->results.count; i++) value_facts(graph->results.items[i])->uses++;
}

bool graph_tidy(Graph *graph, Error *error) {
  Arena temporary = {0};
  NodeList *nodes = &graph->nodes;
  Visit *path = arena_alloc_raw(&temporary, (size_t)nodes->count * sizeof *path);
  if (!path) return out_of_memory(error);
  for (int i = 0; i < nodes->count; i++) nodes->items[i]->id = UNVISITED;
  nodes->count = 0;
  bool ok = true;
  for (int i = 0; ok && i < graph->parameters.count; i++) {
    ok = visit(graph->parameters.items[i], path, nodes, error);
  }
  for (int i = 0; ok && i < graph->effects.count; i++) {
    ok = visit(graph->effects.items[i], path, nodes, error);
  }
  for (int i = 0; ok && i < graph->results.count; i++) {
    graph->results.items[i] = value_successor(graph->results.items[i]);
    ok = visit(graph->results.items[i].node, path, nodes, error);
  }
  arena_free(&temporary);
  if (ok) count_uses(graph);
  return ok;
}

static bool must_run(const Node *node) {
  if (!node->body_count) return node_has(node, OP_HAS_EFFECT) || !node_has(node, OP_STATEFUL);
  for (int b = 0; b < node->body_count; b++) {
    const NodeList *effects = &node->bodies[b]->effects;
    for (int i = 0; i < effects->count; i++) {
      if (must_run(effects->items[i])) return true;
    }
  }
  return false;
}

static bool is_reached(const Node *node) { return node->id != UNVISITED; }

static void keep_effects(Graph *graph, Node *const *all, int count, bool (*keeps)(const Node *)) {
  graph->effects.count = 0;
  for (int i = 0; i < count; i++) {
    if (keeps(all[i])) graph->effects.items[graph->effects.count++] = all[i];
  }
}

bool graph_prune_effects(Graph *graph, Error *error) {
  const int count = graph->effects.count;
  Node *const *all = ARENA_COPY(&graph->arena, graph->effects.items, count);
  if (!all) return out_of_memory(error);
  keep_effects(graph, all, count, must_run);
  if (!graph_tidy(graph, error)) return false;
  if (graph->effects.count == count) return true;
  keep_effects(graph, all, count, is_reached);
  return graph_tidy(graph, error);
}

bool rewriter_finish(const Rewriter *rewriter) {
  return !rewriter->failed &&
         (!rewriter->has_replaced || graph_tidy(rewriter->graph, rewriter->error));
}

bool rewrite_graph(Graph *graph, RewriteRule rule, Error *error) {
  Rewriter rewriter = {.graph = graph, .error = error};
  const int count = graph->nodes.count;
  for (int n = 0; n < count && rewriter_goes_on(&rewriter); n++) {
    Node *node = graph->nodes.items[n];
    __builtin_prefetch(graph->nodes.items[MIN(n + NODES_AHEAD, count - 1)]);
    for (int i = 0; rewriter.has_replaced && i < node->input_count; i++) {
      node->inputs[i] = value_successor(node->inputs[i]);
    }
    rewriter.current = node;
    rule(&rewriter, node);
  }
  rewriter.has_replaced |= graph->nodes.count != count;  // A rule may emit nodes and then give up.
  return rewriter_finish(&rewriter);
}

void *rewriter_alloc(Rewriter *rewriter, int count, size_t size) {
  void *items = rewriter->failed ? NULL : arena_alloc(&rewriter->graph->arena, (size_t)count, size);
  rewriter_allocated(rewriter, items);
  return items;
}

void push_value(Rewriter *rewriter, ValueList *list, Value value) {
  rewriter_allocated(rewriter, ARRAY_PUSH(&rewriter->graph->arena, list, value));
}

void push_node(Rewriter *rewriter, NodeList *list, Node *node) {
  rewriter_allocated(rewriter, ARRAY_PUSH(&rewriter->graph->arena, list, node));
}

static bool can_emit(Rewriter *rewriter, Values inputs) {
  for (int i = 0; i < inputs.count && !rewriter->failed; i++) {
    if (inputs.items[i].node) continue;
    rewriter->failed = !FAIL(rewriter->error, CODE_INTERNAL, "a pass left out an input");
  }
  return !rewriter->failed;
}

static const char *new_name(const Rewriter *rewriter) {
  return rewriter->current ? rewriter->current->name : "";
}

static Value emitted(Rewriter *rewriter, Node *node) {
  rewriter->failed |= !node;
  for (int i = 0; node && i < node->input_count; i++) value_facts(node->inputs[i])->uses++;
  return node_output(node, 0);
}

Value emit(Rewriter *rewriter, const char *type, Values inputs, Attrs attrs) {
  if (!can_emit(rewriter, inputs)) return (Value){0};
  const NodeSpec spec = {.type = type,
                         .name = new_name(rewriter),
                         .inputs = inputs,
                         .attrs = attrs,
                         .defers_shape_errors = true};
  return emitted(rewriter, graph_add(rewriter->graph, &spec, rewriter->error));
}

Value emit_like(Rewriter *rewriter, const Node *node, Values inputs) {
  if (!can_emit(rewriter, inputs)) return (Value){0};
  return emitted(rewriter, graph_add_like(rewriter->graph, node, inputs, rewriter->error));
}

Value emit_constant(Rewriter *rewriter, const Tensor *tensor) {
  if (rewriter->failed) return (Value){0};
  return emitted(rewriter,
                 graph_add_constant(rewriter->graph, new_name(rewriter), tensor, rewriter->error));
}

Value emit_scalar(Rewriter *rewriter, DType type, double value) {
  double room[3] = {0};  // For an element of any type.
  const Tensor scalar = {.type = type, .data = room};
  tensor_set_real(&scalar, 0, value);
  return emit_constant(rewriter, &scalar);
}

Value emit_ints(Rewriter *rewriter, const int64_t *values, int count) {
  const Tensor vector = {.type = DT_INT64, .data = (void *)values, .shape = SHAPE(count)};
  return emit_constant(rewriter, &vector);
}

static Value copy_constant(Rewriter *rewriter, Value constant, int *nodes_left) {
  if (value_elements(constant)) return emit_constant(rewriter, value_elements(constant));
  const Node *node = constant.node;
  Value inputs[MOST_COPIED_NODES];
  *nodes_left -= node->input_count;
  if (*nodes_left < 0 || !value_is_constant(constant)) return (Value){0};
  for (int i = 0; i < node->input_count; i++) {
    inputs[i] = copy_constant(rewriter, value_successor(node->inputs[i]), nodes_left);
    if (!inputs[i].node) return (Value){0};
  }
  return node_output(emit_like(rewriter, node, (Values){inputs, node->input_count}).node,
                     constant.index);
}

Value emit_foreign_constant(Rewriter *rewriter, Value constant) {
  int nodes_left = MOST_COPIED_NODES;
  return copy_constant(rewriter, constant, &nodes_left);
}

Value emit_reshape(Rewriter *rewriter, Value value, const Shape *shape) {
  if (!value.node || (shape_is_known(shape) && shape_equal(value_shape(value), shape)))
    return value;
  return emit(rewriter, "Reshape", VALUES(value, emit_ints(rewriter, shape->dims, shape->rank)),
              NO_ATTRS);
}

void replace(Rewriter *rewriter, Value old, Value replacement) {
  if (!can_emit(rewriter, VALUES(replacement))) return;
  replacement = value_successor(replacement);
  if (value_equal(old, replacement)) return;
  ValueFacts *facts = value_facts(replacement);
  facts->uses =
      value_uses(old) < INT_MAX / 2 - facts->uses ? facts->uses + value_uses(old) : INT_MAX / 2;
  value_facts(old)->replacement = replacement;
  rewriter->has_replaced = true;
}

bool distributes_over_sums(Value operand, bool divides) {
  const Tensor *tensor = value_elements(operand);
  for (int64_t i = tensor ? tensor_count(tensor) : 0; i-- > 0;) {
    const float number = ((const float *)tensor->data)[i];
    if (isinf(divides ? 1 / number : number)) return false;
  }
  return true;
}

bool value_as_number(Value value, double *number) {
  const Tensor *tensor = value_elements(value);
  if (!tensor || tensor_count(tensor) != 1) return false;
  if (!dtype_in(tensor->type, DTYPES_FLOAT | DTYPES_INTEGER | DTYPE_BIT(DT_BOOL))) return false;
  *number = tensor_real(tensor, 0);
  return true;
}

bool read_permutation(const Node *node, Shape *axes) {
  const Tensor *permutation = value_elements(node->inputs[1]);
  axes->rank = node->outputs[0].shape.rank;
  for (int i = 0; permutation && i < axes->rank; i++) {
    axes->dims[i] = (tensor_int(permutation, i) + axes->rank) % axes->rank;
  }
  return permutation && axes->rank != UNKNOWN;
}
