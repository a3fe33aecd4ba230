// One session of TensorFlow's, in this process or on a cluster. Thread-safe.
#pragma once

#include "runtime/engine.h"
#include "runtime/libtensorflow/library.h"
#include "runtime/libtensorflow/node_defs.h"

typedef struct {
  TfSession *session;
  const char *target;      // Borrowed. "" for this process.
  int64_t timeout;         // Of each call to a cluster, in nanoseconds.
  bool keeps_state_apart;  // Its variables end with it, where otherwise a cluster's would stay.
  atomic_bool is_lost;     // A task has restarted, so only a new connection can reach all of them.
} Connection;

// The serialized ConfigProto for a session or an eager context, in the arena.
bool engine_config(const Engine *engine, int threads, Arena *arena, Bytes *config, Error *error);

// `connection` is zeroed. After a failure it is still destroyed.
bool connection_open(Connection *connection, const Engine *engine, int threads, Error *error);

// Ends the runs that are under way, and refuses later ones.
void connection_close(const Connection *connection);
void connection_destroy(const Connection *connection);

bool connection_list_devices(Connection *connection, Arena *arena, DeviceNames *names,
                             Error *error);

// Adds nodes and functions. After a failure the graph is as it was.
bool connection_extend(Connection *connection, Bytes graph_def, Error *error);

typedef struct {
  NameList feeds, fetches, targets;
  bool keeps_feeds;
  bool stays_on_thread;  // So that it need not wait behind other runs.
  // If there are any, what each fetch may share: see tf_tensor_take.
  const Tensor *const *likely_results;
} Request;

// As program_run.
bool connection_run(Connection *connection, const Request *request, const Tensor *const *feeds,
                    Tensor *fetches, const RunOptions *options, Error *error);
