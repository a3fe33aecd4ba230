// An optimizer's step is one op of Beck's own. For TensorFlow it is spelled out as a function.
#pragma once

#include "graph/function.h"

static inline bool node_is_update(const Node *node) {
  return node->def && (node_is(node, "_Update") || node_is(node, "_SparseUpdate"));
}

// Adds a function that takes the node's inputs and does what it does, unless the library has it.
const Function *update_function(const Node *node, Library *library, Error *error);
