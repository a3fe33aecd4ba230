// Sessions.
#include "api/session.h"

#include "api/engine.h"
#include "graph/collections.h"

static void destroy_session(Object *object) {
  SharedSession *shared = (SharedSession *)object;
  if (shared->session) session_destroy(shared->session);
  object_release(&shared->canvas->object);
  mem_free(shared);
}

static const ObjectKind session_kind = {"session", .destroy = destroy_session};

beck_session beck_session_create(beck_scope scope, beck_graph graph,
                                 const beck_session_options *options) {
  CALL(scope);
  Canvas *canvas = pin_graph(call, graph);
  const beck_session_options given = options ? *options : (beck_session_options){0};
  EngineChoice choice = {.name = given.engine,
                         .target = given.target,
                         .config = given.config,
                         .limits.threads = given.threads};
  read_timeout(call, given.timeout, &choice.limits.timeout);
  Engine *engine = choose_engine(call, &choice);
  SharedSession *shared =
      canvas && call_ok(call) ? check_memory(call, MEM_NEW(SharedSession, 1)) : NULL;
  if (!shared) return (beck_session){0};
  *shared = (SharedSession){
      .session = session_create(canvas->graph,
                                &(SessionOptions){.threads = choice.limits.threads,
                                                  .engine = engine,
                                                  .fence.allowed = given.allowed_paths},
                                call->error),
      .canvas = (Canvas *)object_retain(&canvas->object),
      .timeout = choice.limits.timeout};
  object_init(&shared->object, &session_kind);
  return (beck_session){give_object(call, KIND_SESSION, &shared->object, NULL)};
}

void beck_session_initialize(beck_scope scope, beck_session session) {
  CALL(scope);
  const SharedSession *shared = pin_session(call, session);
  if (!shared) return;
  NodeList initializers = {0};
  canvas_lock(shared->canvas);
  const Collection *variables = collection_find(shared->canvas->graph, BECK_VARIABLES);
  for (int i = 0; variables && i < variables->members.count; i++) {
    Node *initializer = variables->members.items[i].initializer;
    if (initializer && !ARRAY_PUSH(&call->arena, &initializers, initializer))
      out_of_memory(call->error);
  }
  canvas_unlock(shared->canvas);
  const Endpoints endpoints = {.targets = initializers.items, .target_count = initializers.count};
  Interrupt time_out = no_interrupt;
  time_out.deadline = deadline_after(shared->timeout);
  time_out.outer = current_interrupt;
  current_interrupt = &time_out;
  if (call_ok(call)) session_run_once(shared->session, &endpoints, NULL, NULL, call->error);
  current_interrupt = time_out.outer;
}

static bool run_without_feeds(Call *call, const SharedSession *shared, Value value,
                              Tensor *result) {
  if (!shared || !value.node ||
      !canvas_check_access(shared->canvas, ACCESS_FETCH, value, call->error))
    return false;
  const Endpoints endpoints = {
      .fetches = {&value, result != NULL}, .targets = &value.node, .target_count = !result};
  Program *program = session_program(shared->session, &endpoints, call->error);
  return program &&
         program_run(program, NULL, result, &(RunOptions){.timeout = shared->timeout}, call->error);
}

beck_tensor beck_session_fetch(beck_scope scope, beck_session session, beck_tensor tensor) {
  CALL(scope);
  const SharedSession *shared = pin_session(call, session);
  Tensor result = {0};
  return run_without_feeds(call, shared, pin_value(call, tensor), &result)
             ? give_tensor(call, &result)
             : (beck_tensor){0};
}

void beck_session_run(beck_scope scope, beck_session session, beck_node node) {
  CALL(scope);
  const SharedSession *shared = pin_session(call, session);
  run_without_feeds(call, shared, node_output(pin_node(call, node), 0), NULL);
}

static void cancel(Object *object) { session_cancel(((SharedSession *)object)->session); }

void beck_session_cancel(beck_session session) { visit_object(session.id, KIND_SESSION, cancel); }
