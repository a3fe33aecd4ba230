// Works out whether nodes can be run part by part, and how their values are cut then. See
// ops/parts.h. It sees graphs that are fused and folded, bodies too.
#pragma once

#include "ops/parts.h"
#include "optimize/rewrite.h"

typedef struct NodeCuts {
  Cut *inputs, *outputs;  // NULL for a node whose values may be cut in any way.
  struct NodeCuts *body;  // By node id, for a _Scan that is cut across its turns.
  bool divides_queries;   // Of an _Attention, which otherwise divides its heads.
} NodeCuts;

typedef struct {
  Rewriter *rewriter;  // Notes a lack of memory.
  Arena *arena;
  int64_t units;
  bool may_carry;  // Whether a _Scan may be cut between its turns.
} Cutter;

static inline Cut sliced_along(int64_t axis, int64_t step) { return (Cut){CUT_SLICED, axis, step}; }

static inline bool cut_equal(Cut a, Cut b) {
  return a.kind == b.kind && a.axis == b.axis && a.step == b.step;
}

// Whether it has outputs, and all its values are plain, of known shape and not empty.
bool has_plain_values(const Node *node);

// Gives the node cuts in `cuts`, which is by node id, that leave all its values whole.
bool leave_whole(const Cutter *cutter, NodeCuts *cuts, const Node *node);

// Gives it those that follow from input `lead` being sliced by `cut`. False, with no cuts given,
// if its parts would not be independent, or if the cuts differ from those of the nodes before it.
bool cut_node(const Cutter *cutter, NodeCuts *cuts, const Node *node, int lead, Cut cut);

// The first input that a node with cuts makes in parts, and its cut. -1 if there is none.
int find_cut_input(const NodeCuts *cuts, const Node *node, Cut *cut);
