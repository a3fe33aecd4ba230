// Nodes with cuts, on their way to becoming one _Parts node.
#pragma once

#include "optimize/cut.h"

enum { MOST_STAGES = 8 };

// How a stretch is divided. See ops/parts.h.
typedef struct {
  int64_t units, part_units;
  int workers, stage_count;
  int stage_ends[MOST_STAGES];  // Indexes into the stretch's nodes.
  bool is_staggered;            // Each stage lags the one before, so it may read its results.
} Division;

// `nodes` are in the graph's order, and no path between two of them leads through another node.
// `cuts` and `last_users` are by node id. A result's last user has an id past all nodes.
void replace_stretch(Rewriter *rewriter, const NodeList *nodes, const NodeCuts *cuts,
                     const int *last_users, const Division *division);
