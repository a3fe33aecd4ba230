// Turns the part of a graph that a run needs into an engine graph.
#include "optimize/inline.h"

#include "base/interrupt.h"
#include "base/macros.h"
#include "graph/foreign_op.h"
#include "graph/function.h"
#include "optimize/bodies.h"
#include "optimize/lower_frames.h"
#include "optimize/value_map.h"

typedef struct {
  Library *library;
  int depth, nodes_left;
} Inliner;

static Values copy_called(Inliner *inliner, Rewriter *into, const Graph *called, Values arguments);

static bool is_one_of(const Node *node, const char *const *types, int count) {
  for (int i = 0; i < count; i++) {
    if (node_is(node, types[i])) return true;
  }
  return false;
}

static bool passes_inputs_on(const Node *node) {
  static const char *const types[] = {"Identity",
                                      "NoOp",
                                      "IdentityN",
                                      "StopGradient",
                                      "PreventGradient",
                                      "Snapshot",
                                      "PlaceholderWithDefault",
                                      "GuaranteeConst",
                                      "RefIdentity",
                                      "DisableCopyOnRead"};
  return is_one_of(node, types, COUNT_OF(types));
}

// A reference is a handle that is marked as one. It is read where it is used, and not at an
// Identity, since TensorFlow's Identity shares the variable's memory and so sees later changes.
static Value read_reference(Rewriter *into, Value value) {
  if (into->failed || !value_facts(value)->is_ref) return value;
  const Attr type = type_attr("dtype", value_facts(value)->held->type);
  const Value read = emit(into, "ReadVariableOp", VALUES(value), ATTRS(type));
  if (read.node) push_node(into, &into->graph->effects, read.node);
  return read;
}

static void mark_references(Rewriter *into, Node *node) {
  for (int i = 0; i < node->output_count; i++) {
    if (node->outputs[i].type != DT_RESOURCE) continue;
    const ArgDef *arg = arg_at(node->def->outputs, node->attrs.items, i);
    Held *held = arg->is_ref ? REWRITER_NEW(into, Held, 1) : NULL;
    if (!held) continue;
    held->type = arg_type(arg, node->attrs.items, 0);
    node->facts[i] = (ValueFacts){.held = held, .is_ref = true};
  }
}

static Values copy_op(Rewriter *into, const Node *node, Value *inputs) {
  for (int i = 0; i < node->input_count && !into->failed; i++) {
    if (!value_facts(inputs[i])->is_ref) continue;
    if (node->def && arg_at(node->def->inputs, node->attrs.items, i)->is_ref) continue;
    inputs[i] = read_reference(into, inputs[i]);
  }
  Node *copy = emit_like(into, node, (Values){inputs, node->input_count}).node;
  if (copy && copy->def) mark_references(into, copy);
  if (copy && node_has(copy, OP_STATEFUL)) push_node(into, &into->graph->effects, copy);
  return outputs_of(into, copy);
}

static const Graph *function_graph(Inliner *inliner, Rewriter *into, const FunctionRef *called) {
  if (into->failed) return NULL;
  const Function *function = library_find(inliner->library, called->name);
  if (!function) {
    into->failed =
        !FAIL(into->error, CODE_NOT_FOUND, "'%s' calls the function '%s', which is missing",
              into->current->name, called->name);
    return NULL;
  }
  const Graph *body = function_body(function, called->attrs, into->error);
  rewriter_check(into, body);
  return body;
}

// The graph of one of the node's functions, counted in the order of its attributes.
static const Graph *body_source(Inliner *inliner, Rewriter *into, const Node *node, int index) {
  if (node->body_count) return node->bodies[index];
  for (const Attr *attr = node->attrs.items;; attr++) {
    if (attr->kind != ATTR_FUNCTION) continue;
    const int count = attr->is_list ? attr->count : 1;
    if (index < count) return function_graph(inliner, into, &attr->functions[index]);
    index -= count;
  }
}

static bool types_fit(DType a, DType b) { return a == b || a == DT_INVALID || b == DT_INVALID; }

static bool check_results(Rewriter *into, const Node *node, Values results) {
  bool fits = into->failed || results.count == node->output_count;
  for (int i = 0; fits && !into->failed && i < results.count; i++) {
    fits = types_fit(value_type(results.items[i]), node->outputs[i].type);
  }
  return rewriter_check(
      into, fits || FAIL(into->error, CODE_INVALID_ARGUMENT,
                         "the function that '%s' calls does not give the node's output types",
                         node->name));
}

// A reference stays one only where a handle is wanted.
static Value as_type(Rewriter *into, Value value, DType wanted) {
  return wanted == DT_RESOURCE ? value : read_reference(into, value);
}

