// Turns a list of NodeDefs into nodes: what importing a graph and building a function's body share.
#pragma once

#include "graph/attr_proto.h"
#include "graph/import.h"

// Set the first group and zero the rest.
typedef struct {
  Graph *graph;
  const ImportOptions *options;
  int producer;
  // In a function, inputs are spelled "argument" or "node:output:1", and may stand for whole lists.
  bool is_function;
  bool is_for_xla;  // TensorFlow would compile the function, and so take more than its kernels do.
  bool is_callers;  // The NodeDefs were written from the caller's own nodes: see OpDef.
  Attrs bindings;   // The values of a function's attributes.
  Arena *arena;     // For what is needed only while loading.
  uint64_t expanded;  // See expansion.h.
  Error *error;

  const char *prefix;
  Map sources, arguments, mappings;
} NodeLoader;

// Makes `name` stand for these values in a function's inputs.
bool loader_add_argument(NodeLoader *loader, const char *name, Values values);

// Adds the nodes, each after its inputs and otherwise in the given order. After a failure some may
// remain.
bool loader_add_nodes(NodeLoader *loader, Pb__NodeDef *const *defs, size_t count);

// The node that has this name among the NodeDefs, or NULL.
Node *loader_find_node(const NodeLoader *loader, Bytes name);

// Appends what an input spelled like this stands for.
bool loader_find_values(NodeLoader *loader, const char *text, ValueList *values);

// Whether a mapping names something that the NodeDefs neither hold nor use.
bool loader_mapping_is_unknown(const NodeLoader *loader, const InputMapping *mapping);
