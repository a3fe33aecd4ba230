// Sessions and runners.
#include "api/checks.h"
#include "formats/message.h"
#include "proto/config.pb-c.h"

static void a_runner_is_fed_anew_while_its_graph_grows(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor x = beck_input(g, "x", BECK_FLOAT64, BECK_SHAPE(-1));
  const beck_tensor sum = beck_sum(beck_named(g, "sum"), x, beck_int(s, 0));
  const beck_session session = beck_session_create(s, graph, NULL);
  const beck_runner runner = beck_runner_create(s, session);
  beck_tensor results[2];
  beck_runner_fetch_name(s, runner, "sum:0");
  beck_runner_run(s, runner, results, 1);
  assert_error(s, BECK_INVALID_ARGUMENT, "'x'");
  beck_runner_feed(s, runner, x, BECK_FLOATS(s, 1, 2));
  beck_runner_run(s, runner, results, 1);
  assert_prints(s, results[0], "float64 [] = 3");

  const beck_variable total =
      beck_variable_create(g, "total", beck_zeros(s, BECK_FLOAT64, BECK_SCALAR));
  beck_session_initialize(s, session);
  beck_runner_target(s, runner, beck_variable_add(g, total, sum));
  beck_runner_fetch(s, runner, beck_neg(g, x));
  for (int i = 0; i < 2; i++) {
    beck_runner_feed_name(s, runner, "x", i ? BECK_FLOATS(s, 0.1) : BECK_FLOATS(s, 1, 2, 3));
    beck_runner_run(s, runner, BECK_ALL(results));
  }
  assert_prints(s, results[1], "float64 [1] = [-0.1]");
  assert_prints(s, beck_session_fetch(s, session, beck_variable_read(g, total)),
                "float64 [] = 6.1");
  beck_runner_run(s, runner, results, 1);
  assert_error(s, BECK_INVALID_ARGUMENT, "the number of results is 1, but that of fetches is 2");
  beck_runner_feed(s, runner, x, beck_ones(s, BECK_INT32, BECK_SHAPE(1)));
  beck_runner_run(s, runner, BECK_ALL(results));
  assert_error(s, BECK_INVALID_ARGUMENT, "int32");
}

static void each_session_has_variables_of_its_own(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_variable first = beck_variable_create(g, "v", beck_int(s, 1));
  const beck_tensor second = beck_variable_read(
      g, beck_variable_create(g, "v", beck_neg(g, beck_variable_read(g, first))));
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  assert_prints(s, beck_session_fetch(s, session, second), "int32 [] = -1");
  beck_session_fetch(s, beck_session_create(s, graph, NULL), second);
  assert_error(s, BECK_FAILED_PRECONDITION, "v_1");
}

static void a_graph_and_its_sessions_close_in_any_order(void **state) {
  const beck_scope s = scope_of(state), builder = beck_scope_nest(s);
  const beck_graph graph = beck_graph_create(builder);
  add_countdown(beck_graph_scope(builder, graph));
  const beck_runner runner = beck_runner_create(s, beck_session_create(builder, graph, NULL));
  const beck_node node = beck_graph_node(s, graph, "zero");
  beck_scope_close(builder);
  beck_runner_feed_name(s, runner, "steps", beck_int(s, 3));
  beck_runner_fetch_name(s, runner, "zero");
  beck_tensor result;
  beck_runner_run(s, runner, &result, 1);
  beck_close(runner);
  assert_prints(s, result, "int64 [] = 0");
  assert_string_equal(beck_node_describe(s, node).type, "StatelessWhile");
}

static void marked_tensors_are_not_fed_or_fetched(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_tensor one = beck_constant(beck_graph_scope(s, graph), beck_int(s, 1));
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_graph_prevent_feeding(s, graph, one);
  beck_runner_feed(s, beck_runner_create(s, session), one, beck_int(s, 2));
  assert_error(s, BECK_INVALID_ARGUMENT, "'Const' is marked as not to be fed");
  assert_prints(s, beck_session_fetch(s, session, one), "int32 [] = 1");
  beck_graph_prevent_fetching(s, graph, beck_tensor_node(s, one));
  beck_session_fetch(s, session, one);
  assert_error(s, BECK_INVALID_ARGUMENT, "not to be fetched");
  beck_session_create(s, graph, &(beck_session_options){.target = "elsewhere"});
  assert_error(s, BECK_UNIMPLEMENTED, "'elsewhere'");
}

static beck_runner countdown_runner(beck_scope s, int64_t steps,
                                    const beck_session_options *options) {
  const beck_graph graph = beck_graph_create(s);
  add_countdown(beck_graph_scope(s, graph));
  const beck_runner runner = beck_runner_create(s, beck_session_create(s, graph, options));
  beck_runner_feed_name(s, runner, "steps", beck_int(s, steps));
  beck_runner_fetch_name(s, runner, "zero");
  return runner;
}

static void endless_runs_time_out(void **state) {
  const beck_scope s = scope_of(state);
  // One millisecond, in field 2 of a RunOptions and field 11 of a ConfigProto.
  const beck_run_options options[] = {
      {.timeout = 0.001}, {0, false, {"\x10\x01", 2}}, {.timeout = 0}};
  for (int i = 0; i < 3; i++) {
    const beck_session_options session = {.config = {"\x58\x01", i == 2 ? 2 : 0}};
    const beck_runner runner = countdown_runner(s, INT64_MAX, &session);
    beck_runner_set_options(s, runner, &options[i]);
    beck_runner_run(s, runner, &(beck_tensor){0}, 1);
    assert_error(s, BECK_DEADLINE_EXCEEDED, "time");
  }
}

static void an_endless_initializer_keeps_to_the_sessions_time_out(void **state) {
  NATIVE_ONLY();
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_tensor left = beck_int(g, INT64_MAX);
  beck_while_loop(g, is_above_zero, decrement, NULL, &left, 1, &left);
  beck_variable_create(g, "never", left);
  beck_session_initialize(s,
                          beck_session_create(s, graph, &(beck_session_options){.timeout = 0.001}));
  assert_error(s, BECK_DEADLINE_EXCEEDED, "time");
}

static void a_traced_run_has_step_stats(void **state) {
  const beck_scope s = scope_of(state);
  const beck_runner runner = countdown_runner(s, 2, NULL);
  beck_runner_set_options(s, runner, &(beck_run_options){.trace = true});
  beck_runner_run(s, runner, &(beck_tensor){0}, 1);
  const beck_bytes bytes = beck_buffer_view(s, beck_runner_metadata(s, runner));
  Arena arena = {0};
  Error error;
  const Pb__RunMetadata *metadata = message_unpack(&pb__run_metadata__descriptor,
                                                   (Bytes){bytes.data, bytes.size}, &arena, &error);
  assert_ok(metadata, &error);
  const Pb__DeviceStepStats *device = metadata->step_stats->dev_stats[0];
  int loops = 0;
  for (size_t i = 0; i < device->n_node_stats; i++)
    loops += same_text(device->node_stats[i]->node_name, "zero");
  assert_int_equal(loops, 1);
  arena_free(&arena);
}

TEST_MAIN(SCOPED(a_runner_is_fed_anew_while_its_graph_grows),
          SCOPED(each_session_has_variables_of_its_own),
          SCOPED(a_graph_and_its_sessions_close_in_any_order),
          SCOPED(marked_tensors_are_not_fed_or_fetched), SCOPED(endless_runs_time_out),
          SCOPED(an_endless_initializer_keeps_to_the_sessions_time_out),
          SCOPED(a_traced_run_has_step_stats))
