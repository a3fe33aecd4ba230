// Sessions: a graph, its state, and the programs made from it. All of it is thread-safe, but for
// session_destroy, which must be the last call.
#pragma once

#include "runtime/program.h"

typedef struct Session Session;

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

// Made on first use, cheap afterwards, and alive as long as the session. Takes the graph's lock
// when it makes one. Fails with CODE_UNIMPLEMENTED, and lists them, if it needs ops that Beck
// lacks.
Program *session_program(Session *session, const Endpoints *endpoints, Error *error);

// Runs once and keeps nothing but the effects: for restoring and initializing.
bool session_run_once(Session *session, const Endpoints *endpoints, const Tensor *const *feeds,
                      Tensor *fetches, Error *error);
