// Sessions: a graph, its state, and the programs made from it. All of it is thread-safe, but for
// session_destroy, which must be the last call.
#pragma once

#include "ops/variable.h"
#include "runtime/engine.h"

typedef struct Session Session;

typedef struct {
  int threads;           // 0 stands for all that the process may use.
  const FileSet *files;  // What ops read in place of the disk, or NULL. Outlives the session.
  Engine *engine;
  Fence fence;  // Of the ops that came from files. It is copied.
} SessionOptions;

// Retains the graph, which may go on growing under its lock.
Session *session_create(Graph *graph, const SessionOptions *options, Error *error);
void session_destroy(Session *session);

Engine *session_engine(const Session *session);

// Makes the runs that are under way fail with CODE_CANCELLED. Later runs are not affected.
void session_cancel(Session *session);

bool session_list_devices(Session *session, Arena *arena, DeviceNames *names, Error *error);

// The path by which the session's ops find one of its files. NULL when out of memory.
const char *session_file_path(const Session *session, const char *name, Arena *arena);

// Says that no later run needs the files.
void session_drop_files(Session *session);

// A variable that is put here before the first run is the one that runs use. Another engine than
// the native one has its own copy, which is kept equal to this only while the variables are shared.
Resources *session_resources(const Session *session);

// Sharing nests, and need not end. The caller holds the graph's lock if the graph may grow.
bool session_share_variables(Session *session, Error *error);
bool session_unshare_variables(Session *session, Error *error);

// The variable of a node, borrowed. The variables are shared from now on.
Variable *session_variable(Session *session, const Node *node, Error *error);

// Made on first use, cheap afterwards, and alive as long as the session. Takes the graph's lock
// when it makes one. Fails with CODE_UNIMPLEMENTED, and lists them, if it needs ops that Beck
// lacks.
Program *session_program(Session *session, const Endpoints *endpoints, Error *error);

// Runs once and keeps nothing but the effects: for restoring and initializing. Only the second
// takes a path among the feeds as the caller's choice.
bool session_run_once(Session *session, const Endpoints *endpoints, const Tensor *const *feeds,
                      Tensor *fetches, Error *error);
bool session_run_once_trusting(Session *session, const Endpoints *endpoints,
                               const Tensor *const *feeds, Error *error);
