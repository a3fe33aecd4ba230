// Places temporaries in one arena, so that those alive at the same time do not overlap.
#pragma once

#include "base/arena.h"

typedef struct {
  size_t size;
  int first_step, last_step;
  size_t offset;  // The result, on a cache line.
} Block;

// The blocks come in the order of their first steps, which are below `step_count`; a last step may
// also equal it. Sets their offsets and the arena's size.
bool place_blocks(Block *blocks, int count, int step_count, size_t *arena_size, Error *error);
