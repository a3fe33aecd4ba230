// Rough counts of cycles, for choosing how threads divide a graph's work.
#pragma once

#include "graph/graph.h"

// What it takes to hand out work to threads and to wait for them.
enum { MEETING_CYCLES = 4000 };

typedef struct {
  double work;    // On one thread. It shrinks with the rows that are computed.
  double fixed;   // What each call adds, however few its rows: reading weights, setting up.
  double shared;  // The time it takes when all threads share each step.
} Cost;

// For a node of a graph that is fused and folded. Zero if it takes no step, or a shape is unknown.
Cost node_cost(const Node *node, int threads);

static inline void cost_add(Cost *sum, Cost cost, double times) {
  sum->work += cost.work * times;
  sum->fixed += cost.fixed * times;
  sum->shared += cost.shared * times;
}
