// The part of a graph that a run needs.
#pragma once

#include "graph/graph.h"

typedef struct {
  Values feeds, fetches;
  Node *const *targets;
  int target_count;
} Endpoints;

// A called graph's parameters, results and effects. The arena holds the feeds.
bool graph_endpoints(const Graph *graph, Arena *arena, Endpoints *endpoints, Error *error);

// Lists the nodes that the fetches and targets depend on without going through a feed. Each comes
// after its inputs and control inputs, but for the back edges of TF1 loops, and otherwise in the
// graph's order. A placeholder that is fed is left out.
bool graph_reach(const Graph *graph, const Endpoints *endpoints, Arena *arena, NodeList *needed,
                 Error *error);