static bool fit_arguments(Rewriter *into, const Graph *called, Value *arguments, int count) {
  bool fits = !called || called->parameters.count == count;
  for (int i = 0; called && fits && !into->failed && i < count; i++) {
    const DType wanted = called->parameters.items[i]->outputs[0].type;
    arguments[i] = as_type(into, arguments[i], wanted);
    fits = into->failed || types_fit(value_type(arguments[i]), wanted);
  }
  return rewriter_check(
      into, fits || FAIL(into->error, CODE_INVALID_ARGUMENT,
                         "the function that '%s' calls does not take the node's input types",
                         into->current->name));
}

static Values copy_call(Inliner *inliner, Rewriter *into, const Node *node, Value *inputs) {
  const Graph *called = node_has(node, OP_IS_FUNCTION)
                            ? function_graph(inliner, into, &(FunctionRef){node->type, node->attrs})
                            : body_source(inliner, into, node, 0);
  if (!fit_arguments(into, called, inputs, node->input_count)) return NO_VALUES;
  const Values results = copy_called(inliner, into, called, (Values){inputs, node->input_count});
  check_results(into, node, results);
  return results;
}

static Value add_parameter(Rewriter *into, const char *name, DType type, ValueFacts facts) {
  Node *node = into->failed
                   ? NULL
                   : graph_add_parameter(into->graph, name, type, NULL, facts.held, into->error);
  if (rewriter_check(into, node)) node->facts[0].is_ref = facts.is_ref;
  return node_output(node, 0);
}

static Graph *copy_body(Inliner *inliner, Rewriter *outer, const Node *node, int index,
                        Value *arguments, int count) {
  outer->current = node;
  const Graph *called = body_source(inliner, outer, node, index);
  if (!fit_arguments(outer, called, arguments, count)) return NULL;
  Rewriter into = {.graph = engine_graph_create(outer->graph, outer->error),
                   .current = node,
                   .error = outer->error};
  if (!rewriter_check(outer, into.graph)) return NULL;
  ValueList parameters = {0};
  for (int i = 0; i < count; i++) {
    push_value(
        &into, &parameters,
        add_parameter(&into, node->name, value_type(arguments[i]), *value_facts(arguments[i])));
  }
  const Values results = copy_called(inliner, &into, called, values_of(&parameters));
  set_results(&into, results);
  rewriter_check(outer, !into.failed && graph_prune_effects(into.graph, into.error));
  return outer->failed ? NULL : into.graph;
}

static Values copy_case(Inliner *inliner, Rewriter *into, const Node *node, Value *inputs) {
  const Attr *branches = node_attr(node, "branches");
  const int count = node->body_count ? node->body_count : branches ? branches->count : 2;
  const bool is_if = !branches || (node_is(node, "_Case") && node_attr(node, "is_if")->boolean);
  Graph **bodies = REWRITER_NEW(into, Graph *, count);
  inputs[0] = read_reference(into, inputs[0]);
  Values results = NO_VALUES;
  for (int i = 0; bodies && i < count; i++) {
    bodies[i] = copy_body(inliner, into, node, i, inputs + 1, node->input_count - 1);
    if (!bodies[i]) return NO_VALUES;
    results = values_of(&bodies[i]->results);
    check_results(into, node, results);
  }
  Node *copy = emit(into, "_Case", (Values){inputs, node->input_count},
                    ATTRS(types_of(into, "Tout", results), int_attr("branches", count),
                          bool_attr("is_if", is_if)))
                   .node;
  attach_bodies(into, copy, bodies, count);
  return outputs_of(into, copy);
}

static bool check_condition(Rewriter *into, const Node *node, const Graph *condition) {
  const DTypeSet truths = DTYPES_FLOAT | DTYPES_INTEGER | DTYPE_BIT(DT_BOOL) |
                          DTYPE_BIT(DT_STRING) | DTYPE_BIT(DT_INVALID);
  return rewriter_check(
      into, (condition->results.count == 1 &&
             dtype_in(value_type(condition->results.items[0]), truths)) ||
                FAIL(into->error, CODE_INVALID_ARGUMENT,
                     "the condition of '%s' must give one bool, number or string", node->name));
}

static void reorder_parameters(Rewriter *into, Graph *graph, const int *order) {
  Node **old = REWRITER_NEW(into, Node *, graph->parameters.count);
  for (int i = 0; old && i < graph->parameters.count; i++) old[i] = graph->parameters.items[i];
  for (int i = 0; old && i < graph->parameters.count; i++)
    graph->parameters.items[i] = old[order[i]];
}

