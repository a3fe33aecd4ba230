// Engines: what runs programs and eager ops. There are two kinds, Beck's own and libtensorflow.
// An Engine is a kind with its settings, and never changes. NULL stands for the native one.
#pragma once

#include "runtime/program.h"
#include "tensor/object.h"

// A zeroed one gives the defaults.
typedef struct {
  const char *name;    // "native", "libtensorflow", or a path to that library.
  Bytes config;        // A serialized ConfigProto.
  const char *device;  // For ops that ask for none.
  const char *target;  // "grpc://host:port" for a cluster.
  int64_t timeout;     // Of each call to a cluster, in nanoseconds.
} EngineSettings;

typedef struct Builder Builder;
typedef struct Engine Engine;

// What an engine sees of a session.
typedef struct {
  Engine *engine;
  Graph *graph;
  Context context;
  const char *file_root;  // Goes before the name of one of the context's files.
  void *own;              // The engine's.
} SessionCore;

typedef Array(const char *) DeviceNames;

// session.h has the contracts. The last four are NULL for an engine that has nothing to do there.
typedef struct {
  OpFinder find_op;
  bool (*pack_ops)(Bytes *op_list, Error *error);
  bool (*load_ops)(const char *path, Error *error);
  Builder *(*create_builder)(Engine *engine, int threads, Error *error);
  Program *(*create_program)(SessionCore *session, const Endpoints *endpoints, Error *error);
  bool (*list_devices)(SessionCore *session, Arena *arena, DeviceNames *names, Error *error);
  void (*cancel)(SessionCore *session);
  bool (*open_session)(SessionCore *session, Error *error);
  void (*close_session)(SessionCore *session);  // Also after a failure to open.
  void (*drop_files)(SessionCore *session);
  bool (*share_variables)(SessionCore *session, bool begins, Error *error);
} EngineKind;

struct Engine {
  Object object;
  const EngineKind *kind;
  EngineSettings settings;  // Its texts are never NULL, and the device's name is whole.
  Arena arena;
};

// Gives one reference. What `given` leaves unset is as in `outer`, unless it names the other kind.
bool engine_open(Engine **engine, const Engine *outer, EngineSettings given, Error *error);

const EngineKind *engine_kind(const Engine *engine);

// The names of the devices that a session would have, in the arena.
bool engine_list_devices(Engine *engine, Arena *arena, DeviceNames *names, Error *error);

static inline Engine *engine_retain(Engine *engine) {
  return (Engine *)object_retain((Object *)engine);
}
static inline void engine_release(Engine *engine) { object_release((Object *)engine); }
