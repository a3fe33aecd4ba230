// Feeds, fetches, variables and errors, as a session's plans handle them.
#include "support/graphs.h"

#include "runtime/session.h"

static Error error;

static void close_session(void *session) { session_destroy(session); }

static Session *open_session(Graph *graph) {
  Session *session = session_create(graph, NULL, &error);
  assert_ok(session, &error);
  assert_true(arena_defer(test_arena(), close_session, session));
  return session;
}

static bool try_run(Session *session, Endpoints endpoints, Tensors feeds, Tensor *fetches) {
  Program *program = session_program(session, &endpoints, &error);
  return program && program_run(program, feeds.items, fetches, NULL, &error);
}

static const Tensor *fetch(Session *session, Value value, Values fed, Tensors feeds) {
  Tensor fetched = {0};
  assert_ok(try_run(session, (Endpoints){fed, VALUES(value), NULL, 0}, feeds, &fetched), &error);
  return test_adopt(fetched);
}

static void run_target(Session *session, Value target, Values fed, Tensors feeds) {
  assert_ok(try_run(session, (Endpoints){fed, NO_VALUES, &target.node, 1}, feeds, NULL), &error);
}

static Value add_input(Graph *graph) {
  return add_placeholder(graph, DT_FLOAT, shape_unknown(UNKNOWN));
}

static Value add_variable(Graph *graph, const char *type) {
  const Shape any = shape_unknown(UNKNOWN);
  return add_op(graph, type, NO_VALUES,
                ATTRS(type_attr("dtype", DT_FLOAT), shape_attr("shape", &any)));
}

static Value add_read(Graph *graph, Value variable) {
  return add_op(graph, "ReadVariableOp", VALUES(variable), ATTRS(type_attr("dtype", DT_FLOAT)));
}

static void shapes_may_change_on_every_run(void **state) {
  Graph *graph = test_graph();
  const Value x = add_input(graph);
  const Value size = add_op(graph, "Cast", VALUES(add_op(graph, "Size", VALUES(x), NO_ATTRS)),
                            ATTRS(type_attr("DstT", DT_FLOAT)));
  const Value y = add_op(graph, "Mul", VALUES(x, size), NO_ATTRS);
  Session *session = open_session(graph);
  for (int i = 0; i < 400; i++) {
    const Tensor *input = random_tensor(DT_FLOAT, SHAPE(i * 7 % 150));
    assert_tensor_equal(fetch(session, y, VALUES(x), TENSORS(input)),
                        run_op("Mul", TENSORS(input, FLOATS(SCALAR, i * 7 % 150)), NO_ATTRS));
  }
}

static void any_value_can_be_fed_and_fetched(void **state) {
  Graph *graph = test_graph();
  const Value constant = add_constant(graph, FLOATS(SHAPE(2), 1, 2));
  const Value shape = add_op(graph, "Shape", VALUES(constant), NO_ATTRS);
  Session *session = open_session(graph);
  const Tensor *fed = FLOATS(SHAPE(3), 4, 5, 6);
  assert_tensor_equal(fetch(session, shape, VALUES(constant), TENSORS(fed)), INTS(SHAPE(1), 3));
  const Tensor *echo = fetch(session, constant, VALUES(constant), TENSORS(fed));
  assert_tensor_equal(echo, fed);
  assert_ptr_not_equal(echo->data, fed->data);
  *(float *)fetch(session, constant, NO_VALUES, NO_TENSORS)->data = 99;
  assert_tensor_equal(fetch(session, constant, NO_VALUES, NO_TENSORS), FLOATS(SHAPE(2), 1, 2));
}

static void a_result_may_go_into_its_own_feed(void **state) {
  Graph *graph = test_graph();
  const Value x = add_input(graph);
  const Value y =
      add_op(graph, "ReverseV2", VALUES(x, add_constant(graph, INTS(SHAPE(1), 0))), NO_ATTRS);
  Session *session = open_session(graph);
  const Tensor *both = FLOATS(SHAPE(4), 1, 2, 3, 4);
  Tensor fetches[2] = {*both};
  const Endpoints endpoints = {VALUES(x), VALUES(y, y), NULL, 0};
  assert_ok(try_run(session, endpoints, TENSORS(both), fetches), &error);
  assert_tensor_equal(both, FLOATS(SHAPE(4), 4, 3, 2, 1));
  assert_tensor_equal(test_adopt(fetches[1]), both);
  fetches[1].data = NULL;
  assert_fails(try_run(session, endpoints, TENSORS(FLOATS(SHAPE(1), 1)), fetches), &error,
               CODE_INVALID_ARGUMENT, "its buffer is float32 [4]");
}

