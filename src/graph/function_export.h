// Turns part of a graph into a function. The caller holds the graph's lock if others share it.
#pragma once

#include "graph/function.h"

typedef struct {
  const char *name;
  bool appends_hash;        // Of the definition, to the name.
  const char *description;  // Optional.
  // Without a list, the body is all the nodes but those of the inputs, which must have one output.
  bool lists_nodes;
  Node *const *nodes;
  int node_count;
  Values inputs, outputs;
  Node *const *effects;  // Nodes of the body that every call runs.
  int effect_count;
  const char *const *output_names, *const *effect_names;  // Optional.
  bool orders_stateful_nodes;  // Has each wait for the one before, as it does in Beck anyway.
} FunctionSpec;

// A serialized FunctionDef, for mem_free.
bool function_export(const Graph *graph, const FunctionSpec *spec, Bytes *function_def,
                     Error *error);

// Adds that function, and all that the graph's own library has.
const Function *library_add_part(Library *library, const Graph *graph, const FunctionSpec *spec,
                                 Error *error);

// The same for the body's parameters, results and effects. The function's name is `name` and a
// hash, so equal bodies share one function.
const Function *library_add_graph(Library *library, const Graph *body, const char *name,
                                  Error *error);
