// Sessions on a cluster of a parameter server and two workers, whose tasks fail.
#include <pthread.h>

#include "engine/servers.h"
#include "support/files.h"

#define TARGET "grpc://127.0.0.1:2220"

// No test waits this long unless it is about a time-out, which is then short.
static const beck_session_options patient = {.target = TARGET, .timeout = 60};
static const beck_session_options hasty = {.target = TARGET, .timeout = 1};

static void the_example_reaches_the_loss_of_one_process(void **state) {
  start_servers();
  FILE *printed = popen("'" BUILD_DIR "/examples/cluster' " TARGET " \"$TEST_ENGINE\"", "r");
  char text[256] = "";
  assert_true(printed && fread(text, 1, sizeof text - 1, printed));
  assert_int_equal(pclose(printed), 0);
  print_message("%s", text);
  const double alone = strtod(strchr(text, '=') + 1, NULL);
  const double together = strtod(strrchr(text, '=') + 1, NULL);
  assert_true(alone > 0 && alone < 0.2);  // Guessing gives 0.62.
  assert_true(fabs(together - alone) < 1e-3 * alone);

  // The weights and the optimizer's state are all on the parameter server, and outlive the client.
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope ps = beck_on_device(beck_graph_scope(s, graph), "/job:ps/task:0");
  const beck_variable steps =
      beck_variable_create(ps, "optimizer/iterations", beck_zeros(s, BECK_INT64, BECK_SCALAR));
  const beck_session session = beck_session_create(s, graph, &patient);
  assert_prints(s, beck_session_fetch(s, session, beck_variable_read(ps, steps)), "int64 [] = 200");
  assert_contains(text_of(s, beck_session_devices(s, session)), "/job:worker/replica:0/task:1/");
}

// A count on the parameter server, to which worker 1 adds the number of steps that its loop is
// about to take, up to 100.
typedef struct {
  beck_session session;
  beck_tensor count;
  beck_runner runner;
} Counter;

static Counter counter_create(beck_scope s, const beck_session_options *options) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph), ps = beck_on_device(g, "/job:ps/task:0");
  const beck_scope worker = beck_on_device(g, "/job:worker/task:1");
  const beck_variable count =
      beck_variable_create(ps, "count", beck_zeros(s, BECK_FLOAT64, BECK_SCALAR));
  beck_tensor left = beck_input(worker, "steps", BECK_INT64, BECK_SCALAR);
  const beck_node add = beck_variable_add(
      ps, count, beck_minimum(worker, beck_cast(worker, left, BECK_FLOAT64), beck_scalar(s, 100)));
  beck_while_loop(worker, is_above_zero, decrement, NULL, &left, 1, &left);
  const beck_session session = beck_session_create(s, graph, options);
  const Counter counter = {session, beck_variable_read(ps, count), beck_runner_create(s, session)};
  beck_runner_fetch(s, counter.runner, left);
  beck_runner_target(s, counter.runner, add);
  return counter;
}

static void counter_add(beck_scope s, const Counter *counter, int64_t steps) {
  beck_runner_feed_name(s, counter->runner, "steps", beck_int(s, steps));
  beck_runner_run(s, counter->runner, &(beck_tensor){0}, 1);
}

static int64_t counter_read(beck_scope s, const Counter *counter) {
  return (int64_t)beck_tensor_real(s, beck_session_fetch(s, counter->session, counter->count), 0);
}

static Counter counter_at_three(beck_scope s) {
  start_servers();
  const Counter counter = counter_create(s, &patient);
  beck_session_initialize(s, counter.session);
  counter_add(s, &counter, 3);
  assert_int_equal(counter_read(s, &counter), 3);
  return counter;
}

typedef struct {
  const Counter *counter;
  bool kills;
} Saboteur;

// Acts once the count shows that the run is under way.
static void *interfere(void *context) {
  const Saboteur *saboteur = context;
  const beck_scope s = beck_scope_open(NULL);
  while (counter_read(s, saboteur->counter) < 10 && !beck_failed(s)) sched_yield();
  beck_scope_close(s);
  if (saboteur->kills) {
    kill_server(WORKER_1);
  } else {
    beck_session_cancel(saboteur->counter->session);
  }
  return NULL;
}

