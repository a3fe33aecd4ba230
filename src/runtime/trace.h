// A record of the steps that runs took. A zeroed Trace is empty. One run at a time adds to it.
#pragma once

#include "graph/graph.h"
#include "graph/op_call.h"

typedef struct {
  const char *name, *type;  // Of the node, after fusion.
  Shape shape;              // Of its first output.
  int64_t flops;            // 0 when the op does not count them.
  int64_t bytes;            // That it must read and write, at the least.
  int depth;                // Above 0 inside a branch or a loop, whose own step covers these too.
  int worker, workers;      // Which it ran on, of the threads that each ran steps of their own.
  int64_t start, end;       // By clock_now.
} TracedStep;

typedef struct {
  Arena arena;              // Holds it all: free this.
  Array(TracedStep) steps;  // Each is followed by those inside it, one worker's after another's.
} Trace;

// Gives what `run(call)` gives, and records it as the node's step.
bool trace_step(Trace *trace, const Node *node, int depth, bool (*run)(OpCall *call), OpCall *call);

// Empties `source`, whose steps one of `count` workers ran. False when out of memory.
bool trace_move_steps(Trace *target, Trace *source, int worker, int count);
