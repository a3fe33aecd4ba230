// Sessions and programs on libtensorflow. Locks are taken in this order: the graph's, the
// session's, the variables'.
#include "runtime/libtensorflow/session.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/macros.h"
#include "base/memory.h"
#include "formats/file_set.h"
#include "runtime/libtensorflow/replica.h"

typedef struct {
  Mutex lock;
  Replica *replica;     // NULL after a cancel, until it is needed.
  uint64_t generation;  // Counts the replicas.
  atomic_int run_count;
  _Atomic int64_t share_count;
  Arena arena;
  NameList files;  // In TensorFlow's file system in memory.
} TfState;

typedef struct {
  const ProgramKind *kind;
  SessionCore *core;
  Arena arena;
  Endpoints endpoints;
  // Under the session's lock. The request is that of the replica of this generation.
  const Request *request;
  uint64_t generation;
} TfProgram;

// The caller holds the lock.
static Replica *present_replica(SessionCore *core, Error *error) {
  TfState *state = core->own;
  if (state->replica && !state->replica->connection.is_lost) return state->replica;
  replica_release(state->replica);
  state->generation++;
  return state->replica = replica_create(core, error);
}

static bool copy_file(SessionCore *core, const NamedFile *file, Error *error) {
  TfState *state = core->own;
  const char *path = arena_format(&state->arena, "%s%s", core->file_root, file->path);
  if (!path || !ARRAY_PUSH(&state->arena, &state->files, path)) return out_of_memory(error);
  TF_STATUS;
  void *handle;
  tf.TF_NewWritableFile(path, &handle, status);
  if (!tf_check(status, error)) return false;
  tf.TF_AppendWritableFile(handle, file->contents.data, file->contents.size, status);
  const bool ok = tf_check(status, error);
  tf.TF_CloseWritableFile(handle, status);
  return ok;
}

static bool copy_files(SessionCore *core, const FileSet *files, Error *error) {
  static _Atomic uint64_t folder_count;
  core->file_root =
      arena_format(&((TfState *)core->own)->arena, "ram://beck_%" PRIu64 "/", ++folder_count);
  bool ok = core->file_root || out_of_memory(error);
  for (int i = 0; ok && i < files->count; i++) ok = copy_file(core, &files->files[i], error);
  return ok;
}

void tf_session_drop_files(SessionCore *core) {
  NameList *files = &((TfState *)core->own)->files;
  TF_STATUS;
  while (files->count) tf.TF_DeleteFile(files->items[--files->count], status);
}

bool tf_session_open(SessionCore *core, Error *error) {
  TfState *state = core->own = MEM_NEW(TfState, 1);
  if (!state) return out_of_memory(error);
  mutex_init(&state->lock);
  const FileSet *files = core->context.host.files;
  return (!files || copy_files(core, files, error)) && present_replica(core, error);
}

void tf_session_close(SessionCore *core) {
  TfState *state = core->own;
  if (!state) return;
  tf_session_drop_files(core);
  replica_release(state->replica);
  arena_free(&state->arena);
  mutex_destroy(&state->lock);
  mem_free(state);
}

bool tf_session_list_devices(SessionCore *core, Arena *arena, DeviceNames *names, Error *error) {
  TfState *state = core->own;
  mutex_lock(&state->lock);
  Replica *replica = present_replica(core, error);
  const bool ok = replica && connection_list_devices(&replica->connection, arena, names, error);
  mutex_unlock(&state->lock);
  return ok;
}

static bool begin_sharing(SessionCore *core, Error *error) {
  TfState *state = core->own;
  Replica *replica = present_replica(core, error);
  const Mirrors *before = replica ? replica->mirrors : NULL;
  if (!replica || !replica_add_variables(replica, core, error)) return false;
  const Mirrors *mirrors = replica->mirrors;
  if (state->share_count++ && mirrors == before) return true;
  mirrors_lock(mirrors);
  const bool ok = mirrors_pull(mirrors, PULL_MISSING, &replica->connection, error);
  mirrors_unlock(mirrors);
  if (!ok) state->share_count--;
  return ok;
}

