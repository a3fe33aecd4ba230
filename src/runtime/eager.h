// Runs ops one by one. Thread-safe.
#pragma once

#include "graph/graph.h"
#include "runtime/eager_memo.h"

typedef struct Eager Eager;

// `threads` may be 0, for all that the process may use. Results outlive the context.
Eager *eager_create(int threads, Error *error);
void eager_destroy(Eager *eager);

Resources *eager_resources(const Eager *eager);

typedef struct {
  const OpDef *def;
  Attrs attrs;  // Those that the inputs do not imply and that differ from their defaults.
  const Tensor *const *inputs;
  int input_count;
  Library *library;  // Where the functions that the op is or calls are found. May be NULL.
  EagerMemo *memo;   // The calling thread's. May be NULL.
  // No input can have come from a replayed model, so a function may use those that are paths.
  bool trusts_inputs;
} EagerOp;

// Gives `outputs` with storage, which a view shares with its input. `output_count` comes as the
// room in `outputs`, and is set to the op's number of outputs, also when the call fails because
// there are more.
bool eager_execute(Eager *eager, const EagerOp *op, Tensor *outputs, int *output_count,
                   Error *error);
