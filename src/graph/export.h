// Writes graphs and nodes as TensorFlow reads them. The bytes are for mem_free. The caller holds
// the graph's lock if others share the graph.
#pragma once

#include "graph/attr_proto.h"
#include "graph/graph.h"

// A GraphDef with all the nodes and functions. `with_shapes` records static shapes in each node's
// "_output_shapes".
bool graph_export(const Graph *graph, bool with_shapes, Bytes *graph_def, Error *error);

bool node_export(const Node *node, Bytes *node_def, Error *error);

// All of a NodeDef but its inputs, for which there is room and `spare_inputs` more. The message
// borrows from the node.
Pb__NodeDef *node_to_proto(const Node *node, int spare_inputs, Arena *arena, Error *error);

// Fails for a node that node_to_proto would refuse.
bool node_check_writable(const Node *node, Error *error);

// The functions from the one at `first` on. `library` may be NULL. False when out of memory.
bool library_to_proto(Pb__FunctionDefLibrary *proto, Library *library, int first, Arena *arena);
