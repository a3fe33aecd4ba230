// Orders calls by their distance from the outputs, and then by when a walk back first meets them.
#include "models/keras/schedule.h"

#include <stdlib.h>

#include "base/macros.h"

typedef struct {
  int number, depth;
  int arrival;      // From 1, or 0 until it is met.
  int next_parent;  // For the search.
  bool is_visited;
  int layer_depth;  // Of the layer that has this number.
} Standing;

// Lists each call after its parents.
static bool search(const CallFacts *calls, const CallNumbers *outputs, Standing *standings,
                   Arena *arena, CallNumbers *finished) {
  CallNumbers path = {0};
  for (int next_output = 0; path.count || next_output < outputs->count;) {
    const int top = path.count ? path.items[path.count - 1] : -1;
    if (top >= 0 && standings[top].next_parent == calls[top].parents.count) {
      path.count--;
      if (!ARRAY_PUSH(arena, finished, top)) return false;
      continue;
    }
    const int next = top < 0 ? outputs->items[next_output++]
                             : calls[top].parents.items[standings[top].next_parent++];
    if (!standings[next].is_visited && !ARRAY_PUSH(arena, &path, next)) return false;
    standings[next].is_visited = true;
  }
  return true;
}

static int compare_standings(const void *first, const void *second) {
  const Standing *a = first, *b = second;
  return a->depth != b->depth ? b->depth - a->depth : a->arrival - b->arrival;
}

bool schedule_calls(const CallFacts *calls, int count, const CallNumbers *outputs, Arena *arena,
                    CallNumbers *order) {
  Standing *standings = ARENA_NEW(arena, Standing, count);
  CallNumbers finished = {0};
  if (!standings || !search(calls, outputs, standings, arena, &finished)) return false;
  int arrivals = 0;
  for (int i = finished.count - 1; i >= 0; i--) {
    const CallFacts *call = &calls[finished.items[i]];
    Standing *own = &standings[finished.items[i]];
    own->number = finished.items[i];
    if (!own->arrival) own->arrival = ++arrivals;
    own->depth = standings[call->layer].layer_depth =
        MAX(own->depth, standings[call->layer].layer_depth);
    for (int p = 0; p < call->parents.count; p++) {
      Standing *parent = &standings[call->parents.items[p]];
      if (!parent->arrival) parent->arrival = ++arrivals;
      parent->depth = MAX(parent->depth, own->depth + 1);
    }
  }
  qsort(standings, (size_t)count, sizeof *standings, compare_standings);
  for (int i = 0; i < count; i++) {
    if (standings[i].arrival && !ARRAY_PUSH(arena, order, standings[i].number)) return false;
  }
  return true;
}
