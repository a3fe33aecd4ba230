// A hash table with linear probing.
#include "base/map.h"

#include "base/hash.h"

static uint64_t hash_key(Bytes key) {
  Hash hash = {0};
  hash_add_bytes(&hash, key.data, key.size);
  return hash.low;
}

// The key's entry, or the free one where it belongs.
static MapEntry *probe(const Map *map, Bytes key, uint64_t hash) {
  for (size_t i = hash;; i++) {
    MapEntry *entry = &map->entries[i & (map->capacity - 1)];
    if (!entry->key.data || (entry->hash == hash && bytes_equal(entry->key, key))) return entry;
  }
}

static bool grow(Map *map, Arena *arena) {
  Map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
  grown.entries = ARENA_NEW(arena, MapEntry, grown.capacity);
  if (!grown.entries) return false;
  for (size_t i = 0; i < map->capacity; i++) {
    const MapEntry *entry = &map->entries[i];
    if (entry->key.data) *probe(&grown, entry->key, entry->hash) = *entry;
  }
  *map = grown;
  return true;
}

void *map_get(const Map *map, Bytes key) {
  return map->count ? probe(map, key, hash_key(key))->value : NULL;
}

bool map_put(Map *map, Arena *arena, Bytes key, void *value) {
  const uint64_t hash = hash_key(key);
  MapEntry *entry = map->count ? probe(map, key, hash) : NULL;
  if (!entry || !entry->key.data) {
    if (4 * (map->count + 1) > 3 * map->capacity && !grow(map, arena)) return false;
    entry = probe(map, key, hash);
    map->count++;
  }
  *entry = (MapEntry){key.data ? key : bytes_of(""), value, hash};
  return true;
}

bool map_put_word(Map *map, Arena *arena, uint64_t key, void *value) {
  const char *kept = arena_copy(arena, &key, sizeof key);
  return kept && map_put(map, arena, (Bytes){kept, sizeof key}, value);
}
