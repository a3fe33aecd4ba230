// The names of nodes.
#pragma once

#include "graph/graph.h"

// Fails unless TensorFlow accepts it as a node's name.
bool name_check(const char *name, Error *error);

// `base` if the graph has no node of that name, or else the first free one of "base_1", "base_2"
// and so on, made in `arena`. Takes constant time on average. Suffixed names that are keys of
// `reserved`, which may be NULL, are passed over. NULL when out of memory.
const char *graph_unique_name(Graph *graph, const char *base, const Map *reserved, Arena *arena);

// The same for a name scope, which is taken if any node's name is it or starts with it and a slash.
const char *graph_unique_scope(const Graph *graph, const char *base, Arena *arena);
