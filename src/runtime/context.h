// What the programs of one session or eager context share. Thread-safe.
#pragma once

#include "formats/fence.h"
#include "graph/op_call.h"
#include "optimize/constant_cache.h"

typedef struct {
  OpHost host;  // Without a pool: each caller brings its own.
  int threads;
  _Atomic uint64_t cancellations;  // A run stops when this changes.
  ConstantCache constants;
  Fence fence;
  Arena arena;  // Holds the fence's texts.
} Context;

// `context` is zeroed. `threads` may be 0, for all that the process may use. After a failure it is
// still closed.
bool context_open(Context *context, int threads, const FileSet *files, Error *error);
// Copies it, in place of the zeroed one that a context starts with. Comes before any run.
bool context_set_fence(Context *context, const Fence *fence, Error *error);

void context_close(Context *context);