// While nothing shares the variables, TensorFlow alone holds their values.
static bool push(const TfState *state, Replica *replica, const Mirrors *mirrors, Error *error) {
  mirrors_lock(mirrors);
  const bool ok = mirrors_push(mirrors, &replica->connection, error);
  if (ok && !state->share_count) mirrors_drop_values(mirrors);
  mirrors_unlock(mirrors);
  return ok;
}

bool tf_session_share_variables(SessionCore *core, bool begins, Error *error) {
  TfState *state = core->own;
  mutex_lock(&state->lock);
  Replica *replica = state->replica;
  const bool ok =
      begins ? begin_sharing(core, error)
             : --state->share_count || !replica || push(state, replica, replica->mirrors, error);
  mutex_unlock(&state->lock);
  return ok;
}

// Shared variables are already as they were before the runs, one of which may hold their locks.
static bool close_and_keep_variables(const TfState *state, Replica *replica) {
  Connection *connection = &replica->connection;
  if (state->share_count || !connection->keeps_state_apart) {
    connection_close(connection);
    return true;
  }
  const Mirrors *mirrors = replica->mirrors;
  Error ignored;
  mirrors_lock(mirrors);
  const bool is_kept = mirrors_pull(mirrors, PULL_MISSING, connection, &ignored);
  if (is_kept) connection_close(connection);
  mirrors_unlock(mirrors);
  return is_kept;
}

void tf_session_cancel(SessionCore *core) {
  TfState *state = core->own;
  interrupt_cancel(&core->context.cancellations);
  if (!state->run_count) return;
  mutex_lock(&state->lock);
  interrupt_cancel(&core->context.cancellations);  // For a run that has started since.
  Replica *replica = state->replica;
  if (replica && !replica->has_other_state && close_and_keep_variables(state, replica)) {
    state->replica = NULL;
    replica_release(replica);
  }
  mutex_unlock(&state->lock);
}

// The caller holds the graph's lock and the session's.
static bool send_program(TfProgram *program, Error *error) {
  Replica *replica = present_replica(program->core, error);
  program->request =
      replica ? replica_add(replica, program->core, &program->endpoints, error) : NULL;
  program->generation = ((const TfState *)program->core->own)->generation;
  return program->request;
}

typedef struct {
  Replica *replica;  // With a reference.
  const Request *request;
  uint64_t cancellations;
} Start;

static bool start_run(TfProgram *program, Start *start, Error *error) {
  SessionCore *core = program->core;
  TfState *state = core->own;
  mutex_lock(&state->lock);
  bool ok = state->replica && !state->replica->connection.is_lost && program->request &&
            program->generation == state->generation;
  if (!ok) {
    mutex_unlock(&state->lock);
    mutex_lock(&core->graph->lock);
    mutex_lock(&state->lock);
    ok = send_program(program, error);
    mutex_unlock(&core->graph->lock);
  }
  if (ok) {
    ref_add(&state->replica->references);
    state->run_count++;
    *start = (Start){state->replica, program->request, core->context.cancellations};
  }
  mutex_unlock(&state->lock);
  return ok;
}

typedef struct {
  const Tensor *const *feeds;
  Tensor *fetches;
  RunOptions options;
  bool has_results;
} Step;

// A run that changes shared variables holds their locks, so that no other change is lost. If it
// fails they stay as they were.
static bool run_step(const TfState *state, const Start *start, Step *step, Error *error) {
  Connection *connection = &start->replica->connection;
  const Mirrors *mirrors = start->replica->mirrors;
  const bool changes = start->request->keeps_feeds, locks = changes && state->share_count;
  if (locks) mirrors_lock(mirrors);
  bool ok = locks ? mirrors_push(mirrors, connection, error)
                  : !mirrors_are_stale(mirrors) || push(state, start->replica, mirrors, error);
  step->has_results = ok = ok && connection_run(connection, start->request, step->feeds,
                                                step->fetches, &step->options, error);
  if (!locks && !(changes && state->share_count)) return ok;
  if (!locks) mirrors_lock(mirrors);
  ok = ok && (!state->share_count || mirrors_pull(mirrors, PULL_ALL, connection, error));
  if (!ok) mirrors_distrust(mirrors);
  mirrors_unlock(mirrors);
  return ok;
}