// What the body gives back unchanged is captured, and is no part of the loop's state.
static Values copy_while(Inliner *inliner, Rewriter *into, const Node *node, Value *inputs) {
  const int count = node->input_count;
  Graph *body = copy_body(inliner, into, node, 1, inputs, count);
  Graph *condition = copy_body(inliner, into, node, 0, inputs, count);
  int *order = REWRITER_NEW(into, int, count);
  Value *ordered = REWRITER_NEW(into, Value, count);
  if (into->failed || !check_results(into, node, values_of(&body->results)) ||
      !check_condition(into, node, condition)) {
    return NO_VALUES;
  }
  int states = 0, first_captured = count;
  for (int i = 0; i < count; i++) {
    const Value next = body->results.items[i];
    const int place = next.node == body->parameters.items[i] ? --first_captured : states++;
    if (place < states) body->results.items[place] = next;
    order[place] = i;
    ordered[place] = inputs[i];
  }
  body->results.count = states;
  reorder_parameters(into, condition, order);
  reorder_parameters(into, body, order);
  Node *loop = emit(into, "_While", (Values){ordered, count},
                    ATTRS(types_of(into, "Tstate", (Values){ordered, states})))
                   .node;
  attach_bodies(into, loop, (Graph *[]){condition, body}, 2);
  for (int i = 0; i < states; i++) inputs[order[i]] = node_output(loop, i);
  return (Values){inputs, count};
}

// `inputs` is the callee's to change.
static Values copy_node(Inliner *inliner, Rewriter *into, const Node *node, Value *inputs) {
  static const char *const calls[] = {"StatefulPartitionedCall", "PartitionedCall",
                                      "BatchFunction"};
  static const char *const cases[] = {"If", "StatelessIf", "Case", "StatelessCase"};
  static const char *const loops[] = {"While", "StatelessWhile"};
  into->current = node;
  if (passes_inputs_on(node)) return (Values){inputs, node->output_count};
  if (node_has(node, OP_IS_FUNCTION) || is_one_of(node, calls, COUNT_OF(calls))) {
    return copy_call(inliner, into, node, inputs);
  }
  if (is_one_of(node, cases, COUNT_OF(cases)) || (node->body_count && node_is(node, "_Case"))) {
    return copy_case(inliner, into, node, inputs);
  }
  if (is_one_of(node, loops, COUNT_OF(loops)) || (node->body_count && node_is(node, "_While"))) {
    return copy_while(inliner, into, node, inputs);
  }
  return copy_op(into, node, inputs);
}

// A node that is waited for must run even if it gives nothing that is used.
static void keep_running(Rewriter *into, ValueMap map, const Node *node) {
  Node *copy = map[node->id] ? map[node->id][0].node : NULL;
  if (copy && copy->attrs.items == node->attrs.items && !node_has(copy, OP_STATEFUL)) {
    push_node(into, &into->graph->effects, copy);
  }
}

static void copy_nodes(Inliner *inliner, Rewriter *into, const NodeList *nodes, ValueMap map) {
  for (int n = 0; n < nodes->count && rewriter_goes_on(into); n++) {
    Node *node = nodes->items[n];
    Value *inputs = (Value *)mapped_values(into, map, node_inputs(node)).items;
    if (!inputs) return;
    for (int i = 0; i < node->control_count; i++) {
      if (!node->controls[i]->def) keep_running(into, map, node->controls[i]);
    }
    map_outputs(into, map, node, copy_node(inliner, into, node, inputs));
  }
}

static bool check_limits(Inliner *inliner, int node_count, Error *error) {
  if (!may_go_on(error)) return false;
  inliner->nodes_left -= node_count + 1;
  if (inliner->depth > DEEPEST_NESTING) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "functions call themselves, or nest deeper than the limit of %d", DEEPEST_NESTING);
  }
  return inliner->nodes_left >= 0 ||
         FAIL(error, CODE_RESOURCE_EXHAUSTED,
              "with its functions inlined, the graph has more than the limit of %d nodes",
              MOST_ENGINE_NODES);
}

