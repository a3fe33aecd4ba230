// Copies an engine graph for particular input shapes.
#pragma once

#include "optimize/freeze.h"

// Infers shapes, through branches and loops too, and computes small constants. Freezes variables,
// and inlines each branch whose selector is known. `feeds` need no data. The result borrows from
// `graph`, which inline_graph made.
Graph *specialize_graph(const Graph *graph, const Tensor *const *feeds, Freezer *freezer,
                        Error *error);
