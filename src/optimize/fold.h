// Computes the large constants of a graph.
#pragma once

#include "optimize/constant_cache.h"
#include "optimize/rewrite.h"

// Makes a Const of each constant that a step or a result needs, from the cache if it is there. One
// that cannot be computed, or that would be huge beside its inputs, is left to the runs.
bool fold_constants(Graph *graph, ConstantCache *cache, int threads, Error *error);
