// Graphs for tests. All that these give is freed when the program ends.
#pragma once

#include "support/ops.h"

Graph *test_graph(void);

// These name the node for you, and give its first output.
Value add_op(Graph *graph, const char *type, Values inputs, Attrs attrs);
Value add_placeholder(Graph *graph, DType type, Shape shape);
Value add_constant(Graph *graph, const Tensor *tensor);

// Runs the graph in a new session, feeding its placeholders in the order they were added. Gives the
// op types of the steps that ran outside loops and branches, with a space between them.
const char *run_graph(Graph *graph, Value result, Tensors feeds, const Tensor **output);

// The same, and checks the result against that of running each node eagerly, within 1e-5 of its
// largest magnitude.
const char *check_against_eager(Graph *graph, Value result, Tensors feeds);

// Those two list the steps inside a _Parts in its place. This lists the last run's with it.
const char *last_outer_steps(void);
