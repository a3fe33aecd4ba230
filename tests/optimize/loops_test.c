// Loops and branches: shapes across turns, and recurrences that become scans.
#include "support/loops.h"

#include "optimize/inline.h"
#include "optimize/passes.h"
#include "optimize/specialize.h"

enum { STEPS = 5, BATCH = 2, FEATURES = 3, UNITS = 70 };

static void a_state_may_grow_from_turn_to_turn(void **state) {
  Graph *graph = test_graph();
  const Values inputs =
      VALUES(add_int(graph, 0), add_placeholder(graph, DT_INT32, SCALAR),
             add_constant(graph, STRINGS(SHAPE(1), "a string that is not small")));
  Value p[3];
  Graph *body = body_for(inputs, p);
  giving(body, VALUES(add_binary(body, "AddV2", p[0], add_int(body, 1)), p[1],
                      add_op(body, "ConcatV2", VALUES(p[2], p[2], add_int(body, 0)), NO_ATTRS)));
  const Value size =
      add_op(graph, "Size", VALUES(node_output(add_loop(graph, inputs, body), 2)), NO_ATTRS);
  for (int turns = 0; turns < 4; turns++) {
    const Tensor *result;
    run_graph(graph, size, TENSORS(INTS(SCALAR, turns)), &result);
    assert_tensor_equal(result, INTS(SCALAR, 1 << turns));
  }
}

static void a_recurrence_is_a_scan_if_its_turns_are_known(void **state) {
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(STEPS, BATCH, FEATURES)), *result;
  const Tensor *w = random_tensor(DT_FLOAT, SHAPE(FEATURES, UNITS)),
               *u = random_tensor(DT_FLOAT, SHAPE(UNITS, UNITS));
  Graph *graph = test_graph();
  Value input = add_placeholder(graph, DT_FLOAT, x->shape);
  const char *steps = run_graph(graph, add_recurrence(graph, input, add_int(graph, STEPS), w, u),
                                TENSORS(x), &result);
  assert_tensor_near(result, recur_eagerly(x, w, u), 1e-4);
  assert_contains(steps, "_Dense _Scan");
  assert_null(strstr(steps, "List"));

  graph = test_graph();
  input = add_placeholder(graph, DT_FLOAT, x->shape);
  steps =
      run_graph(graph, add_recurrence(graph, input, add_placeholder(graph, DT_INT32, SCALAR), w, u),
                TENSORS(x, INTS(SCALAR, STEPS)), &result);
  assert_tensor_near(result, recur_eagerly(x, w, u), 1e-4);
  assert_contains(steps, "_While");
}

static void a_long_count_is_not_laid_out_in_memory(void **state) {
  for (int is_long = 0; is_long < 2; is_long++) {
    const int turns = is_long ? (1 << 20) + 1 : 9;
    Graph *graph = test_graph();
    const Values inputs = VALUES(add_int(graph, 0), add_int(graph, turns), add_int(graph, 0));
    Value p[3];
    Graph *body = body_for(inputs, p);
    giving(body, VALUES(add_binary(body, "AddV2", p[0], add_int(body, 1)), p[1],
                        add_binary(body, "Maximum", p[2], p[0])));
    const Value largest = node_output(add_loop(graph, inputs, body), 2);
    Error error;
    Graph *engine = inline_graph(graph, &(Endpoints){.fetches = VALUES(largest)}, &error);
    assert_ok(engine && graph_give_to(engine, test_arena()), &error);
    engine = specialize_graph(engine, NULL, &(Freezer){0}, &error);
    assert_ok(engine && graph_give_to(engine, test_arena()) && optimize_graph(engine, &error),
              &error);
    assert_string_equal(engine->results.items[0].node->type, is_long ? "_While" : "_Scan");
  }
}

// The other branch's shapes do not fit, which matters only if it is taken.
static Value add_choice(Graph *graph, Value selector, Value x) {
  Value p;
  Graph *negate = body_for(VALUES(x), &p);
  giving(negate, VALUES(add_op(negate, "Neg", VALUES(p), NO_ATTRS)));
  Graph *misfit = body_for(VALUES(x), &p);
  giving(misfit,
         VALUES(add_binary(misfit, "Mul", p, add_constant(misfit, FLOATS(SHAPE(3), 1, 2, 3)))));
  const Attrs attrs = ATTRS(types_attr("Tout", (DType[]){DT_FLOAT}, 1), int_attr("branches", 2),
                            bool_attr("is_if", true));
  return node_output(
      with_bodies(add_op(graph, "_Case", VALUES(selector, x), attrs), negate, misfit), 0);
}

static void only_the_chosen_branch_runs(void **state) {
  const Tensor *yes = TENSOR(DT_BOOL, SCALAR, 1), *pair = FLOATS(SHAPE(2), 1, 2), *result;
  Graph *graph = test_graph();
  Value x = add_placeholder(graph, DT_FLOAT, pair->shape);
  const Value chosen = add_choice(graph, add_placeholder(graph, DT_BOOL, SCALAR), x);
  assert_string_equal(run_graph(graph, chosen, TENSORS(pair, yes), &result), "_Case");
  assert_tensor_equal(result, FLOATS(SHAPE(2), -1, -2));

  graph = test_graph();
  x = add_placeholder(graph, DT_FLOAT, pair->shape);
  assert_null(strstr(
      run_graph(graph, add_choice(graph, add_constant(graph, yes), x), TENSORS(pair), &result),
      "_Case"));
  assert_tensor_equal(result, FLOATS(SHAPE(2), -1, -2));
}

TEST_MAIN(cmocka_unit_test(a_state_may_grow_from_turn_to_turn),
          cmocka_unit_test(a_recurrence_is_a_scan_if_its_turns_are_known),
          cmocka_unit_test(a_long_count_is_not_laid_out_in_memory),
          cmocka_unit_test(only_the_chosen_branch_runs))
