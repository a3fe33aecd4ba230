// A growing array in an arena.
#include "base/array.h"

#include <limits.h>

bool array_grow(Arena *arena, void *items_address, int *capacity, size_t item_size) {
  if (*capacity > INT_MAX / 2) return false;
  const int grown_capacity = *capacity ? 2 * *capacity : 4;
  void *grown = arena_alloc_raw(arena, (size_t)grown_capacity * item_size), *items;
  if (!grown) return false;
  memcpy(&items, items_address, sizeof items);
  if (*capacity) memcpy(grown, items, (size_t)*capacity * item_size);
  memcpy(items_address, &grown, sizeof grown);
  *capacity = grown_capacity;
  return true;
}
