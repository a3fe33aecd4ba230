// Who reads a node. The caller holds the graph's lock if others share the graph.
#pragma once

#include "graph/graph.h"

enum { CONTROL_INPUT = -1 };

typedef struct {
  Node *user;
  int input;   // The user's. Both are CONTROL_INPUT for a control input.
  int output;  // The node's.
} Use;

typedef struct {
  const Use *items;
  int count;
} Uses;

// In the order of the graph's nodes, and valid until the graph changes. The graph keeps an index,
// so asking of every node takes linear time in all. False when out of memory.
bool node_uses(const Node *node, Uses *uses);
