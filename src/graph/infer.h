// What can be known of a new node's outputs before a run. For graph.c.
#pragma once

#include "graph/graph.h"

// The node's inputs as an op sees them. A back edge that is not yet connected has no type or shape.
const Tensor **input_tensors(Values inputs, Arena *arena);

// Sets the outputs' shapes and facts, and computes the outputs if they are small constants.
// A failure leaves the shapes unknown.
bool node_infer(Node *node, Error *error);
