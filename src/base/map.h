// A hash table from bytes to pointers, in an arena. A zeroed Map is empty. Not thread-safe.
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct {
  Bytes key;  // Its data is NULL in a free entry.
  void *value;
  uint64_t hash;
} MapEntry;

typedef struct {
  MapEntry *entries;
  size_t count, capacity;
} Map;

// NULL when the key is absent.
void *map_get(const Map *map, Bytes key);

// Adds or replaces. The key's bytes are borrowed. Replacing never fails; storing NULL removes.
bool map_put(Map *map, Arena *arena, Bytes key, void *value);

// The same two for a key that is a number or an address, which is copied.
static inline void *map_get_word(const Map *map, uint64_t key) {
  return map_get(map, (Bytes){(const char *)&key, sizeof key});
}
bool map_put_word(Map *map, Arena *arena, uint64_t key, void *value);
