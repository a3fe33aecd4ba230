// Activations as passes see them.
#pragma once

#include "graph/graph.h"
#include "kernels/activation.h"

// Whether the node gives a float32 activation of its one input, and which.
bool node_as_activation(const Node *node, Activation *activation);
