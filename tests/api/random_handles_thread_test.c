// Threads make, share, move, use and close handles of every kind at random, whether or not these
// are still open. FIRST_SEED in the environment picks other sequences.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/checks.h"

enum { THREADS = 4, TURNS = 4000, PLACES = 2 };

// Every object gives 7 in some way. `use` returns that, or anything after an error.
typedef struct {
  const char *name;
  uint64_t (*make)(beck_scope s);
  double (*use)(beck_scope s, uint64_t id);
  uint64_t (*share)(beck_scope s, uint64_t id);  // Or NULL.
} Kind;

static double first(beck_scope s, beck_tensor tensor) { return beck_tensor_real(s, tensor, 0); }
static beck_tensor ones(beck_scope s) { return beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 7)); }

static atomic_int wrapped_blocks;

static void free_block(void *data, size_t size, void *context) {
  free(data);
  wrapped_blocks--;
}

static uint64_t make_tensor(beck_scope s) {
  float *seven = malloc(sizeof *seven);
  if (!seven) abort();
  *seven = 7;
  wrapped_blocks++;
  return beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(1), seven, sizeof *seven, free_block, NULL)
      .id;
}

static double use_tensor(beck_scope s, uint64_t id) {
  const beck_lease lease = beck_tensor_lease(s, (beck_tensor){id}, BECK_FLOAT32);
  return lease.data && first(s, beck_abs(s, (beck_tensor){id})) == 7 ? *(const float *)lease.data
                                                                     : 0;
}

static uint64_t make_buffer(beck_scope s) { return beck_buffer_create(s, "\7", 1).id; }

static double use_buffer(beck_scope s, uint64_t id) {
  const beck_lease lease = beck_buffer_lease(s, (beck_buffer){id});
  return lease.data ? *(const char *)lease.data : 0;
}

static uint64_t make_lease(beck_scope s) {
  return beck_tensor_lease(s, (beck_tensor){make_tensor(s)}, BECK_FLOAT32).id;
}

static double use_lease(beck_scope s, uint64_t id) { return beck_move_id(s, id), 7; }

static uint64_t make_variable(beck_scope s) {
  return beck_variable_create(s, "v", beck_scalar(s, 7)).id;
}

static double use_variable(beck_scope s, uint64_t id) {
  beck_variable_add(s, (beck_variable){id}, beck_scalar(s, 0));
  return first(s, beck_variable_read(s, (beck_variable){id}));
}

static uint64_t make_model(beck_scope s) { return dense_model(s, 7, 2, 0).id; }

static double use_model(beck_scope s, uint64_t id) {
  return first(s, beck_model_call(s, (beck_model){id}, ones(s)));
}

static uint64_t make_function(beck_scope s) {
  return beck_function_define(s, "f", decrement, NULL, BECK_SPECS({BECK_INT32, BECK_SCALAR}), 1).id;
}

static double use_function(beck_scope s, uint64_t id) {
  beck_tensor result;
  beck_function_call(s, (beck_function){id}, BECK_LIST(beck_int(s, 8)), &result, 1);
  return first(s, result);
}

static uint64_t make_graph(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_add(beck_named(g, "seven"), beck_scalar(g, 3), beck_scalar(g, 4));
  return graph.id;
}

static double use_graph(beck_scope s, uint64_t id) {
  const beck_graph graph = {id};
  const beck_tensor grown =
      beck_abs(beck_graph_scope(s, graph), beck_graph_tensor(s, graph, "seven"));
  return first(s, beck_session_fetch(s, beck_session_create(s, graph, NULL), grown));
}

static uint64_t make_node(beck_scope s) {
  return beck_graph_node(s, (beck_graph){make_graph(s)}, "seven").id;
}

static double use_node(beck_scope s, uint64_t id) {
  return 7.0 * (double)beck_tensor_count(s, beck_node_input(s, (beck_node){id}, 1));
}

