// Adds the nodes and functions of a serialized GraphDef to a graph.
#pragma once

#include "graph/graph.h"

// Whatever reads `name` in the GraphDef reads `value`, of the graph, instead. The name is "node" or
// "node:1", or "^node" to replace a control input by the value's node.
typedef struct {
  const char *name;
  Value value;
} InputMapping;

// A zeroed one imports everything as it is.
typedef struct {
  const char *prefix;          // Goes before every name, with a slash.
  const char *default_device;  // For nodes without one.
  // Whether a name or a prefix that the graph already has gets a suffix, or is an error.
  bool uniquifies_names, uniquifies_prefix;
  const InputMapping *mappings;
  int mapping_count;
  Node *const *controls;  // Every imported node runs after these.
  int control_count;
  // Nodes and values to look up afterwards, named as in the GraphDef.
  const char *const *wanted_nodes, *const *wanted_values;
  int wanted_node_count, wanted_value_count;
  // What holds the bytes, if anything. Functions may then share it instead of copying theirs.
  Storage *storage;
} ImportOptions;

// The caller's arrays, as long as the lists of the options that they answer.
typedef struct {
  Node **nodes;
  Value *values;
  bool *is_mapping_unknown;  // Whether the GraphDef lacks what is mapped. May be NULL.
} ImportResults;

// Nodes may come in any order. One whose op Beck lacks is kept, without a def. The bytes are needed
// only during the call. On failure the graph is as it was. `options` may be NULL, and `results` too
// if nothing is wanted. The caller holds the graph's lock if others share the graph.
bool graph_import(Graph *graph, Bytes graph_def, const ImportOptions *options,
                  const ImportResults *results, Error *error);