// Changes that come too often to freeze the variable, and then rest.
static void each_run_sees_the_latest_weights(void **state) {
  Graph *graph = test_graph();
  const Value x = add_input(graph), update = add_input(graph),
              weights = add_variable(graph, "VarHandleOp");
  const Value assign = add_op(graph, "AssignVariableOp", VALUES(weights, update), NO_ATTRS);
  const Value add = add_op(graph, "AssignAddVariableOp", VALUES(weights, update), NO_ATTRS);
  const Value y = add_op(graph, "MatMul", VALUES(x, add_read(graph, weights)), NO_ATTRS);
  Session *session = open_session(graph);
  const Tensor *input = random_tensor(DT_FLOAT, SHAPE(2, 20)),
               *now = random_tensor(DT_FLOAT, SHAPE(20, 30));
  Tensor unused = {0};
  assert_false(
      try_run(session, (Endpoints){VALUES(x), VALUES(y), NULL, 0}, TENSORS(input), &unused));
  assert_int_equal(error.code, CODE_FAILED_PRECONDITION);
  run_target(session, assign, VALUES(update), TENSORS(now));
  for (int i = 0; i < 100; i++) {
    if (i < 8 || i > 90) {
      const Tensor *step = random_tensor(DT_FLOAT, SHAPE(20, 30));
      run_target(session, add, VALUES(update), TENSORS(step));
      now = run_op("AddV2", TENSORS(now, step), NO_ATTRS);
    }
    assert_tensor_near(fetch(session, y, VALUES(x), TENSORS(input)),
                       run_op("MatMul", TENSORS(input, now), NO_ATTRS), 1e-5);
  }
}

static void every_kind_of_read_is_frozen(void **state) {
  Graph *graph = test_graph();
  const Value x = add_input(graph), variable = add_variable(graph, "VarHandleOp");
  const Value assign = add_op(graph, "AssignVariableOp", VALUES(variable, x), NO_ATTRS);
  const Value shape = add_op(graph, "VariableShape", VALUES(variable), NO_ATTRS);
  const Value place =
      add_op(graph, "Sub", VALUES(shape, add_constant(graph, INTS(SCALAR, 1))), NO_ATTRS);
  const Value last = add_op(graph, "ResourceGatherNd", VALUES(variable, place),
                            ATTRS(type_attr("dtype", DT_FLOAT)));
  Session *session = open_session(graph);
  const Tensor *values[] = {FLOATS(SHAPE(2), 5, 6), FLOATS(SHAPE(2, 2), 1, 2, 3, 7)};
  for (int i = 0; i < 2; i++) {
    run_target(session, assign, VALUES(x), TENSORS(values[i]));
    Program *program = session_program(session, &(Endpoints){.fetches = VALUES(last)}, &error);
    Tensor result = {0};
    Trace trace = {0};
    assert_ok(
        program && program_run(program, NULL, &result, &(RunOptions){.trace = &trace}, &error),
        &error);
    assert_tensor_equal(test_adopt(result), FLOATS(SCALAR, 6 + i));
    assert_int_equal(trace.steps.count, 0);
    arena_free(&trace.arena);
  }
}

static void a_frozen_gather_counts_batch_dimensions_from_the_end(void **state) {
  Graph *graph = test_graph();
  const Value x = add_input(graph), variable = add_variable(graph, "VarHandleOp");
  const Value assign = add_op(graph, "AssignVariableOp", VALUES(variable, x), NO_ATTRS);
  const Value rows = add_op(graph, "ResourceGather",
                            VALUES(variable, add_constant(graph, INTS(SHAPE(2, 1), 1, 0))),
                            ATTRS(type_attr("dtype", DT_FLOAT), int_attr("batch_dims", -1)));
  Session *session = open_session(graph);
  run_target(session, assign, VALUES(x), TENSORS(FLOATS(SHAPE(2, 2, 2), 0, 1, 2, 3, 4, 5, 6, 7)));
  assert_tensor_equal(fetch(session, rows, NO_VALUES, (Tensors){0}),
                      FLOATS(SHAPE(2, 1, 2), 2, 3, 4, 5));
}

