// Collections: the named lists of nodes, tensors and variables that a MetaGraph saves with a graph.
// The caller holds the lock of a shared graph.
#pragma once

#include "graph/graph.h"

typedef struct {
  enum { MEMBER_NODE, MEMBER_TENSOR, MEMBER_VARIABLE } kind;
  Value value;        // A variable's is its resource, or its TF1 reference. A node's index is 0.
  Node *initializer;  // Of a variable, or NULL.
} Member;

typedef struct Collection {
  const char *name;
  Array(Member) members;
  struct Collection *next;  // In the order in which they were made.
} Collection;

// NULL when nothing was added to it.
const Collection *collection_find(const Graph *graph, const char *name);

bool collection_add(Graph *graph, const char *name, Member member, Error *error);

// For graph_truncate: drops the latest members while they are not among the first `count` nodes.
void collections_truncate(Graph *graph, int count);
