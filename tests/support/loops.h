// Loops for tests, in the engine's own ops.
#pragma once

#include "support/graphs.h"

// Gives a body with one parameter for each of the values.
Graph *body_for(Values values, Value *parameters);
Graph *giving(Graph *body, Values results);
Node *with_bodies(Value value, Graph *first, Graph *second);

Value add_int(Graph *graph, int value);
Value add_binary(Graph *graph, const char *type, Value a, Value b);

// Input 0 counts up to input 1.
Node *add_loop(Graph *graph, Values inputs, Graph *body);

// h = tanh(x[t] w + h u), with every h stacked.
Value add_recurrence(Graph *graph, Value x, Value limit, const Tensor *w, const Tensor *u);
const Tensor *recur_eagerly(const Tensor *x, const Tensor *w, const Tensor *u);
