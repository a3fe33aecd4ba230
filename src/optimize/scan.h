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

// Binds `outer` to a new parameter, which takes the place of the body's value `old`.
void scan_bind(Scan *scan, Bindings *bindings, Value outer, Value old);

// Moves out of the body what is the same in every turn, and the products that depend only on a
// sequence, which are then done for all turns at once.
void scan_hoist(Scan *scan);
