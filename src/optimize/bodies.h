// Making the engine's graphs, and the nodes that hold them as bodies. ops/control_flow.c has the
// ops.
#pragma once

#include "optimize/rewrite.h"

enum { DEEPEST_NESTING = 100, MOST_ENGINE_NODES = 4 << 20 };

// An empty engine graph that lives as long as `owner`. With no owner, the caller releases it.
Graph *engine_graph_create(Graph *owner, Error *error);

// The values' types as a list attribute, held by the graph's arena. It has no items if memory ran
// out, which the rewriter then knows.
Attr types_of(Rewriter *rewriter, const char *name, Values values);

// Gives the node its bodies, and lists it among its graph's effects if they have any.
void attach_bodies(Rewriter *rewriter, Node *node, Graph *const *bodies, int count);

// Of the rewriter's graph, which has none yet.
void set_results(Rewriter *rewriter, Values results);
