// Runs an eager op that is or calls a function, as a program of one node. The recent programs are
// kept. Thread-safe.
#pragma once

#include "graph/graph.h"
#include "runtime/program.h"

enum { MOST_EAGER_CALLS = 64 };

typedef struct {
  Context *context;
  Mutex lock;
  struct EagerCall *recent[MOST_EAGER_CALLS];
  int oldest;
} EagerCalls;

// `calls` is zeroed.
void eager_calls_open(EagerCalls *calls, Context *context);
void eager_calls_close(EagerCalls *calls);

// The call has bound attributes, and outputs without data.
bool eager_call(EagerCalls *calls, Library *library, const OpCall *call, const RunOptions *options);
