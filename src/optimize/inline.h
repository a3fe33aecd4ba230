// Turns the part of a graph that a run needs into an engine graph.
#pragma once

#include "graph/reach.h"

// Calls are inlined, and branches and loops become _Case and _While with bodies of their own.
// References become handles and reads. Control inputs give way to the order of `effects`. The feeds
// are the parameters. No shape is known yet. The result borrows from `source`.
//
// Fails if a placeholder is not fed, or with CODE_UNIMPLEMENTED if Beck lacks ops, naming them all.
Graph *inline_graph(const Graph *source, const Endpoints *endpoints, Error *error);
