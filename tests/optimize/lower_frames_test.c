// TF1's branches and loops, built by hand. tests/models runs some that TensorFlow built.
#include "runtime/session.h"
#include "support/loops.h"

static Error error;

static Value apply(const char *type, Value a, Value b) {
  return add_op(a.node->graph, type, VALUES(a, b), NO_ATTRS);
}

static Value side(bool is_true, Value value, Value predicate) {
  return node_output(apply("Switch", value, predicate).node, is_true);
}

static Value after(Node *control, const char *type, Values inputs) {
  const NodeSpec spec = {.type = type,
                         .name = arena_format(test_arena(), "after%d", control->graph->nodes.count),
                         .inputs = inputs,
                         .controls = &control,
                         .control_count = 1};
  Node *node = graph_add(control->graph, &spec, &error);
  assert_ok(node, &error);
  return node_output(node, 0);
}

static const char *assert_gives(Value result, int input, int expected) {
  const Tensor *output;
  const char *steps = run_graph(result.node->graph, result, TENSORS(INTS(SCALAR, input)), &output);
  assert_tensor_equal(output, INTS(SCALAR, expected));
  return steps;
}

static void assert_refused(Value x, Value result, int input, Code code, const char *part) {
  Session *session = session_create(x.node->graph, &(SessionOptions){.threads = 1}, &error);
  assert_ok(session, &error);
  const Endpoints endpoints = {.feeds = VALUES(x), .fetches = VALUES(result)};
  assert_fails(session_run_once(session, &endpoints, TENSORS(INTS(SCALAR, input)).items,
                                &(Tensor){0}, &error),
               &error, code, part);
  session_destroy(session);
}

static Value new_input(void) { return add_placeholder(test_graph(), DT_INT32, SCALAR); }

static Value is_positive(Value x) { return apply("Greater", x, add_int(x.node->graph, 0)); }

static void the_side_not_taken_does_not_run(void **state) {
  const Value x = new_input(), test = is_positive(x), divisor = side(true, x, test);
  const Value quotient = apply("FloorDiv", side(true, add_int(x.node->graph, 12), test), divisor);
  const Value merged = apply("Merge", quotient, side(false, x, test));
  assert_gives(merged, 4, 3);
  assert_gives(merged, 0, 0);
  assert_gives(node_output(merged.node, 1), 4, 0);
  assert_gives(node_output(merged.node, 1), 0, 1);
}

static void merges_side_by_side_share_a_branch(void **state) {
  const Value x = new_input(), test = is_positive(x), taken = side(true, x, test),
              other = side(false, x, test);
  const Value square = apply("Mul", taken, taken), cube = apply("Mul", square, taken);
  const Value first = apply("Merge", other, square), second = apply("Merge", cube, other);
  const Value sum = apply("Sub", second, first);
  assert_string_equal(assert_gives(sum, 3, 18), "Greater _Case Sub");
  const Value again = apply("Merge", side(true, sum, test), side(false, x, test));
  assert_gives(again, 3, 18);
  assert_gives(again, -3, -3);
}

static void a_value_fetched_from_a_branch_needs_it_taken(void **state) {
  const Value x = new_input(), test = is_positive(x);
  for (int is_true = 0; is_true < 2; is_true++) {
    const Value value = side(is_true, side(is_true, x, test), test);
    assert_gives(value, is_true, is_true);
    assert_refused(x, value, !is_true, CODE_INVALID_ARGUMENT, "not taken");
  }
}

static void the_predicate_waits_for_its_control_inputs(void **state) {
  const Value x = new_input();
  Node *check = apply("Assert", is_positive(x), x).node;
  const Value test = after(check, "Identity", VALUES(is_positive(x)));
  const Value merged = apply("Merge", side(true, x, test), side(false, x, test));
  assert_gives(merged, 1, 1);
  assert_refused(x, merged, -1, CODE_INVALID_ARGUMENT, "assertion failed");
}

static Value enter(const char *type, Value value, bool is_constant) {
  return add_op(value.node->graph, type, VALUES(value),
                ATTRS(string_attr("frame_name", "loop"), bool_attr("is_constant", is_constant)));
}