static void reads_and_writes_keep_their_order(void **state) {
  Graph *graph = test_graph();
  const Value counter = add_variable(graph, "VariableV2"),
              one = add_constant(graph, FLOATS(SCALAR, 1));
  const Value reset = add_op(graph, "Assign", VALUES(counter, one), NO_ATTRS);
  const Value before = add_op(graph, "Neg", VALUES(counter), NO_ATTRS);
  const Value after = add_op(graph, "AssignAdd", VALUES(counter, one), NO_ATTRS);
  Session *session = open_session(graph);
  run_target(session, reset, NO_VALUES, NO_TENSORS);
  for (int i = 1; i < 4; i++) {
    Tensor fetches[2] = {0};
    assert_ok(try_run(session, (Endpoints){.fetches = VALUES(after, before)}, NO_TENSORS, fetches),
              &error);
    assert_tensor_equal(test_adopt(fetches[0]), FLOATS(SCALAR, i + 1));
    assert_tensor_equal(test_adopt(fetches[1]), FLOATS(SCALAR, -i));
  }
}

static void shapes_may_depend_on_data(void **state) {
  Graph *graph = test_graph();
  const Value x = add_input(graph);
  const Value kept =
      add_op(graph, "GatherNd", VALUES(x, add_op(graph, "Where", VALUES(x), NO_ATTRS)), NO_ATTRS);
  const Value y = add_op(
      graph, "ExpandDims",
      VALUES(add_op(graph, "Neg", VALUES(kept), NO_ATTRS), add_constant(graph, INTS(SCALAR, 0))),
      NO_ATTRS);
  Session *session = open_session(graph);
  assert_tensor_equal(fetch(session, y, VALUES(x), TENSORS(FLOATS(SHAPE(3), 1, 0, 2))),
                      FLOATS(SHAPE(1, 2), -1, -2));
  assert_tensor_equal(fetch(session, y, VALUES(x), TENSORS(FLOATS(SHAPE(3), 0, 0, 0))),
                      FLOATS(SHAPE(1, 0), 0));
  assert_tensor_equal(fetch(session, y, VALUES(x), TENSORS(FLOATS(SHAPE(3), 3, 4, 5))),
                      FLOATS(SHAPE(1, 3), -3, -4, -5));
}

static Value add_unknown(Graph *graph, const char *type, Value input) {
  Node *node = graph_add(
      graph,
      &(NodeSpec){.type = type, .name = type, .inputs = VALUES(input), .unknown_op_outputs = 1},
      &error);
  assert_ok(node, &error);
  return node_output(node, 0);
}

static void errors_name_their_cause_and_the_next_run_works(void **state) {
  Graph *graph = test_graph();
  const Value x = add_input(graph);
  const Value y =
      add_op(graph, "AddV2", VALUES(x, add_constant(graph, FLOATS(SHAPE(2), 1, 2))), NO_ATTRS);
  const Value exotic = add_unknown(graph, "Second", add_unknown(graph, "First", y));
  Session *session = open_session(graph);
  const Endpoints good = {VALUES(x), VALUES(y), NULL, 0};
  const Tensors pair = TENSORS(FLOATS(SHAPE(2), 1, 1));
  Tensor out = {0};
  assert_fails(try_run(session, (Endpoints){VALUES(x), VALUES(exotic), NULL, 0}, pair, &out),
               &error, CODE_UNIMPLEMENTED, "First, Second");
  assert_fails(try_run(session, (Endpoints){.fetches = VALUES(y)}, NO_TENSORS, &out), &error,
               CODE_INVALID_ARGUMENT, "'n0' must be fed");
  assert_fails(try_run(session, (Endpoints){VALUES(x, x), VALUES(y), NULL, 0}, pair, &out), &error,
               CODE_INVALID_ARGUMENT, "fed twice");
  assert_fails(try_run(session, good, TENSORS(INTS(SHAPE(2), 1, 1)), &out), &error,
               CODE_INVALID_ARGUMENT, "float32, not int32");
  assert_fails(try_run(session, good, TENSORS(FLOATS(SHAPE(3), 1, 1, 1)), &out), &error,
               CODE_INVALID_ARGUMENT, "[3]");
  assert_null(out.data);
  assert_tensor_equal(fetch(session, y, VALUES(x), pair), FLOATS(SHAPE(2), 2, 3));
}

TEST_MAIN(cmocka_unit_test(shapes_may_change_on_every_run),
          cmocka_unit_test(any_value_can_be_fed_and_fetched),
          cmocka_unit_test(a_result_may_go_into_its_own_feed),
          cmocka_unit_test(each_run_sees_the_latest_weights),
          cmocka_unit_test(every_kind_of_read_is_frozen),
          cmocka_unit_test(a_frozen_gather_counts_batch_dimensions_from_the_end),
          cmocka_unit_test(reads_and_writes_keep_their_order),
          cmocka_unit_test(shapes_may_depend_on_data),
          cmocka_unit_test(errors_name_their_cause_and_the_next_run_works))
