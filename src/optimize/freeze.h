// Makes constants of the variables that a graph only reads.
#pragma once

#include "ops/variable.h"
#include "optimize/rewrite.h"

typedef struct {
  Variable *variable;
  _Atomic uint64_t version;
  Tensor value;     // Without data if the variable had none, or was not to be frozen,
  Tensor snapshot;  // or if this handle stands for it.
} WatchedVariable;

typedef struct {
  const OpHost *host;
  Arena *arena;       // Holds all below.
  bool only_watches;  // Leaves every read in place.
  bool needs_values;  // Gives plain constants, and no `_Recall` of a snapshot.
  bool has_snapshots;
  Array(WatchedVariable *) watched;  // Those that were read. A change outdates what was frozen.
  Map by_variable;
} Freezer;

// Exempts the variables that the graph, as inline_graph left it, may change.
bool freezer_exempt_written(Freezer *freezer, const Graph *graph, Error *error);

// Emits what takes the place of a node that gives a handle or reads a variable, on these inputs.
// For any other node, or a read that must stay, it gives a value without a node.
Value emit_frozen(Freezer *freezer, Rewriter *rewriter, const Node *node, Values inputs);
