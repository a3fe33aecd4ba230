// Copies an engine graph for particular input shapes.
#include "optimize/specialize.h"

#include "base/interrupt.h"
#include "ops/control_flow.h"
#include "optimize/bodies.h"
#include "optimize/value_map.h"

typedef struct {
  Freezer *freezer;
  int nodes_left;
} Specializer;

// What is known of a value that differs from turn to turn, or from branch to branch.
typedef struct {
  Shape shape;
  Held held;
} Summary;

static Summary summarize(Value value) {
  const Held *held = value_facts(value)->held;
  return (Summary){*value_shape(value), held ? *held : (Held){0}};
}

// Keeps only what also holds for `value`. Gives whether anything changed.
static bool widen(Summary *summary, Value value) {
  const Summary old = *summary, other = summarize(value);
  Held *held = &summary->held;
  shape_relax(&summary->shape, &other.shape);
  if (held->type != other.held.type) {
    *held = (Held){0};
  } else if (held->is_unset && !other.held.is_unset) {
    held->shape = other.held.shape;
    held->is_unset = false;
  } else if (held->is_unset == other.held.is_unset) {
    shape_relax(&held->shape, &other.held.shape);
  }
  if (held->type && held->length != other.held.length) held->length = UNKNOWN;
  return !shape_equal(&old.shape, &summary->shape) || !shape_equal(&old.held.shape, &held->shape) ||
         old.held.type != held->type || old.held.length != held->length ||
         old.held.is_unset != held->is_unset;
}

static void describe(Rewriter *into, Value value, const Summary *summary) {
  Held *held = summary->held.type ? REWRITER_NEW(into, Held, 1) : NULL;
  if (into->failed) return;
  if (held) *held = summary->held;
  value_tensor(value)->shape = summary->shape;
  value_facts(value)->held = held;
}

static Values copy_graph(Specializer *specializer, Rewriter *into, const Graph *source,
                         const Value *arguments);

static void fill_graph(Specializer *specializer, Rewriter *into, const Graph *source,
                       const Value *arguments) {
  set_results(into, copy_graph(specializer, into, source, arguments));
  rewriter_check(into, into->failed || graph_prune_effects(into->graph, into->error));
}

static Value add_parameter(Rewriter *into, const Node *original, const Summary *summary) {
  if (into->failed) return (Value){0};
  Node *node =
      graph_add_parameter(into->graph, original->name, original->outputs[0].type, &summary->shape,
                          summary->held.type ? &summary->held : NULL, into->error);
  rewriter_check(into, node);
  return node_output(node, 0);
}

// The first `state_count` arguments are known only by their summaries. The body gets its own copy
// of each other one that is constant, so that its passes can fold and pack it.
static Graph *copy_body(Specializer *specializer, Rewriter *outer, const Graph *source,
                        const Value *arguments, const Summary *states, int state_count) {
  if (outer->failed) return NULL;
  Rewriter into = {.graph = engine_graph_create(outer->graph, outer->error), .error = outer->error};
  if (!rewriter_check(outer, into.graph)) return NULL;
  Value *inner = REWRITER_NEW(&into, Value, source->parameters.count);
  for (int i = 0; i < source->parameters.count && !into.failed; i++) {
    const Summary summary = i < state_count ? states[i] : summarize(arguments[i]);
    into.current = source->parameters.items[i];
    inner[i] = add_parameter(&into, into.current, &summary);
    if (i < state_count || !value_is_constant(arguments[i])) continue;
    const Value constant = emit_foreign_constant(&into, arguments[i]);
    if (constant.node) describe(&into, inner[i] = constant, &summary);
  }
  fill_graph(specializer, &into, source, inner);
  return rewriter_check(outer, !into.failed) ? into.graph : NULL;
}

// Leaves out each input from `first_optional` on that no body uses, as is so for the constants.
static Values drop_unused(Rewriter *into, const Node *node, Values inputs, int first_optional,
                          Graph *const *bodies) {
  const int skipped = inputs.count - bodies[0]->parameters.count;
  ValueList kept = {0};
  for (int i = 0; i < inputs.count; i++) {
    bool is_used = i < first_optional;
    for (int b = 0; b < node->body_count && !is_used; b++) {
      is_used = value_uses(node_output(bodies[b]->parameters.items[i - skipped], 0));
    }
    for (int b = 0; b < node->body_count && is_used && i >= skipped; b++) {
      Node **parameters = bodies[b]->parameters.items;
      parameters[kept.count - skipped] = parameters[i - skipped];
    }
    if (is_used) push_value(into, &kept, inputs.items[i]);
  }
  for (int b = 0; b < node->body_count && !into->failed; b++) {
    bodies[b]->parameters.count = kept.count - skipped;
    rewriter_check(into, graph_tidy(bodies[b], into->error));
  }
  return values_of(&kept);
}

static Node *emit_with_bodies(Rewriter *into, const Node *node, Values inputs, Graph *const *bodies,
                              const Summary *outputs) {
  if (into->failed) return NULL;
  const bool is_loop = node_is(node, "_While");
  const Values used = drop_unused(into, node, inputs, is_loop ? node->output_count : 1, bodies);
  const Attrs attrs = is_loop ? ATTRS(*node_attr(node, "Tstate"))
                              : ATTRS(*node_attr(node, "Tout"), *node_attr(node, "branches"),
                                      *node_attr(node, "is_if"));
  Node *copy = emit(into, node->type, used, attrs).node;
  attach_bodies(into, copy, bodies, node->body_count);
  for (int i = 0; i < node->output_count; i++) describe(into, node_output(copy, i), &outputs[i]);
  return copy;
}

