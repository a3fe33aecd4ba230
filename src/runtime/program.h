// Programs: the part of a graph that leads from some feeds to some fetches and targets. Any number
// of threads may run one at once.
#pragma once

#include "graph/reach.h"
#include "runtime/context.h"
#include "runtime/trace.h"

typedef struct Program Program;

// Moves the three lists into the arena. False when out of memory.
static inline bool endpoints_own(Endpoints *endpoints, Arena *arena) {
  endpoints->feeds.items = ARENA_COPY(arena, endpoints->feeds.items, endpoints->feeds.count);
  endpoints->fetches.items = ARENA_COPY(arena, endpoints->fetches.items, endpoints->fetches.count);
  endpoints->targets = ARENA_COPY(arena, endpoints->targets, endpoints->target_count);
  return endpoints->feeds.items && endpoints->fetches.items && endpoints->targets;
}

// One of the native engine. The graph and the context must outlive it. The caller holds the graph's
// lock if it is shared.
Program *program_create(Context *context, const Graph *graph, const Endpoints *endpoints,
                        Error *error);

typedef struct {
  int64_t timeout;  // In nanoseconds, or 0.
  Trace *trace;     // Gets a record of each step, or is NULL.
  // Once it has changed a variable, nothing interrupts it. So it makes all changes or none.
  bool ends_once_it_writes;
  // The feeds may be a model's doing, so a path among them is not the caller's choice.
  bool distrusts_feeds;
} RunOptions;

// Each engine's programs start with a pointer to its own functions.
typedef struct {
  bool (*run)(Program *program, const Tensor *const *feeds, Tensor *fetches,
              const RunOptions *options, Error *error);
  bool (*prepare)(Program *program, const Tensor *const *feeds, Tensor *fetches, Error *error);
  void (*destroy)(Program *program);
} ProgramKind;

static inline const ProgramKind *program_kind(const Program *program) {
  return *(const ProgramKind *const *)program;
}

// Takes NULL.
static inline void program_destroy(Program *program) {
  if (program) program_kind(program)->destroy(program);
}

// Runs on feeds that are only borrowed for the call. A fetch that comes with data is the caller's
// buffer: it is filled, and must have the result's type and shape. The others must come with NULL
// data, and get storage that nothing else shares; after a failure they have none.
// `options` may be NULL.
static inline bool program_run(Program *program, const Tensor *const *feeds, Tensor *fetches,
                               const RunOptions *options, Error *error) {
  return program_kind(program)->run(program, feeds, fetches, options, error);
}

// Does all that the first run on feeds of these types and whole shapes would do beforehand; the
// feeds need no data. Gives the fetches' types, and their shapes as far as they are known.
static inline bool program_prepare(Program *program, const Tensor *const *feeds, Tensor *fetches,
                                   Error *error) {
  return program_kind(program)->prepare(program, feeds, fetches, error);
}