// Copies the nodes between the endpoints, with `arguments` for the feeds. Gives the fetches.
static Values copy_between(Inliner *inliner, Rewriter *into, const Graph *source,
                           const Endpoints *endpoints, const NodeList *needed, Values arguments,
                           Arena *temporary) {
  if (has_frames(needed)) {
    const Graph *lowered = lower_frames(source, endpoints, needed, into->graph, into->error);
    return rewriter_check(into, lowered) ? copy_called(inliner, into, lowered, arguments)
                                         : NO_VALUES;
  }
  ValueMap map = ARENA_NEW(temporary, Value *, source->nodes.count);
  if (!rewriter_allocated(into, map) ||
      !rewriter_check(into, check_limits(inliner, needed->count, into->error))) {
    return NO_VALUES;
  }
  for (int i = 0; i < arguments.count; i++) {
    map_value(into, map, endpoints->feeds.items[i], arguments.items[i]);
  }
  inliner->depth++;
  copy_nodes(inliner, into, needed, map);
  inliner->depth--;
  for (int i = 0; i < endpoints->target_count && !into->failed; i++) {
    if (!inliner->depth || !endpoints->targets[i]->def)
      keep_running(into, map, endpoints->targets[i]);
  }
  Value *results = (Value *)mapped_values(into, map, endpoints->fetches).items;
  for (int i = 0; results && i < endpoints->fetches.count; i++) {
    results[i] = as_type(into, results[i], value_type(endpoints->fetches.items[i]));
  }
  return into->failed ? NO_VALUES : (Values){results, endpoints->fetches.count};
}

static Values copy_called(Inliner *inliner, Rewriter *into, const Graph *called, Values arguments) {
  Arena temporary = {0};
  Endpoints endpoints;
  NodeList needed;
  Values results = NO_VALUES;
  if (!into->failed &&
      rewriter_check(into, graph_endpoints(called, &temporary, &endpoints, into->error) &&
                               graph_reach(called, &endpoints, &temporary, &needed, into->error))) {
    results = copy_between(inliner, into, called, &endpoints, &needed, arguments, &temporary);
  }
  arena_free(&temporary);
  return results;
}

typedef Array(const char *) NameList;

static void note_missing_op(Rewriter *root, const char *type, NameList *missing) {
  for (int i = 0; i < missing->count; i++) {
    if (same_text(missing->items[i], type)) return;
  }
  if (missing->count == ERROR_MESSAGE_CAPACITY) return;
  rewriter_allocated(root, ARRAY_PUSH(&root->graph->arena, missing, type));
}

static void find_obstacles(Rewriter *root, const Graph *graph, NameList *missing,
                           const Node **unfed) {
  for (int n = graph->parameters.count; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    if (!node->def || op_is_foreign(node->def) || node_is(node, "_Arg")) {
      note_missing_op(root, node->type, missing);
    } else if (!*unfed && node_has(node, OP_IS_PLACEHOLDER)) {
      *unfed = node;
    }
    for (int i = 0; i < node->body_count; i++)
      find_obstacles(root, node->bodies[i], missing, unfed);
  }
}

static bool check_runnable(Rewriter *root) {
  NameList missing = {0};
  const Node *unfed = NULL;
  find_obstacles(root, root->graph, &missing, &unfed);
  if (root->failed) return false;
  if (missing.count) {
    error_set(root->error, CODE_UNIMPLEMENTED,
              "these outputs need %s that Beck lacks:", missing.count == 1 ? "an op" : "ops");
    for (int i = 0; i < missing.count; i++) {
      error_append(root->error, "%s %s", i ? "," : "", missing.items[i]);
    }
    error_append(root->error, OTHER_ENGINE_HINT);
    return false;
  }
  return !unfed || FAIL(root->error, CODE_INVALID_ARGUMENT,
                        "the placeholder '%s' must be fed a %s tensor of shape %s", unfed->name,
                        dtype_name(unfed->outputs[0].type),
                        shape_text(node_attr(unfed, "shape")->shape).text);
}

static bool fill_root(Rewriter *root, const Graph *source, const Endpoints *endpoints,
                      Arena *temporary) {
  NodeList needed;
  if (!graph_reach(source, endpoints, temporary, &needed, root->error)) return false;
  ValueList parameters = {0};
  for (int i = 0; i < endpoints->feeds.count; i++) {
    const Value feed = endpoints->feeds.items[i];
    push_value(root, &parameters,
               add_parameter(root, feed.node->name, value_type(feed), (ValueFacts){0}));
  }
  Inliner inliner = {source->library, 0, MOST_ENGINE_NODES};
  const Values results =
      copy_between(&inliner, root, source, endpoints, &needed, values_of(&parameters), temporary);
  set_results(root, results);
  return !root->failed && graph_prune_effects(root->graph, root->error) && check_runnable(root);
}

Graph *inline_graph(const Graph *source, const Endpoints *endpoints, Error *error) {
  Rewriter root = {.graph = engine_graph_create(NULL, error), .error = error};
  if (!root.graph) return NULL;
  root.graph->skips_inference = true;
  Arena temporary = {0};
  const bool ok = fill_root(&root, source, endpoints, &temporary);
  arena_free(&temporary);
  if (ok) return root.graph;
  graph_release(root.graph);
  return NULL;
}
