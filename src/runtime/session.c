// Sessions, and the programs that they have made.
#include "runtime/session.h"

#include "base/memory.h"

enum { BUCKET_COUNT = 256 };

typedef struct Entry {
  Endpoints endpoints;
  Program *program;
  const struct Entry *next;
} Entry;

struct Session {
  SessionCore core;
  const EngineKind *kind;
  Arena arena;                                   // Holds the entries, under the graph's lock.
  _Atomic(const Entry *) buckets[BUCKET_COUNT];  // Only ever added to, so reading takes no lock.
};

Session *session_create(Graph *graph, const SessionOptions *options, Error *error) {
  Session *session = MEM_NEW(Session, 1);
  if (!session) return out_of_memory(error), NULL;
  session->core.graph = graph_retain(graph);
  const SessionOptions chosen = options ? *options : (SessionOptions){0};
  session->core.engine = engine_retain(chosen.engine);
  session->core.file_root = "";
  const EngineKind *kind = session->kind = engine_kind(chosen.engine);
  if (context_open(&session->core.context, chosen.threads, chosen.files, error) &&
      context_set_fence(&session->core.context, &chosen.fence, error) &&
      (!kind->open_session || kind->open_session(&session->core, error))) {
    return session;
  }
  session_destroy(session);
  return NULL;
}

void session_destroy(Session *session) {
  if (!session) return;
  arena_free(&session->arena);
  if (session->kind->close_session) session->kind->close_session(&session->core);
  engine_release(session->core.engine);
  context_close(&session->core.context);
  graph_release(session->core.graph);
  mem_free(session);
}

Engine *session_engine(const Session *session) { return session->core.engine; }

void session_cancel(Session *session) { session->kind->cancel(&session->core); }

bool session_list_devices(Session *session, Arena *arena, DeviceNames *names, Error *error) {
  return session->kind->list_devices(&session->core, arena, names, error);
}

const char *session_file_path(const Session *session, const char *name, Arena *arena) {
  return arena_format(arena, "%s%s", session->core.file_root, name);
}

void session_drop_files(Session *session) {
  if (session->kind->drop_files) session->kind->drop_files(&session->core);
}

Resources *session_resources(const Session *session) {
  return session->core.context.host.resources;
}

static bool set_sharing(Session *session, bool begins, Error *error) {
  return !session->kind->share_variables ||
         session->kind->share_variables(&session->core, begins, error);
}

bool session_share_variables(Session *session, Error *error) {
  return set_sharing(session, true, error);
}

bool session_unshare_variables(Session *session, Error *error) {
  return set_sharing(session, false, error);
}

Variable *session_variable(Session *session, const Node *node, Error *error) {
  return session_share_variables(session, error)
             ? variable_find(session_resources(session), node->name, node->attrs, error)
             : NULL;
}

static bool values_equal(Values a, Values b) {
  for (int i = 0; i < a.count && a.count == b.count; i++) {
    if (!value_equal(a.items[i], b.items[i])) return false;
  }
  return a.count == b.count;
}

static bool endpoints_equal(const Endpoints *a, const Endpoints *b) {
  for (int i = 0; i < a->target_count && a->target_count == b->target_count; i++) {
    if (a->targets[i] != b->targets[i]) return false;
  }
  return a->target_count == b->target_count && values_equal(a->fetches, b->fetches) &&
         values_equal(a->feeds, b->feeds);
}

static _Atomic(const Entry *) *bucket_of(Session *session, const Endpoints *endpoints) {
  uintptr_t mix = endpoints->fetches.count ? (uintptr_t)endpoints->fetches.items[0].node : 0;
  if (endpoints->target_count) mix += (uintptr_t)endpoints->targets[0];
  return &session->buckets[(mix >> 3 ^ mix >> 11) % BUCKET_COUNT];
}

static Program *find_program(const Entry *entry, const Endpoints *endpoints) {
  while (entry && !endpoints_equal(&entry->endpoints, endpoints)) entry = entry->next;
  return entry ? entry->program : NULL;
}

static void destroy_program(void *program) { program_destroy(program); }

static Program *add_program(Session *session, const Endpoints *endpoints, Error *error) {
  Program *program = session->kind->create_program(&session->core, endpoints, error);
  if (!program) return NULL;
  Arena *arena = &session->arena;
  Endpoints kept = *endpoints;
  Entry *entry = ARENA_NEW(arena, Entry, 1);
  if (!arena_defer(arena, destroy_program, program) || !entry || !endpoints_own(&kept, arena)) {
    return out_of_memory(error), NULL;
  }
  _Atomic(const Entry *) *bucket = bucket_of(session, endpoints);
  *entry = (Entry){kept, program, *bucket};
  *bucket = entry;
  return program;
}

Program *session_program(Session *session, const Endpoints *endpoints, Error *error) {
  _Atomic(const Entry *) *bucket = bucket_of(session, endpoints);
  Program *program = find_program(*bucket, endpoints);
  if (program) return program;
  if (!mutex_lock_or_stop(&session->core.graph->lock, error)) return NULL;
  program = find_program(*bucket, endpoints);
  if (!program) program = add_program(session, endpoints, error);
  mutex_unlock(&session->core.graph->lock);
  return program;
}

static bool run_once_with(Session *session, const Endpoints *endpoints, const Tensor *const *feeds,
                          Tensor *fetches, const RunOptions *options, Error *error) {
  if (!mutex_lock_or_stop(&session->core.graph->lock, error)) return false;
  Program *program = session->kind->create_program(&session->core, endpoints, error);
  mutex_unlock(&session->core.graph->lock);
  const bool ok = program && program_run(program, feeds, fetches, options, error);
  program_destroy(program);
  return ok;
}

bool session_run_once(Session *session, const Endpoints *endpoints, const Tensor *const *feeds,
                      Tensor *fetches, Error *error) {
  return run_once_with(session, endpoints, feeds, fetches, &(RunOptions){.distrusts_feeds = true},
                       error);
}

bool session_run_once_trusting(Session *session, const Endpoints *endpoints,
                               const Tensor *const *feeds, Error *error) {
  return run_once_with(session, endpoints, feeds, NULL, NULL, error);
}
