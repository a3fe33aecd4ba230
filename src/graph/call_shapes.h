// The static shapes of what a call gives.
#pragma once

#include "graph/graph.h"

// If the node calls a function, follows its inputs' shapes through the body and adds what that
// tells to its outputs. A body that is faulty or too large tells nothing, and is left for a run to
// report.
void node_infer_call(Node *node);
