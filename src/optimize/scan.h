// A loop with a known number of turns, on its way to becoming a _Scan.
#pragma once

#include "optimize/bodies.h"

// A value of the outer graph, and the parameter that the body sees it (or its rows) as.
typedef struct {
  Value outer;
  Node *parameter;
} Binding;

typedef Array(Binding) Bindings;

typedef struct {
  Rewriter *outer;
  Rewriter inner;  // Of the body.
  int64_t turns;
  Bindings states, sequences, captured;
} Scan;

// Whether the value is a known int32 scalar, and which.
bool value_as_index(Value value, int64_t *integer);

bool has_fixed_layout(Value value);

// Whether `item` is what a list that was made from `whole` holds at each index.
bool is_row_of(Value item, Value whole);

// The loop input that a value of one of its bodies stands for, or -1.
int parameter_index(Value value);

// Both are about values of a _While's body.
Value next_state(const Node *loop, int state);
bool is_turn_index(const Node *loop, Value index);

// Binds `outer` to a new parameter, which takes the place of the body's value `old`.
void scan_bind(Scan *scan, Bindings *bindings, Value outer, Value old);

// Moves out of the body what is the same in every turn, and the products that depend only on a
// sequence, which are then done for all turns at once.
void scan_hoist(Scan *scan);
