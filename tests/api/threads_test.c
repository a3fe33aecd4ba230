// The API under many threads. Workers count what went wrong, since only the main thread may fail a
// test.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "api/checks.h"

typedef struct Shared {
  void (*work)(beck_scope s, struct Shared *shared);
  _Atomic uint64_t model, tensor, other;
  atomic_int mistakes, successes;
  atomic_bool is_over;
  pthread_t threads[16];
  int thread_count;
} Shared;

static void *run_worker(void *pointer) {
  Shared *shared = pointer;
  const beck_scope s = beck_scope_open(NULL);
  shared->work(s, shared);
  shared->mistakes += beck_failed(s);
  beck_scope_close(s);
  return NULL;
}

static void start_workers(Shared *shared, int count) {
  shared->thread_count = count;
  for (int i = 0; i < count; i++)
    assert_int_equal(pthread_create(&shared->threads[i], NULL, run_worker, shared), 0);
}

static void finish_workers(Shared *shared) {
  shared->is_over = true;
  for (int i = 0; i < shared->thread_count; i++) pthread_join(shared->threads[i], NULL);
  assert_int_equal(shared->mistakes, 0);
}

static void await_success(const Shared *shared) {
  for (const int before = shared->successes; shared->successes == before && !shared->mistakes;)
    sched_yield();
}

// The one failure that a race may cause.
static void tally(beck_scope s, Shared *shared, bool is_right) {
  shared->successes += is_right;
  shared->mistakes += !is_right && beck_error_code(s) != BECK_INVALID_HANDLE;
  beck_error_clear(s);
  sched_yield();
}

static void call_on_latest_input(beck_scope s, Shared *shared) {
  while (!shared->is_over) {
    const beck_tensor y =
        beck_model_call(s, (beck_model){shared->model}, (beck_tensor){shared->tensor});
    tally(s, shared, beck_tensor_real(s, y, 63) == 64 + 7);
    beck_close(y);
  }
}

static void an_input_may_be_closed_during_a_run(void **state) {
  const beck_scope s = scope_of(state);
  Shared shared = {.work = call_on_latest_input, .model = dense_model(s, 64, 8, 1).id};
  start_workers(&shared, 1);
  for (int i = 0; i < 10000; i++) {
    shared.tensor = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(8, 64)).id;
    if (i % 500 == 0) await_success(&shared);
    beck_close_id(shared.tensor);
    beck_close(beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(8, 64)));  // Takes the freed memory.
  }
  finish_workers(&shared);
}

static void call_latest_model(beck_scope s, Shared *shared) {
  for (int i = 0; !shared->is_over; i++)
    tally(s, shared, dense_is_right(s, (beck_model){shared->model}, 1 + i % 3, i % 100));
}

static void a_model_may_be_replaced_while_threads_run_it(void **state) {
  const beck_scope s = scope_of(state);
  Shared shared = {.work = call_latest_model, .model = dense_model(s, 16, 8, 0).id};
  start_workers(&shared, 8);
  for (int i = 0; i < 200; i++) {
    if (i % 10 == 0) await_success(&shared);
    beck_close_id(atomic_exchange(&shared.model, dense_model(s, 16, 8 + i % 5, 0).id));
  }
  beck_close_id(shared.model);
  assert_false(dense_is_right(s, (beck_model){shared.model}, 1, 1));
  assert_error(s, BECK_INVALID_HANDLE, "the model has been closed");
  finish_workers(&shared);
}

static void compare_with_lone_call(beck_scope s, Shared *shared) {
  const void *expected = beck_tensor_data(s, (beck_tensor){shared->other}, BECK_FLOAT32);
  for (int i = 0; i < 50; i++) {
    const beck_tensor scores =
        beck_model_call(s, (beck_model){shared->model}, (beck_tensor){shared->tensor});
    const void *actual = beck_tensor_data(s, scores, BECK_FLOAT32);
    shared->mistakes += !actual || memcmp(actual, expected, 10 * sizeof(float)) != 0;
    beck_close(scores);
  }
}

