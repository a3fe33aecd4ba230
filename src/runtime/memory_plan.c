// Places temporaries by walking the steps, with a list of the gaps below the arena's end.
#include "runtime/memory_plan.h"

#include "base/memory.h"

typedef struct {
  size_t begin, end;
} Gap;

typedef struct {
  Gap *gaps;  // In order, and never touching.
  int count;
  size_t size;
} Layout;

static void remove_gap(Layout *layout, int index) {
  layout->count--;
  memmove(&layout->gaps[index], &layout->gaps[index + 1],
          (size_t)(layout->count - index) * sizeof(Gap));
}

// From the tightest gap that fits, or else at the end.
static size_t take(Layout *layout, size_t size) {
  Gap *best = NULL;
  for (Gap *gap = layout->gaps; gap < layout->gaps + layout->count; gap++) {
    const size_t room = gap->end - gap->begin;
    if (room >= size && (!best || room < best->end - best->begin)) best = gap;
  }
  if (!best) {
    const bool ends_in_gap = layout->count && layout->gaps[layout->count - 1].end == layout->size;
    const size_t offset = ends_in_gap ? layout->gaps[--layout->count].begin : layout->size;
    layout->size = offset + size;
    return offset;
  }
  const size_t offset = best->begin;
  best->begin += size;
  if (best->begin == best->end) remove_gap(layout, (int)(best - layout->gaps));
  return offset;
}

static void give_back(Layout *layout, Gap freed) {
  int index = layout->count;
  while (index > 0 && layout->gaps[index - 1].begin > freed.begin) index--;
  if (index < layout->count && layout->gaps[index].begin == freed.end) {
    freed.end = layout->gaps[index].end;
    remove_gap(layout, index);
  }
  if (index > 0 && layout->gaps[index - 1].end == freed.begin) {
    layout->gaps[index - 1].end = freed.end;
    return;
  }
  memmove(&layout->gaps[index + 1], &layout->gaps[index],
          (size_t)(layout->count - index) * sizeof(Gap));
  layout->gaps[index] = freed;
  layout->count++;
}

bool place_blocks(Block *blocks, int count, int step_count, size_t *arena_size, Error *error) {
  Arena temporary = {0};
  Layout layout = {ARENA_NEW(&temporary, Gap, count + 1), 0, 0};
  // The blocks that end at each step, as chains of indexes plus one.
  int *first_ending = ARENA_NEW(&temporary, int, step_count + 1);
  int *next_ending = ARENA_NEW(&temporary, int, count);
  bool ok = layout.gaps && first_ending && next_ending;
  for (int step = 0, next = 0; ok && step < step_count; step++) {
    for (; ok && next < count && blocks[next].first_step == step; next++) {
      Block *block = &blocks[next];
      if (!block->size) continue;
      block->offset = take(&layout, align_to_cache_line(block->size));
      next_ending[next] = first_ending[block->last_step];
      first_ending[block->last_step] = next + 1;
      ok = layout.size < SIZE_MAX / 4;
    }
    for (int link = first_ending[step]; link; link = next_ending[link - 1]) {
      const Block *block = &blocks[link - 1];
      give_back(&layout, (Gap){block->offset, block->offset + align_to_cache_line(block->size)});
    }
  }
  arena_free(&temporary);
  *arena_size = layout.size;
  return ok || out_of_memory(error);
}
