// Sessions run graphs, and hold the values of their variables. Any number of threads may run one
// at once, and its graph may grow between runs.
#pragma once

#include <beck/types.h>

// A zeroed one gives the defaults.
typedef struct {
  int threads;  // The most that one run may use. 0 leaves it to `config`, or else means all.
  // NULL for this process, or "grpc://host:port" with the engine libtensorflow.
  const char *target;
  beck_bytes config;   // A serialized ConfigProto.
  const char *engine;  // See <beck/engine.h>.
  // In seconds, for runs that set none. 0 leaves it to `config`, or else means no limit, or 30 on a
  // cluster.
  double timeout;
  // Imported nodes use only the paths that the caller feeds, and these: see beck_model_options.
  const char *allowed_paths;
} beck_session_options;

// `options` may be NULL.
BECK_API beck_session beck_session_create(beck_scope scope, beck_graph graph,
                                          const beck_session_options *options);

// Gives each variable in the collection BECK_VARIABLES its initial value.
BECK_API void beck_session_initialize(beck_scope scope, beck_session session);

// Two runs that need no feeds: of one tensor, and of one node for its effect.
BECK_API beck_tensor beck_session_fetch(beck_scope scope, beck_session session, beck_tensor tensor);
BECK_API void beck_session_run(beck_scope scope, beck_session session, beck_node node);

// Makes the runs that are under way fail with BECK_CANCELLED. Later runs are not affected.
BECK_API void beck_session_cancel(beck_session session);

// A runner remembers feeds, fetches and targets, for any number of runs. It serves one thread at a
// time; a second that tries gets an error.
BECK_API beck_runner beck_runner_create(beck_scope scope, beck_session session);

// Feeding a tensor again replaces its value. The runner holds a share of the value.
BECK_API void beck_runner_feed(beck_scope scope, beck_runner runner, beck_tensor tensor,
                               beck_tensor value);
BECK_API void beck_runner_fetch(beck_scope scope, beck_runner runner, beck_tensor tensor);
BECK_API void beck_runner_target(beck_scope scope, beck_runner runner, beck_node node);

// The same by name: "node" or "node:1".
BECK_API void beck_runner_feed_name(beck_scope scope, beck_runner runner, const char *name,
                                    beck_tensor value);
BECK_API void beck_runner_fetch_name(beck_scope scope, beck_runner runner, const char *name);
BECK_API void beck_runner_target_name(beck_scope scope, beck_runner runner, const char *name);

// A zeroed one gives the defaults. What the first two leave unset is taken from `message`.
typedef struct {
  double timeout;      // In seconds. A run that takes longer fails with BECK_DEADLINE_EXCEEDED.
  bool trace;          // Whether to time each step, for beck_runner_metadata.
  beck_bytes message;  // A serialized RunOptions.
} beck_run_options;

BECK_API void beck_runner_set_options(beck_scope scope, beck_runner runner,
                                      const beck_run_options *options);

// Gives one result for each fetch, in the order in which they were added.
BECK_API void beck_runner_run(beck_scope scope, beck_runner runner, beck_tensor *results,
                              int count);

// The last run's serialized RunMetadata, which has step stats if the run was traced.
BECK_API beck_buffer beck_runner_metadata(beck_scope scope, beck_runner runner);
