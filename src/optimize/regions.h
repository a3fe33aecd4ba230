// Finds the branches and loops that TF1's Switch, Merge, Enter and Exit nodes spell out.
#pragma once

#include "graph/reach.h"

typedef struct Construct Construct;

// Nodes that run under the same conditions: all of a graph, one side of a predicate, or a loop.
typedef struct Region {
  struct Region *parent;
  Value predicate;  // Of a branch.
  struct Region *opposite;
  bool is_true;  // Of a branch.
  // A branch whose values are fetched must be taken, so its nodes run as its parent's do.
  bool is_required;
  Construct *construct;  // A loop's own, or the last one of a pair of branches.
  NodeList awaited;  // Of a branch: nodes in it, at any depth, that only a ControlTrigger needs.
} Region;

// What becomes one _Case or _While.
struct Construct {
  Region *regions[2];  // Then and else, or the loop's twice.
  NodeList merges;     // Each gives an output.
  Node *condition;     // A loop's LoopCond.
  bool is_loop, is_used;
};

typedef struct {
  Region *region;        // Where the node runs.
  Region *branches[2];   // Where the outputs of a branch's Switch exist.
  Construct *construct;  // Of a Merge that joins branches or turns, or of an Exit.
  int place;             // Among that one's merges.
  int chosen;            // The input that a Merge takes: in the first branch, or as the first turn.
  bool is_index_used;    // Whether anything reads a Merge's second output.
  bool is_read;          // Whether any node takes one of its outputs.
  bool is_awaited;       // Whether a ControlTrigger outside its branch waits for it.
  bool *is_fed;          // For each output, or NULL.
} Placement;

typedef struct {
  Region root;
  Placement *placements;  // By node id.
  Array(Region *) required;
} Regions;

// Whether the node has this type, with or without "Ref" before it.
bool is_frame_op(const Node *node, const char *type);

bool regions_find(Regions *regions, const Graph *graph, const Endpoints *endpoints,
                  const NodeList *needed, Arena *arena, Error *error);

// Where the value exists.
Region *region_of(Regions *regions, Value value);

// Where the node runs, or NULL if it is not needed.
Region *region_of_node(const Regions *regions, const Node *node);

// The last construct that runs this branch, or NULL.
static inline Construct *branch_construct(const Region *branch) {
  return (branch->is_true ? branch : branch->opposite)->construct;
}

// Whether `inner` is `outer`, or lies in it.
bool region_is_within(const Region *inner, const Region *outer);
