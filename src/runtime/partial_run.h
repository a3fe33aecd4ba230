// A run that is fed and fetched in several steps. Each node runs once in all. Not thread-safe.
#pragma once

#include "runtime/session.h"

typedef struct PartialRun PartialRun;

// `all` lists everything that the steps will feed, fetch and run. The session is the graph's, and
// outlives the run.
PartialRun *partial_run_create(Session *session, Graph *graph, const Endpoints *all, Error *error);
void partial_run_destroy(PartialRun *run);

// Each feed, fetch and target may come in one step only. `feeds` and `fetches` are as
// program_run's, without buffers. A step that is refused changes nothing.
bool partial_run_step(PartialRun *run, const Endpoints *request, const Tensor *const *feeds,
                      Tensor *fetches, Error *error);

// Whether no fetch or target is left.
bool partial_run_is_done(const PartialRun *run);