// The body is copied anew until what it assumes of the state holds for the next state too.
static Node *copy_while(Specializer *specializer, Rewriter *into, const Node *node, Values inputs) {
  const int count = node->output_count;
  Summary *states = REWRITER_NEW(into, Summary, count);
  if (!states) return NULL;
  for (int i = 0; i < count; i++) states[i] = summarize(inputs.items[i]);
  Graph *body = NULL;
  for (bool changed = true; changed;) {
    body = copy_body(specializer, into, node->bodies[1], inputs.items, states, count);
    changed = false;
    for (int i = 0; body && i < count; i++) changed |= widen(&states[i], body->results.items[i]);
  }
  Graph *condition = copy_body(specializer, into, node->bodies[0], inputs.items, states, count);
  return emit_with_bodies(into, node, inputs, (Graph *[]){condition, body}, states);
}

static Node *copy_case(Specializer *specializer, Rewriter *into, const Node *node, Values inputs) {
  Graph **bodies = REWRITER_NEW(into, Graph *, node->body_count);
  Summary *outputs = REWRITER_NEW(into, Summary, node->output_count);
  for (int b = 0; b < node->body_count && !into->failed; b++) {
    bodies[b] = copy_body(specializer, into, node->bodies[b], inputs.items + 1, NULL, 0);
    for (int i = 0; bodies[b] && i < node->output_count; i++) {
      if (b == 0) outputs[i] = summarize(bodies[b]->results.items[i]);
      widen(&outputs[i], bodies[b]->results.items[i]);
    }
  }
  return emit_with_bodies(into, node, inputs, bodies, outputs);
}

// Of a TF1 array that cannot grow, as its flow tells. Later shapes depend on it.
static int64_t fixed_array_size(const Node *node, Values inputs) {
  const Held *held = node_is(node, "TensorArraySizeV3") ? value_facts(inputs.items[1])->held : NULL;
  return held && held->type ? held->length : UNKNOWN;
}

// Gives the node's outputs.
static Values copy_node(Specializer *specializer, Rewriter *into, const Node *node, Values inputs,
                        bool is_effect) {
  into->current = node;
  Node *copy;
  if (node_is(node, "_Case")) {
    const Tensor *selector = value_elements(inputs.items[0]);
    if (selector && !selector->shape.rank) {
      const int branch =
          chosen_branch(selector, node_attr(node, "is_if")->boolean, node->body_count);
      return copy_graph(specializer, into, node->bodies[branch], inputs.items + 1);
    }
    copy = copy_case(specializer, into, node, inputs);
  } else if (node_is(node, "_While")) {
    copy = copy_while(specializer, into, node, inputs);
  } else if (fixed_array_size(node, inputs) != UNKNOWN) {
    copy = emit_scalar(into, DT_INT32, (double)fixed_array_size(node, inputs)).node;
  } else if (!(copy = emit_frozen(specializer->freezer, into, node, inputs).node)) {
    copy = emit_like(into, node, inputs).node;
    if (is_effect) push_node(into, &into->graph->effects, copy);
  }
  return outputs_of(into, copy);
}

static Values copy_graph(Specializer *specializer, Rewriter *into, const Graph *source,
                         const Value *arguments) {
  const int count = source->nodes.count;
  specializer->nodes_left -= count + 1;
  if (!into->failed && specializer->nodes_left < 0) {
    into->failed = !FAIL(into->error, CODE_RESOURCE_EXHAUSTED,
                         "the loops nest too deeply for their shapes to be worked out");
  }
  into->failed = into->failed || !may_go_on(into->error);
  ValueMap map = REWRITER_NEW(into, Value *, count);
  bool *is_effect = REWRITER_NEW(into, bool, count);
  if (into->failed) return NO_VALUES;
  for (int i = 0; i < source->effects.count; i++) is_effect[source->effects.items[i]->id] = true;
  for (int i = 0; i < source->parameters.count; i++) {
    map_value(into, map, node_output(source->parameters.items[i], 0), arguments[i]);
  }
  for (int n = 0; n < count && rewriter_goes_on(into); n++) {
    if (map[n]) continue;
    Node *node = source->nodes.items[n];
    const Values inputs = mapped_values(into, map, node_inputs(node));
    if (inputs.items)
      map_outputs(into, map, node, copy_node(specializer, into, node, inputs, is_effect[n]));
  }
  return mapped_values(into, map, values_of(&source->results));
}

Graph *specialize_graph(const Graph *graph, const Tensor *const *feeds, Freezer *freezer,
                        Error *error) {
  Rewriter root = {.graph = engine_graph_create(NULL, error), .error = error};
  if (!root.graph) return NULL;
  Value *parameters = REWRITER_NEW(&root, Value, graph->parameters.count);
  for (int i = 0; parameters && i < graph->parameters.count; i++) {
    parameters[i] =
        add_parameter(&root, graph->parameters.items[i], &(Summary){.shape = feeds[i]->shape});
  }
  Specializer specializer = {freezer, 4 * MOST_ENGINE_NODES};
  fill_graph(&specializer, &root, graph, parameters);
  if (!root.failed) return root.graph;
  graph_release(root.graph);
  return NULL;
}
