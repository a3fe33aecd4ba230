// MetaGraphs as .meta files hold them: a GraphDef, its collections and its saver. Collections that
// hold anything but nodes, tensors and variables are left out. The caller holds the graph's lock if
// others share the graph.
#pragma once

#include "graph/import.h"

// As graph_import. `options` and `results` are not NULL.
bool meta_graph_import(Graph *graph, Bytes meta_graph_def, const ImportOptions *options,
                       const ImportResults *results, Error *error);

// As graph_export.
bool meta_graph_export(const Graph *graph, bool with_shapes, Bytes *meta_graph_def, Error *error);