static void a_loop_updates_a_variable_in_each_turn(void **state) {
  const Value n = new_input();
  Graph *graph = n.node->graph;
  Value total = add_op(graph, "VariableV2", NO_VALUES,
                       ATTRS(type_attr("dtype", DT_INT32), shape_attr("shape", &SCALAR)));
  total = apply("Assign", total, add_int(graph, 100));
  const Value left = add_op(graph, "Merge", VALUES(enter("Enter", n, false), (Value){0}),
                            ATTRS(type_attr("T", DT_INT32)));
  const Value more = apply("Greater", left, enter("Enter", add_int(graph, 0), true));
  Node *fork = apply("Switch", left, add_op(graph, "LoopCond", VALUES(more), NO_ATTRS)).node;
  Node *update = apply("AssignAdd", enter("RefEnter", total, true), node_output(fork, 1)).node;
  const Value next = apply("Sub", node_output(fork, 1), enter("Enter", add_int(graph, 1), true));
  assert_ok(graph_set_input(left.node, 1, after(update, "NextIteration", VALUES(next)), &error),
            &error);
  const Value result =
      apply("AddV2", total, add_op(graph, "Exit", VALUES(node_output(fork, 0)), NO_ATTRS));
  assert_gives(result, 4, 110);
  assert_gives(result, 0, 100);
  assert_refused(n, next, 4, CODE_INVALID_ARGUMENT, "inside a branch or a loop");
}

enum { TURNS = 6, BATCH = 2, FEATURES = 3, UNITS = 10 };

// Gives the Switch, whose side 1 is the state in a turn.
static Node *loop_state(Value first, Value *condition) {
  Graph *graph = first.node->graph;
  const Value state = add_op(graph, "Merge", VALUES(enter("Enter", first, false), (Value){0}),
                             ATTRS(type_attr("T", value_type(first))));
  if (!condition->node) {
    const Value more = apply("Less", state, enter("Enter", add_int(graph, TURNS), true));
    *condition = add_op(graph, "LoopCond", VALUES(more), NO_ATTRS);
  }
  return apply("Switch", state, *condition).node;
}

// Gives the state after the loop.
static Value close_state(Node *fork, Value next) {
  next = add_op(fork->graph, "NextIteration", VALUES(next), NO_ATTRS);
  assert_ok(graph_set_input(fork->inputs[0].node, 1, next, &error), &error);
  return add_op(fork->graph, "Exit", VALUES(node_output(fork, 0)), NO_ATTRS);
}

static Value count_to(Value limit) {
  Graph *graph = limit.node->graph;
  return add_op(graph, "Range", VALUES(add_int(graph, 0), limit, add_int(graph, 1)), NO_ATTRS);
}

// h = tanh([x[t], h] weights), as dynamic_rnn writes it. Row i of x becomes item `order[i]`.
static Value add_dynamic_rnn(Value x, const Tensor *weights, const Tensor *order, bool gives_last) {
  Graph *graph = x.node->graph;
  const Attrs floats = ATTRS(type_attr("dtype", DT_FLOAT));
  const Value rows = add_op(graph, "TensorArrayV3", VALUES(add_int(graph, TURNS)), floats);
  const Value results = add_op(graph, "TensorArrayV3", VALUES(add_int(graph, TURNS)), floats);
  const Value filled =
      add_op(graph, "TensorArrayScatterV3",
             VALUES(rows, add_constant(graph, order), x, node_output(rows.node, 1)), NO_ATTRS);
  const Tensor *zeros =
      run_op("Fill", TENSORS(INTS(SHAPE(2), BATCH, UNITS), FLOATS(SCALAR, 0)), NO_ATTRS);
  Value condition = {0};
  Node *turn = loop_state(add_int(graph, 0), &condition);
  Node *hidden = loop_state(add_constant(graph, zeros), &condition);
  Node *flow = loop_state(node_output(results.node, 1), &condition);
  const Value t = node_output(turn, 1), one = enter("Enter", add_int(graph, 1), true);
  const Value row =
      add_op(graph, "TensorArrayReadV3",
             VALUES(enter("Enter", rows, true), t, enter("Enter", filled, true)), floats);
  const Value joined =
      add_op(graph, "ConcatV2", VALUES(row, node_output(hidden, 1), one), NO_ATTRS);
  const Value sum = apply("MatMul", joined, enter("Enter", add_constant(graph, weights), true));
  const Value h = add_op(graph, "Tanh", VALUES(sum), NO_ATTRS);
  close_state(turn, apply("AddV2", t, one));
  close_state(hidden, h);
  const Value written = close_state(
      flow, add_op(graph, "TensorArrayWriteV3",
                   VALUES(enter("Enter", results, true), t, h, node_output(flow, 1)), NO_ATTRS));
  const Value which = gives_last ? add_int(graph, TURNS - 1)
                                 : count_to(apply("TensorArraySizeV3", results, written));
  return add_op(graph, gives_last ? "TensorArrayReadV3" : "TensorArrayGatherV3",
                VALUES(results, which, written), floats);
}