static bool check_feeds(const Endpoints *endpoints, const Tensor *const *feeds, Error *error) {
  for (int i = 0; i < endpoints->feeds.count; i++) {
    const Value feed = endpoints->feeds.items[i];
    if (feeds[i]->type == value_type(feed)) continue;
    return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' must be fed %s, but was given %s",
                feed.node->name, dtype_name(value_type(feed)), dtype_name(feeds[i]->type));
  }
  return true;
}

// TensorFlow cannot look at the thread's interrupts, but it can keep their deadline.
static RunOptions with_deadline(const RunOptions *given) {
  RunOptions options = given ? *given : (RunOptions){0};
  for (const Interrupt *next = current_interrupt; next; next = next->outer) {
    if (!next->deadline) continue;
    const int64_t left = next->deadline - clock_now();
    if (!options.timeout || left < options.timeout) options.timeout = MAX(left, 1);
  }
  return options;
}

static bool run_program(Program *base, const Tensor *const *feeds, Tensor *fetches,
                        const RunOptions *options, Error *error) {
  TfProgram *program = (TfProgram *)base;
  TfState *state = program->core->own;
  const int count = program->endpoints.fetches.count;
  bool room[64];
  Arena arena = arena_over(room, sizeof room);
  bool *is_buffer = ARENA_NEW(&arena, bool, count);
  Start start;
  bool ok = (is_buffer || out_of_memory(error)) && check_feeds(&program->endpoints, feeds, error) &&
            may_go_on(error) && start_run(program, &start, error);
  if (ok) {
    for (int i = 0; i < count; i++) is_buffer[i] = fetches[i].data;
    Step step = {feeds, fetches, with_deadline(options), false};
    ok = run_step(state, &start, &step, error);
    state->run_count--;
    if (program->core->context.cancellations != start.cancellations)
      ok = FAIL(error, CODE_CANCELLED, "the run was cancelled");
    for (int i = 0; !ok && step.has_results && i < count; i++) {
      if (!is_buffer[i]) tensor_release(&fetches[i]);
    }
    replica_release(start.replica);
  }
  arena_free(&arena);
  return ok;
}

// TensorFlow does the rest in the first run.
static bool prepare_program(Program *base, const Tensor *const *feeds, Tensor *fetches,
                            Error *error) {
  const Endpoints *endpoints = &((const TfProgram *)base)->endpoints;
  for (int i = 0; i < endpoints->fetches.count; i++) {
    const Value fetch = endpoints->fetches.items[i];
    fetches[i] = (Tensor){.type = value_type(fetch), .shape = *value_shape(fetch)};
  }
  return check_feeds(endpoints, feeds, error);
}

static void destroy_program(Program *program) {
  arena_free(&((TfProgram *)program)->arena);
  mem_free(program);
}

Program *tf_program_create(SessionCore *core, const Endpoints *endpoints, Error *error) {
  static const ProgramKind kind = {run_program, prepare_program, destroy_program};
  TfState *state = core->own;
  TfProgram *program = MEM_NEW(TfProgram, 1);
  if (!program) return out_of_memory(error), NULL;
  *program = (TfProgram){.kind = &kind, .core = core, .endpoints = *endpoints};
  mutex_lock(&state->lock);
  const bool ok = (endpoints_own(&program->endpoints, &program->arena) || out_of_memory(error)) &&
                  send_program(program, error);
  mutex_unlock(&state->lock);
  if (ok) return (Program *)program;
  destroy_program((Program *)program);
  return NULL;
}
