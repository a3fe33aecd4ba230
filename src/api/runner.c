// Runners: the feeds, fetches and targets of a session's runs.
#include "api/session.h"
#include "base/macros.h"
#include "runtime/config.h"

typedef struct {
  Object object;
  SharedSession *shared;
  atomic_bool is_in_use;
  Arena arena;
  ValueList feeds, fetches;
  Array(Tensor) values;  // Of the feeds.
  NodeList targets;
  Program *program;  // NULL until a run has found it for the present lists.
  RunConfig config;
  Trace trace;
} Runner;

static void destroy_runner(Object *object) {
  Runner *runner = (Runner *)object;
  for (int i = 0; i < runner->values.count; i++) tensor_release(&runner->values.items[i]);
  arena_free(&runner->trace.arena);
  arena_free(&runner->arena);
  object_release(&runner->shared->object);
  mem_free(runner);
}

static const ObjectKind runner_kind = {"runner", .destroy = destroy_runner};

beck_runner beck_runner_create(beck_scope scope, beck_session session) {
  CALL(scope);
  SharedSession *shared = pin_session(call, session);
  Runner *runner = shared ? check_memory(call, MEM_NEW(Runner, 1)) : NULL;
  if (!runner) return (beck_runner){0};
  object_init(&runner->object, &runner_kind);
  runner->shared = (SharedSession *)object_retain(&shared->object);
  return (beck_runner){give_object(call, KIND_RUNNER, &runner->object, NULL)};
}

static void put_down(void *pointer) {
  Runner *runner = pointer;
  atomic_store_explicit(&runner->is_in_use, false, memory_order_release);
  object_release(&runner->object);
}

// The runner is this call's alone until it ends.
static Runner *take_runner(Call *call, beck_runner handle) {
  Runner *runner = pin_object(call, handle.id, KIND_RUNNER);
  if (!runner) return NULL;
  if (atomic_exchange(&runner->is_in_use, true)) {
    error_set(call->error, CODE_FAILED_PRECONDITION,
              "the runner is in use: give each thread its own");
    return NULL;
  }
  object_retain(&runner->object);  // A call's arena outlasts its pins.
  return arena_defer(&call->arena, put_down, runner) ? runner : check_memory(call, NULL);
}

static bool check_access(Call *call, const Runner *runner, Access access, Value value) {
  return value.node && canvas_check_access(runner->shared->canvas, access, value, call->error);
}

static Value named_value(Call *call, const Runner *runner, const char *name) {
  return runner ? find_value(call, runner->shared->canvas, name) : (Value){0};
}

static void feed(Call *call, Runner *runner, Value value, beck_tensor handle) {
  const Tensor *tensor = runner && value.node ? pin_tensor(call, handle, value_type(value)) : NULL;
  if (!tensor) return;
  int place = 0;
  while (place < runner->feeds.count && !value_equal(runner->feeds.items[place], value)) place++;
  if (place == runner->feeds.count) {
    if (!check_access(call, runner, ACCESS_FEED, value)) return;
    runner->program = NULL;
    if (!ARRAY_PUSH(&runner->arena, &runner->values, (Tensor){0}) ||
        !ARRAY_PUSH(&runner->arena, &runner->feeds, value)) {
      runner->values.count = runner->feeds.count;
      out_of_memory(call->error);
      return;
    }
  }
  tensor_release(&runner->values.items[place]);
  runner->values.items[place] = tensor_share(tensor);
}

static void fetch(Call *call, Runner *runner, Value value) {
  if (!runner || !check_access(call, runner, ACCESS_FETCH, value)) return;
  runner->program = NULL;
  if (!ARRAY_PUSH(&runner->arena, &runner->fetches, value)) out_of_memory(call->error);
}

static void target(Call *call, Runner *runner, Node *node) {
  if (!runner || !check_access(call, runner, ACCESS_FETCH, node_output(node, 0))) return;
  runner->program = NULL;
  if (!ARRAY_PUSH(&runner->arena, &runner->targets, node)) out_of_memory(call->error);
}

void beck_runner_feed(beck_scope scope, beck_runner runner, beck_tensor tensor, beck_tensor value) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  feed(call, self, pin_value(call, tensor), value);
}

void beck_runner_feed_name(beck_scope scope, beck_runner runner, const char *name,
                           beck_tensor value) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  feed(call, self, named_value(call, self, name), value);
}

void beck_runner_fetch(beck_scope scope, beck_runner runner, beck_tensor tensor) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  fetch(call, self, pin_value(call, tensor));
}

void beck_runner_fetch_name(beck_scope scope, beck_runner runner, const char *name) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  fetch(call, self, named_value(call, self, name));
}

void beck_runner_target(beck_scope scope, beck_runner runner, beck_node node) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  target(call, self, pin_node(call, node));
}

void beck_runner_target_name(beck_scope scope, beck_runner runner, const char *name) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  target(call, self, self ? find_node(call, self->shared->canvas, name) : NULL);
}

void beck_runner_set_options(beck_scope scope, beck_runner runner,
                             const beck_run_options *options) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  const beck_run_options given = options ? *options : (beck_run_options){0};
  RunConfig config;
  int64_t timeout;
  if (!self || !read_timeout(call, given.timeout, &timeout) ||
      !check_bytes(call, given.message.data, given.message.size) ||
      !run_config_unpack(&config, borrow_bytes(given.message.data, given.message.size),
                         call->error)) {
    return;
  }
  if (timeout) config.timeout = timeout;
  config.traces |= given.trace;
  self->config = config;
}

static bool run(Call *call, Runner *runner, Tensor *results) {
  const Endpoints endpoints = {{runner->feeds.items, runner->feeds.count},
                               {runner->fetches.items, runner->fetches.count},
                               runner->targets.items,
                               runner->targets.count};
  const Tensor **feeds = CALL_NEW(call, const Tensor *, runner->feeds.count);
  if (!feeds) return false;
  for (int i = 0; i < runner->feeds.count; i++) feeds[i] = &runner->values.items[i];
  if (!runner->program)
    runner->program = session_program(runner->shared->session, &endpoints, call->error);
  arena_free(&runner->trace.arena);
  runner->trace = (Trace){0};
  const RunOptions options = {
      .timeout = runner->config.timeout ? runner->config.timeout : runner->shared->timeout,
      .trace = runner->config.traces ? &runner->trace : NULL};
  return runner->program && program_run(runner->program, feeds, results, &options, call->error);
}

void beck_runner_run(beck_scope scope, beck_runner runner, beck_tensor *results, int count) {
  CALL(scope);
  Runner *self = take_runner(call, runner);
  if (self && check_array(call, results, count, "results") &&
      CHECK(call, count == self->fetches.count,
            "the number of results is %d, but that of fetches is %d", count, self->fetches.count)) {
    Tensor *tensors = CALL_NEW(call, Tensor, count);
    const bool has_run = tensors && run(call, self, tensors);
    for (int i = 0; has_run && i < count; i++) results[i] = give_tensor(call, &tensors[i]);
  }
  zero_on_failure(call, results, count);
}

beck_buffer beck_runner_metadata(beck_scope scope, beck_runner runner) {
  CALL(scope);
  const Runner *self = take_runner(call, runner);
  Bytes message;
  return self && trace_pack(&self->trace, &message, call->error) ? give_buffer(call, message)
                                                                 : (beck_buffer){0};
}
