// Gives threads long stretches of work, where that beats sharing each step among them.
#pragma once

#include "graph/graph.h"

// The graph and its bodies are fused and folded.
bool spread_work(Graph *graph, int threads, Error *error);
