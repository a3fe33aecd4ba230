// Large folded constants, such as packed weights, by the fingerprint of how they are computed. All
// the plans of a session share them. Whoever uses one holds `lock`.
#pragma once

#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "tensor/tensor.h"

typedef struct {
  Hash fingerprint;
  Tensor value;
} CachedConstant;

// Zeroed, with its lock initialized, it is empty.
typedef struct {
  Mutex lock;
  Arena arena;
  Array(CachedConstant *) entries;
  Map by_fingerprint;
} ConstantCache;

// NULL when absent.
const Tensor *constant_cache_find(const ConstantCache *cache, Hash fingerprint);

// Shares the value. False when out of memory.
bool constant_cache_add(ConstantCache *cache, Hash fingerprint, const Tensor *value);

// Drops the constants that no plan holds.
void constant_cache_sweep(ConstantCache *cache);

void constant_cache_clear(ConstantCache *cache);