static uint64_t make_session(beck_scope s) {
  return beck_session_create(s, (beck_graph){make_graph(s)}, NULL).id;
}

static uint64_t runner_of(beck_scope s, uint64_t session) {
  const beck_runner runner = beck_runner_create(s, (beck_session){session});
  beck_runner_fetch_name(s, runner, "seven");
  return runner.id;
}

static uint64_t make_runner(beck_scope s) { return runner_of(s, make_session(s)); }

static double use_runner(beck_scope s, uint64_t id) {
  beck_tensor result;
  beck_runner_run(s, (beck_runner){id}, &result, 1);
  return first(s, result);
}

static double use_session(beck_scope s, uint64_t id) { return use_runner(s, runner_of(s, id)); }

static uint64_t make_layer(beck_scope s) {
  return beck_layer_create(s, "Dense(1, kernel_initializer='ones')").id;
}

static uint64_t network_of(beck_scope s, uint64_t layer) {
  return beck_sequential(s, BECK_SHAPE(-1, 7), BECK_LAYERS({layer}), 1).id;
}

static uint64_t make_network(beck_scope s) { return network_of(s, make_layer(s)); }

static double use_network(beck_scope s, uint64_t id) {
  return first(s, beck_predict(s, (beck_network){id}, ones(s)));
}

static double use_layer(beck_scope s, uint64_t id) {
  const beck_layer layer = {id};
  beck_layer_name(s, layer);
  return use_network(s, network_of(s, id));
}

// With this rate, training changes nothing.
static uint64_t make_optimizer(beck_scope s) { return beck_optimizer_create(s, "SGD(0)").id; }

static uint64_t trainer_of(beck_scope s, uint64_t optimizer) {
  return beck_trainer_create(s, (beck_network){make_network(s)}, (beck_optimizer){optimizer}, "mae",
                             NULL)
      .id;
}

static uint64_t make_trainer(beck_scope s) { return trainer_of(s, make_optimizer(s)); }

static bool note_loss(beck_scope s, const beck_progress *progress, void *loss) {
  return (*(double *)loss = progress->scores.items[0].value) > 0;
}

static double use_trainer(beck_scope s, uint64_t id) {
  double loss = 0;
  const beck_samples samples = {.x = ones(s), .y = beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(1, 1))};
  beck_fit(s, (beck_trainer){id}, samples,
           &(beck_fit_options){.on_step = note_loss, .context = &loss});
  return loss;
}

static double use_optimizer(beck_scope s, uint64_t id) {
  return id ? use_trainer(s, trainer_of(s, id)) : use_trainer(s, 0);
}

#define SHARE(kind)                                         \
  static uint64_t share_##kind(beck_scope s, uint64_t id) { \
    return beck_##kind##_share(s, (beck_##kind){id}).id;    \
  }
SHARE(tensor)
SHARE(buffer)
SHARE(variable)
SHARE(model)
SHARE(function)
SHARE(graph)
SHARE(node)
SHARE(session)
SHARE(network)

