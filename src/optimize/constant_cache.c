// Large folded constants.
#include "optimize/constant_cache.h"

static Bytes as_key(const Hash *fingerprint) {
  return (Bytes){(const char *)fingerprint, sizeof *fingerprint};
}

const Tensor *constant_cache_find(const ConstantCache *cache, Hash fingerprint) {
  const CachedConstant *entry = map_get(&cache->by_fingerprint, as_key(&fingerprint));
  return entry ? &entry->value : NULL;
}

bool constant_cache_add(ConstantCache *cache, Hash fingerprint, const Tensor *value) {
  CachedConstant *entry = ARENA_NEW(&cache->arena, CachedConstant, 1);
  if (!entry || !ARRAY_PUSH(&cache->arena, &cache->entries, entry)) return false;
  *entry = (CachedConstant){fingerprint, tensor_share(value)};
  return map_put(&cache->by_fingerprint, &cache->arena, as_key(&entry->fingerprint), entry);
}

void constant_cache_clear(ConstantCache *cache) {
  for (int i = 0; i < cache->entries.count; i++) tensor_release(&cache->entries.items[i]->value);
  arena_free(&cache->arena);
  memset(&cache->entries, 0, sizeof cache->entries);
  cache->by_fingerprint = (Map){0};
}

// An entry that cannot be carried over for lack of memory is only computed again.
void constant_cache_sweep(ConstantCache *cache) {
  ConstantCache kept = {0};
  for (int i = 0; i < cache->entries.count; i++) {
    const CachedConstant *entry = cache->entries.items[i];
    if (!storage_is_private(entry->value.storage)) {
      constant_cache_add(&kept, entry->fingerprint, &entry->value);
    }
  }
  constant_cache_clear(cache);
  cache->arena = kept.arena;
  cache->entries = kept.entries;
  cache->by_fingerprint = kept.by_fingerprint;
}
