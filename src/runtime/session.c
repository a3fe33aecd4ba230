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
  Graph *graph;
  Context context;
  Arena arena;                                   // Holds the entries, under the graph's lock.
  _Atomic(const Entry *) buckets[BUCKET_COUNT];  // Only ever added to, so reading takes no lock.
};

Session *session_create(Graph *graph, const SessionOptions *options, Error *error) {
  Session *session = MEM_NEW(Session, 1);
  if (!session) return out_of_memory(error), NULL;
  session->graph = graph_retain(graph);
  const SessionOptions chosen = options ? *options : (SessionOptions){0};
  if (context_open(&session->context, chosen.threads, chosen.files, error)) return session;
  session_destroy(session);
  return NULL;
}

void session_destroy(Session *session) {
  if (!session) return;
  arena_free(&session->arena);
  context_close(&session->context);
  graph_release(session->graph);
  mem_free(session);
}

void session_cancel(Session *session) { session->context.cancellations++; }

Resources *session_resources(const Session *session) { return session->context.host.resources; }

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
  Program *program = program_create(&session->context, session->graph, endpoints, error);
  if (!program) return NULL;
  Arena *arena = &session->arena;
  Endpoints kept = *endpoints;
  kept.feeds.items = ARENA_COPY(arena, kept.feeds.items, kept.feeds.count);
  kept.fetches.items = ARENA_COPY(arena, kept.fetches.items, kept.fetches.count);
  kept.targets = ARENA_COPY(arena, kept.targets, kept.target_count);
  Entry *entry = ARENA_NEW(arena, Entry, 1);
  if (!arena_defer(arena, destroy_program, program) || !entry || !kept.feeds.items ||
      !kept.fetches.items || !kept.targets) {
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
  mutex_lock(&session->graph->lock);
  program = find_program(*bucket, endpoints);
  if (!program) program = add_program(session, endpoints, error);
  mutex_unlock(&session->graph->lock);
  return program;
}

bool session_run_once(Session *session, const Endpoints *endpoints, const Tensor *const *feeds,
                      Tensor *fetches, Error *error) {
  mutex_lock(&session->graph->lock);
  Program *program = program_create(&session->context, session->graph, endpoints, error);
  mutex_unlock(&session->graph->lock);
  const bool ok = program && program_run(program, feeds, fetches, NULL, error);
  program_destroy(program);
  return ok;
}
