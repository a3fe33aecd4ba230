// Graphs for tests.
#include "support/graphs.h"

#include "ops/registry.h"
#include "runtime/session.h"

static Error error;

Graph *test_graph(void) {
  Graph *graph = graph_create(op_find_any, &error);
  assert_ok(graph, &error);
  assert_true(graph_give_to(graph, test_arena()));
  return graph;
}

static const char *next_name(const Graph *graph) {
  return arena_format(test_arena(), "n%d", graph->nodes.count);
}

Value add_op(Graph *graph, const char *type, Values inputs, Attrs attrs) {
  const NodeSpec spec = {.type = type, .name = next_name(graph), .inputs = inputs, .attrs = attrs};
  Node *node = graph_add(graph, &spec, &error);
  assert_ok(node, &error);
  return node_output(node, 0);
}

Value add_placeholder(Graph *graph, DType type, Shape shape) {
  return add_op(graph, "Placeholder", NO_VALUES,
                ATTRS(type_attr("dtype", type), shape_attr("shape", &shape)));
}

Value add_constant(Graph *graph, const Tensor *tensor) {
  return add_op(graph, "Const", NO_VALUES,
                ATTRS(tensor_attr("value", tensor), type_attr("dtype", tensor->type)));
}

static const Tensor *run_eagerly(const Graph *graph, Value result, Tensors feeds) {
  const Tensor **outputs = ARENA_NEW(test_arena(), const Tensor *, graph->nodes.count);
  for (int n = 0, fed = 0; n <= result.node->id; n++) {
    const Node *node = graph->nodes.items[n];
    const Tensor **inputs = ARENA_NEW(test_arena(), const Tensor *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
      inputs[i] = &outputs[node->inputs[i].node->id][node->inputs[i].index];
    }
    outputs[n] = node_is(node, "Placeholder")
                     ? feeds.items[fed++]
                     : run_op(node->type, (Tensors){inputs, node->input_count}, node->attrs);
  }
  return &outputs[result.node->id][result.index];
}

static const char *outer_types;

const char *last_outer_steps(void) { return outer_types; }

static const char *with_type(const char *types, const TracedStep *step) {
  return arena_format(test_arena(), "%s%s%s", types, *types ? " " : "", step->type);
}

static bool is_repeat(const TracedStep *step, const TracedStep *first) {
  for (; first < step; first++) {
    if (same_text(first->name, step->name) && same_text(first->type, step->type)) return true;
  }
  return false;
}

static const char *list_steps(const Trace *trace) {
  const char *types = outer_types = "";
  const TracedStep *outer = trace->steps.items;
  for (int i = 0; i < trace->steps.count; i++) {
    const TracedStep *step = &trace->steps.items[i];
    if (step->depth == 0) outer_types = with_type(outer_types, outer = step);
    const bool is_in_parts = same_text(outer->type, "_Parts");
    if (step->depth == is_in_parts && !is_repeat(step, outer)) types = with_type(types, step);
  }
  return types;
}

const char *run_graph(Graph *graph, Value result, Tensors feeds, const Tensor **output) {
  ValueList placeholders = {0};
  for (int n = 0; n < graph->nodes.count; n++) {
    if (!node_is(graph->nodes.items[n], "Placeholder")) continue;
    assert_true(ARRAY_PUSH(test_arena(), &placeholders, node_output(graph->nodes.items[n], 0)));
  }
  assert_int_equal(placeholders.count, feeds.count);
  Session *session = session_create(graph, &(SessionOptions){.threads = 2}, &error);
  assert_ok(session, &error);
  const Endpoints endpoints = {.feeds = {placeholders.items, feeds.count},
                               .fetches = VALUES(result)};
  Program *program = session_program(session, &endpoints, &error);
  Tensor fetched = {0};
  Trace trace = {0};
  assert_ok(program &&
                program_run(program, feeds.items, &fetched, &(RunOptions){.trace = &trace}, &error),
            &error);
  *output = test_adopt(fetched);
  const char *types = list_steps(&trace);
  arena_free(&trace.arena);
  session_destroy(session);
  return types;
}

const char *check_against_eager(Graph *graph, Value result, Tensors feeds) {
  const Tensor *output;
  const char *types = run_graph(graph, result, feeds, &output);
  assert_tensor_near(output, run_eagerly(graph, result, feeds), 1e-5);
  return types;
}