static void run_for_ever(beck_scope s, Saboteur saboteur) {
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, interfere, &saboteur), 0);
  counter_add(s, saboteur.counter, INT64_MAX);
  pthread_join(thread, NULL);
}

static void check_goes_on(beck_scope s, const Counter *counter) {
  const int64_t before = counter_read(s, counter);
  counter_add(s, counter, 2);
  assert_fine(s);
  assert_int_equal(counter_read(s, counter), before + 2);
}

static void a_run_is_cancelled(void **state) {
  const beck_scope s = scope_of(state);
  const Counter counter = counter_at_three(s);
  run_for_ever(s, (Saboteur){&counter, false});
  assert_error(s, BECK_CANCELLED, "cancelled");
  assert_int_equal(counter_read(s, &counter), 103);
  check_goes_on(s, &counter);
}

static void variables_are_saved_and_restored_through_the_client(void **state) {
  const beck_scope s = scope_of(state);
  const Counter counter = counter_at_three(s);
  beck_session_save(s, counter.session, BECK_VARIABLES, scratch_path("count"));
  counter_add(s, &counter, 4);
  beck_session_restore(s, counter.session, BECK_VARIABLES, scratch_path("count"));
  assert_int_equal(counter_read(s, &counter), 3);
}

static void a_worker_dies_during_a_run(void **state) {
  const beck_scope s = scope_of(state);
  const Counter counter = counter_at_three(s);
  run_for_ever(s, (Saboteur){&counter, true});
  assert_error(s, BECK_UNAVAILABLE, "a task of the cluster at '" TARGET "' is down");
  counter_add(s, &counter, 1);
  assert_error(s, BECK_UNAVAILABLE, "/job:worker/replica:0/task:1");
  beck_session_save(s, counter.session, BECK_VARIABLES, scratch_path("rescued"));
  assert_int_equal(counter_read(s, &counter), 103);

  start_servers();
  do {  // Until the other tasks try the worker's address again.
    beck_error_clear(s);
    counter_add(s, &counter, 1);
  } while (beck_error_code(s) == BECK_UNAVAILABLE);
  assert_error(s, BECK_ABORTED, "has restarted");
  assert_int_equal(counter_read(s, &counter), 103);
  check_goes_on(s, &counter);
}

static void a_worker_stops_answering(void **state) {
  const beck_scope s = scope_of(state);
  const Counter counter = counter_at_three(s);
  kill(servers[WORKER_1], SIGSTOP);
  beck_runner_set_options(s, counter.runner, &(beck_run_options){.timeout = 1});
  counter_add(s, &counter, 1);
  kill(servers[WORKER_1], SIGCONT);
  assert_error(s, BECK_DEADLINE_EXCEEDED, "did not answer within the time-out of 1 s");
  beck_runner_set_options(s, counter.runner, NULL);
  counter_add(s, &counter, 1);
}

static void a_task_is_down_from_the_start(void **state) {
  const beck_scope s = scope_of(state);
  const Task victims[] = {WORKER_0, PS};  // The second is the target itself.
  for (int i = 0; i < 2; i++) {
    kill_server(victims[i]);
    counter_create(s, &hasty);
    assert_contains(beck_error_message(s), "the cluster at '" TARGET "'");
    assert_error(s, BECK_DEADLINE_EXCEEDED, "one of its tasks is down");
  }
  counter_at_three(s);
}

int main(int count, char **words) {
  skip_without_libtensorflow();
  if (count > 1) return serve((Task)(words[1][0] - '0'));
  if (!enter_own_network()) {
    puts("skipped: this system allows no network namespace");
    return 77;
  }
  const struct CMUnitTest tests[] = {SCOPED(the_example_reaches_the_loss_of_one_process),
                                     SCOPED(a_run_is_cancelled),
                                     SCOPED(variables_are_saved_and_restored_through_the_client),
                                     SCOPED(a_worker_dies_during_a_run),
                                     SCOPED(a_worker_stops_answering),
                                     SCOPED(a_task_is_down_from_the_start)};
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  for (int task = 0; task < TASK_COUNT; task++) kill_server((Task)task);
  return failures != 0;
}