static void a_loop_over_arrays_is_a_scan_if_it_takes_their_rows_in_order(void **state) {
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(TURNS, BATCH, FEATURES)), *result;
  const Tensor *w = random_tensor(DT_FLOAT, SHAPE(FEATURES, UNITS));
  const Tensor *u = random_tensor(DT_FLOAT, SHAPE(UNITS, UNITS)), *zero = INTS(SCALAR, 0);
  const Tensor *weights = run_op("ConcatV2", TENSORS(w, u, zero), NO_ATTRS);
  for (int kind = 0; kind < 3; kind++) {
    const Tensor *order =
        kind == 2 ? INTS(SHAPE(TURNS), 0, 1, 3, 2, 4, 5) : INTS(SHAPE(TURNS), 0, 1, 2, 3, 4, 5);
    const Value input = add_placeholder(test_graph(), DT_FLOAT, x->shape);
    const char *steps = run_graph(
        input.node->graph, add_dynamic_rnn(input, weights, order, kind == 1), TENSORS(x), &result);
    const Tensor *expected =
        recur_eagerly(run_op("GatherV2", TENSORS(x, order, zero), NO_ATTRS), w, u);
    if (kind == 1)
      expected = run_op("GatherV2", TENSORS(expected, INTS(SCALAR, TURNS - 1), zero), NO_ATTRS);
    assert_tensor_near(result, expected, 1e-4);
    assert_contains(steps, kind == 2 ? "_While" : "_Dense _Scan");
    assert_true((strstr(steps, "TensorArray") != NULL) == (kind == 2));
  }
}

static void a_trigger_waits_for_whichever_branches_are_taken(void **state) {
  const Value x = new_input(), test = is_positive(x), taken = side(true, x, test);
  Graph *graph = x.node->graph;
  const Value is_small = apply("Less", taken, add_int(graph, 5));
  Node *checks[] = {
      apply("Assert", apply("Greater", side(true, taken, is_small), add_int(graph, 1)), x).node,
      apply("Assert", apply("Less", side(false, x, test), add_int(graph, 0)), x).node};
  const NodeSpec spec = {
      .type = "ControlTrigger", .name = "both", .controls = checks, .control_count = 2};
  Node *trigger = graph_add(graph, &spec, &error);
  assert_ok(trigger, &error);
  const Value result = after(trigger, "Neg", VALUES(x));
  assert_gives(result, -1, 1);
  assert_refused(x, result, 0, CODE_INVALID_ARGUMENT, "assertion failed: [0]");
  assert_refused(x, result, 1, CODE_INVALID_ARGUMENT, "assertion failed: [1]");
  assert_gives(result, 2, -2);
  assert_gives(result, 7, -7);
}

static void refuses_what_does_not_nest(void **state) {
  const Value x = new_input(), test = is_positive(x);
  assert_refused(x, apply("AddV2", side(true, x, test), side(false, x, test)), 1,
                 CODE_UNIMPLEMENTED, "different branches");
  assert_refused(x, apply("Merge", side(true, x, test), side(false, x, is_positive(x))), 1,
                 CODE_UNIMPLEMENTED, "one predicate");
  Value deep = x;
  for (int i = 0; i < 200; i++) deep = side(true, deep, is_positive(deep));
  assert_refused(x, deep, 1, CODE_INVALID_ARGUMENT, "limit of 100");
}

TEST_MAIN(cmocka_unit_test(the_side_not_taken_does_not_run),
          cmocka_unit_test(merges_side_by_side_share_a_branch),
          cmocka_unit_test(a_value_fetched_from_a_branch_needs_it_taken),
          cmocka_unit_test(the_predicate_waits_for_its_control_inputs),
          cmocka_unit_test(a_loop_updates_a_variable_in_each_turn),
          cmocka_unit_test(a_loop_over_arrays_is_a_scan_if_it_takes_their_rows_in_order),
          cmocka_unit_test(a_trigger_waits_for_whichever_branches_are_taken),
          cmocka_unit_test(refuses_what_does_not_nest))
