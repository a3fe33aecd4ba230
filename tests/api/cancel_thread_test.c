// A scope's cancel and time-out stop whatever it is doing, and nothing else.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "api/checks.h"

static void spin(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  outputs[0] = beck_sub(s, beck_int(s, 3), inputs[0]);
}

static void loop_forever(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                         void *context) {
  beck_while_loop(s, is_above_zero, spin, NULL, inputs, 1, outputs);
}

static void eager_loop(beck_scope s) {
  loop_forever(s, BECK_ITEMS(beck_tensor, beck_int(s, 1)), &(beck_tensor){0}, NULL);
}

static void function_call(beck_scope s) {
  const beck_function function = beck_function_define(s, "forever", loop_forever, NULL,
                                                      BECK_SPECS({BECK_INT32, BECK_SCALAR}), 1);
  beck_function_call(s, function, BECK_LIST(beck_int(s, 1)), &(beck_tensor){0}, 1);
}

static beck_model countdown_model(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  add_countdown(beck_graph_scope(s, graph));
  return model_of(s, graph, 1);
}

static void model_call(beck_scope s) {
  beck_model_call(s, countdown_model(s), beck_int(s, INT64_MAX));
}

static void call_on_tape(beck_scope s) { model_call(beck_tape_open(s)); }

// Loading runs the node that fills a graph's tables.
static void model_load(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_tensor never;
  loop_forever(g, BECK_ITEMS(beck_tensor, beck_constant(g, beck_int(s, 1))), &never, NULL);
  beck_apply(beck_named(g, "init_all_tables"), "Assert",
             BECK_LIST(beck_equal(g, never, never), never), NULL, 0, NULL, 0);
  model_of(s, graph, 1);
}

static beck_trainer make_trainer(beck_scope s, beck_network *network) {
  *network = beck_sequential(
      s, BECK_SHAPE(-1, 3),
      BECK_LAYERS(beck_layer_dense(s, 4, "tanh"), beck_layer_create(s, "BatchNormalization"),
                  beck_layer_dropout(s, 0.25F), beck_layer_dense(s, 1, NULL)),
      1);
  return beck_trainer_create(s, *network, beck_optimizer_create(s, "Adam"), "mse", NULL);
}

static beck_samples make_samples(beck_scope s) {
  return (beck_samples){
      .x = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(3, 3), 1, 2, 3, 0, 1, 0, 2, 2, 1),
      .y = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(3, 1), 1, 0, 2)};
}

static void endless_fit(beck_scope s) {
  beck_fit(s, make_trainer(s, &(beck_network){0}), make_samples(s),
           &(beck_fit_options){.steps = INT64_MAX});
}

static void (*const endless[])(beck_scope s) = {eager_loop,   function_call, model_call,
                                                call_on_tape, model_load,    endless_fit};
enum { ENDLESS_COUNT = sizeof endless / sizeof *endless };

static void a_time_out_ends_each_endless_call(void **state) {
  const beck_scope s = scope_of(state);
  beck_scope_set_timeout(s, 0.02);
  for (int i = 0; i < ENDLESS_COUNT; i++) {
    endless[i](beck_scope_nest(s));
    assert_error(s, BECK_DEADLINE_EXCEEDED, "time-out");
    assert_int_equal(beck_tensor_int(s, beck_int(s, i), 0), i);
  }
  beck_scope_set_timeout(s, -1);
  assert_error(s, BECK_INVALID_ARGUMENT, "-1 seconds");
  beck_scope_set_timeout(s, 0);
  assert_prints(s, beck_model_call(s, countdown_model(s), beck_int(s, 1000)), "int64 [] = 0");
}

static void *cancel_soon(void *scope) {
  usleep(20000);
  beck_scope_cancel(*(beck_scope *)scope);
  return NULL;
}

static void a_cancel_ends_each_endless_call(void **state) {
  const beck_scope s = scope_of(state);
  for (int i = 0; i < ENDLESS_COUNT; i++) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_soon, *state), 0);
    endless[i](s);
    pthread_join(thread, NULL);
    assert_error(s, BECK_CANCELLED, "cancelled");
    assert_fine(s);
  }
}

static void a_cancel_waits_for_its_scope_and_spares_others(void **state) {
  const beck_scope s = scope_of(state), other = beck_scope_open(NULL);
  const beck_model model = countdown_model(s);
  beck_fail(s, BECK_ABORTED, "an earlier error");
  beck_scope_cancel(s);
  beck_scope_cancel((beck_scope){model.id});
  assert_prints(other, beck_model_call(other, model, beck_int(other, 9)), "int64 [] = 0");
  assert_error(s, BECK_ABORTED, "earlier");
  assert_error(s, BECK_CANCELLED, "cancelled");
  beck_scope_close(other);
  beck_scope_cancel(other);
}

static bool count_step(beck_scope s, const beck_progress *progress, void *steps) {
  return ++*(int *)steps > 0;
}

// Wherever a time-out strikes, the step was made whole or not at all.
static void a_fit_that_is_stopped_again_and_again_gives_the_same_bits(void **state) {
  const beck_scope s = scope_of(state);
  enum { STEPS = 300 };
  const beck_samples samples = make_samples(s);
  beck_network stopped, unbroken;
  const beck_trainer trainer = make_trainer(s, &stopped);
  int steps = 0, stops = 0;
  beck_fit_options options = {.steps = 1, .on_step = count_step, .context = &steps};
  for (double timeout = 0; steps < STEPS; options.steps = STEPS - steps) {
    const int before = steps;
    beck_scope_set_timeout(s, timeout);
    beck_fit(s, trainer, samples, &options);
    stops += beck_failed(s);
    if (beck_failed(s)) assert_error(s, BECK_DEADLINE_EXCEEDED, "time-out");
    timeout = steps == before ? 1.05 * timeout : 1e-6;
  }
  beck_scope_set_timeout(s, 0);
  assert_true(stops > STEPS / 2);
  beck_fit(s, make_trainer(s, &unbroken), samples, &(beck_fit_options){.steps = STEPS});
  for (int i = 0; i < beck_network_weight_count(s, stopped); i++) {
    assert_prints(s, beck_variable_read(s, beck_network_weight(s, stopped, i).variable),
                  text_of(s, beck_variable_read(s, beck_network_weight(s, unbroken, i).variable)));
  }
}

TEST_MAIN(SCOPED(a_time_out_ends_each_endless_call), SCOPED(a_cancel_ends_each_endless_call),
          SCOPED(a_cancel_waits_for_its_scope_and_spares_others),
          SCOPED(a_fit_that_is_stopped_again_and_again_gives_the_same_bits))