static void threads_call_one_model_with_no_set_up(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor image = beck_tensor_load(s, DIGITS "/seven.npy");
  Shared shared = {
      .work = compare_with_lone_call,
      .model = beck_model_load(s, DIGITS "/model", NULL).id,
      .tensor = image.id,
      .other = beck_model_call(s, beck_model_load(s, DIGITS "/model", NULL), image).id};
  assert_fine(s);
  start_workers(&shared, 16);
  finish_workers(&shared);
}

static void keep_cancelling(beck_scope s, Shared *shared) {
  while (!shared->is_over) {
    beck_model_cancel((beck_model){shared->model});
    beck_session_cancel((beck_session){shared->other});
    sched_yield();
  }
}

static void a_cancelled_run_leaves_all_as_it_was(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  add_countdown(g);
  const beck_model model = model_of(s, graph, 1);
  const beck_tensor kept = beck_variable_read(g, beck_variable_create(g, "kept", beck_int(s, 42)));
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  const beck_runner runner = beck_runner_create(s, session);
  beck_runner_feed_name(s, runner, "steps", beck_int(s, INT64_MAX));
  beck_runner_fetch_name(s, runner, "zero");

  Shared shared = {.work = keep_cancelling, .model = model.id, .other = session.id};
  start_workers(&shared, 1);
  beck_model_call(s, model, beck_int(s, INT64_MAX));
  const beck_code model_code = beck_error_code(s);
  beck_error_clear(s);
  beck_runner_run(s, runner, &(beck_tensor){0}, 1);
  finish_workers(&shared);
  assert_int_equal(model_code, BECK_CANCELLED);
  assert_error(s, BECK_CANCELLED, "cancelled");
  assert_prints(s, beck_model_call(s, model, beck_int(s, 100)), "int64 [] = 0");
  assert_prints(s, beck_session_fetch(s, session, kept), "int32 [] = 42");
}

static void count_and_grow(beck_scope s, Shared *shared) {
  const beck_scope g = beck_graph_scope(s, (beck_graph){shared->model});
  for (int i = 0; i < 500; i++) {
    beck_variable_add(s, (beck_variable){shared->other}, (beck_tensor){shared->tensor});
    beck_no_op(g);
  }
}

static void threads_share_a_variable_and_a_graph(void **state) {
  const beck_scope s = scope_of(state);
  const beck_variable total = beck_variable_create(s, "total", beck_int(s, 0));
  const beck_graph graph = beck_graph_create(s);
  Shared shared = {
      .work = count_and_grow, .model = graph.id, .tensor = beck_int(s, 1).id, .other = total.id};
  start_workers(&shared, 4);
  finish_workers(&shared);
  assert_prints(s, beck_variable_read(s, total), "int32 [] = 2000");
  assert_true(beck_graph_has_node(s, graph, "NoOp_1999"));
}

static void use_latest_scope(beck_scope s, Shared *shared) {
  while (!shared->is_over) {
    const beck_scope lent = {shared->other};
    const beck_tensor sum = beck_add(lent, beck_int(lent, 1), beck_int(beck_scope_nest(lent), 2));
    tally(s, shared, beck_tensor_int(s, sum, 0) == 3);
  }
}

static void a_scope_may_be_closed_while_it_is_in_use(void **state) {
  Shared shared = {.work = use_latest_scope};
  start_workers(&shared, 1);
  for (int i = 0; i < 5000; i++) {
    shared.other = beck_scope_open(NULL).id;
    if (i % 100 == 0) await_success(&shared);
    beck_close_id(shared.other);
  }
  finish_workers(&shared);
}

TEST_MAIN(SCOPED(an_input_may_be_closed_during_a_run),
          SCOPED(a_model_may_be_replaced_while_threads_run_it),
          SCOPED(threads_call_one_model_with_no_set_up),
          SCOPED(a_cancelled_run_leaves_all_as_it_was),
          SCOPED(threads_share_a_variable_and_a_graph),
          SCOPED(a_scope_may_be_closed_while_it_is_in_use))
