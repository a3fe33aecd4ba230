// Which nodes use a node. The index is built on first use and grows with the graph, so asking about
// every node takes time linear in the graph's size. The caller holds the lock of a shared graph.
#pragma once

#include "graph/graph.h"

enum { CONTROL_EDGE = -1 };

// Input `input` of `node` is output `output` of the node asked about. Both may be CONTROL_EDGE.
typedef struct {
  Node *node;
  int input, output;
} Consumer;

typedef Array(Consumer) Consumers;

// In the graph's order, and valid until the graph changes. NULL when out of memory.
const Consumers *node_consumers(const Node *node, Error *error);

// For whoever removes or rewires a node: drops the index if it covers more than this many nodes.
void consumers_forget_past(Graph *graph, int node_count);
