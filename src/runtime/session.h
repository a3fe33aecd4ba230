// Sessions: a graph, its state, and the programs made from it. All of it is thread-safe, but for
// session_destroy, which must be the last call.
#pragma once

#include "graph/graph.h"
#include "runtime/trace.h"

typedef struct Session Session;

// The part of a graph that leads from some feeds to some fetches and targets.
typedef struct Program Program;

typedef struct {
  int threads;           // 0 stands for all that the process may use.
  const FileSet *files;  // What ops read in place of the disk, or NULL. Outlives the session.
} SessionOptions;

// Retains the graph, which may go on growing under its lock.
Session *session_create(Graph *graph, const SessionOptions *options, Error *error);
void session_destroy(Session *session);

// Makes the runs that are under way fail with CODE_CANCELLED. Later runs are not affected.
void session_cancel(Session *session);

Resources *session_resources(const Session *session);

typedef struct {
  Values feeds, fetches;
  Node *const *targets;
  int target_count;
} Endpoints;

// Made on first use, cheap afterwards, and alive as long as the session. Takes the graph's lock
// when it makes one. Fails with CODE_UNIMPLEMENTED, and lists them, if it needs ops that Beck
// lacks.
Program *session_program(Session *session, const Endpoints *endpoints, Error *error);

typedef struct {
  int64_t timeout;  // In nanoseconds, or 0.
  Trace *trace;     // Gets a record of each step, or is NULL.
} RunOptions;

// Runs on feeds that are only borrowed for the call. A fetch that comes with data is the caller's
// buffer: it is filled, and must have the result's type and shape. The others must come with NULL
// data, and get storage that nothing else shares; after a failure they have none.
// `options` may be NULL.
bool program_run(Program *program, const Tensor *const *feeds, Tensor *fetches,
                 const RunOptions *options, Error *error);

// Does all that the first run on feeds of these types and whole shapes would do beforehand; the
// feeds need no data. Gives the fetches' types, and their shapes as far as they are known.
bool program_prepare(Program *program, const Tensor *const *feeds, Tensor *fetches, Error *error);

// Runs once and keeps nothing but the effects: for restoring and initializing.
bool session_run_once(Session *session, const Endpoints *endpoints, const Tensor *const *feeds,
                      Tensor *fetches, Error *error);
