// Recognises the TF1 tensor arrays that only carry a counted loop's rows in and out.
#pragma once

#include "optimize/scan.h"

// For a node of the loop's body that reads the turn's item of an array that holds just the rows of
// a tensor: that tensor. Otherwise a value without a node.
Value array_source(const Node *loop, const Node *read);

// Whether the state is the flow of a new array that each turn writes its own item of, and that is
// only read afterwards.
bool is_stacked_array(Node *loop, int state, int64_t turns);

// These take such arrays out of the loop's graph, once the loop is a scan.
void drop_source_array(Rewriter *rewriter, const Node *loop, const Node *read);
void replace_stacked_array(Rewriter *rewriter, Node *loop, int state, Value stack);

void drop_effect(Graph *graph, const Node *node);