#define SHARED(kind) \
  { #kind, make_##kind, use_##kind, share_##kind }
#define UNSHARED(kind) \
  { #kind, make_##kind, use_##kind, NULL }
static const Kind kinds[] = {
    SHARED(tensor),  SHARED(buffer),      SHARED(variable),  SHARED(model),   SHARED(function),
    SHARED(graph),   SHARED(node),        SHARED(session),   SHARED(network), UNSHARED(runner),
    UNSHARED(layer), UNSHARED(optimizer), UNSHARED(trainer), UNSHARED(lease)};
enum { KIND_COUNT = sizeof kinds / sizeof *kinds };

static _Atomic uint64_t handles[KIND_COUNT][PLACES], homes[THREADS];
static atomic_int right_uses[KIND_COUNT], stale_uses, mistakes;

typedef struct {
  pthread_t thread;
  unsigned seed;
  _Atomic uint64_t *home;  // The scope that it makes things in, which any thread may close.
} Worker;

static int draw(Worker *worker, int count) { return rand_r(&worker->seed) % count; }

// A handle may be stale, a call cancelled, and a runner or trainer busy.
static void check_error(beck_scope s, const Kind *kind) {
  const beck_code code = beck_error_code(s);
  const bool may_be_busy = kind->use == use_runner || kind->use == use_trainer;
  stale_uses += code == BECK_INVALID_HANDLE;
  if (code != BECK_OK && code != BECK_INVALID_HANDLE && code != BECK_CANCELLED &&
      (code != BECK_FAILED_PRECONDITION || !may_be_busy)) {
    mistakes++;
    fprintf(stderr, "%s: %s\n", kind->name, beck_error_message(s));
  }
  beck_error_clear(s);
}

static void use(beck_scope s, int kind, uint64_t id) {
  const beck_scope step = beck_scope_nest(s);
  const double result = kinds[kind].use(step, id);
  beck_scope_close(step);
  if (result != 7) beck_fail(s, BECK_INTERNAL, "a wrong result");
  right_uses[kind] += !beck_failed(s);
}

static void take_turn(Worker *worker, beck_scope s) {
  const int index = draw(worker, KIND_COUNT), action = draw(worker, 32);
  const Kind *kind = &kinds[index];
  _Atomic uint64_t *place = &handles[index][draw(worker, PLACES)];
  if (beck_error_code((beck_scope){*worker->home}) == BECK_INVALID_HANDLE) {
    beck_close_id(atomic_exchange(worker->home, beck_scope_open(NULL).id));
  }
  const beck_scope home = {*worker->home};
  if (action < 6) {
    const uint64_t made = kind->make(home);  // A cancel may leave it half made.
    beck_close_id(beck_failed(home) ? made : atomic_exchange(place, made));
  } else if (action < 9 && kind->share) {
    beck_close_id(atomic_exchange(place, kind->share(home, *place)));
  } else if (action == 9) {
    beck_move_id(home, *place);
  } else if (action == 10) {
    beck_detach_id(s, *place);
  } else if (action == 11) {
    beck_close_id(*place);
  } else if (action == 12) {
    beck_model_cancel((beck_model){*place});
    beck_session_cancel((beck_session){*place});
    beck_scope_cancel((beck_scope){homes[draw(worker, THREADS)]});
  } else if (action == 13 && !draw(worker, 4)) {
    beck_close_id(homes[draw(worker, THREADS)]);
  } else if (action == 14) {
    use(s, index, handles[draw(worker, KIND_COUNT)][0]);
  } else if (action == 15) {
    beck_live_handles((beck_handle_info[64]){{0}}, 64);
  } else {
    use(s, index, *place);
  }
  check_error(s, kind);
  check_error(home, kind);
}

static void *work(void *worker) {
  const beck_scope s = beck_scope_open(NULL);
  for (int turn = 0; turn < TURNS; turn++) take_turn(worker, s);
  beck_scope_close(s);
  return NULL;
}

static void random_calls_give_right_results_or_plain_errors(void **state) {
  const char *given = getenv("FIRST_SEED");
  Worker workers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    workers[i] = (Worker){.seed = (given ? strtoul(given, NULL, 10) : 1) + i, .home = &homes[i]};
    assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
  for (int i = 0; i < THREADS; i++) beck_close_id(homes[i]);
  for (int i = 0; i < KIND_COUNT; i++) {
    for (int j = 0; j < PLACES; j++) beck_close_id(handles[i][j]);
    if (right_uses[i] < 20) FAIL_TEST("a %s was used only %d times", kinds[i].name, right_uses[i]);
  }
  assert_int_equal(mistakes, 0);
  assert_true(stale_uses > TURNS / 10);
  assert_int_equal(live_handles(), 0);
  assert_int_equal(wrapped_blocks, 0);
}

TEST_MAIN(cmocka_unit_test(random_calls_give_right_results_or_plain_errors))
