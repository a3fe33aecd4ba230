// What a node does beside giving its outputs, counting all that the functions that it calls do.
#pragma once

#include "graph/graph.h"

typedef enum {
  READS_STATE = 1 << 0,
  HAS_EFFECT = 1 << 1,
  CHANGES_STATE = 1 << 2,  // It may also keep its inputs.
  MAKES_STATE = 1 << 3,    // A variable, a table, a queue.
  MAY_WAIT = 1 << 4,       // For another node, as a queue or a collective op does.
} Effect;

typedef unsigned Effects;

// Remembers the functions of one library. A zeroed one is empty. Free the arena.
typedef struct {
  Arena arena;
  Map by_function;
} EffectCache;

// Where something is not known, or memory runs out, this assumes the worst.
Effects node_effects(const Node *node, Library *library, EffectCache *cache);
