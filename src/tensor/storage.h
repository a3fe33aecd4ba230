// The reference-counted memory under tensors. Thread-safe.
#pragma once

#include "base/sync.h"
#include "tensor/dtype.h"

typedef struct StoragePool StoragePool;
typedef void (*StorageRelease)(void *data, size_t size, void *context);

typedef struct Storage {
  RefCount references;
  void *data;
  size_t size;
  DType owned_type;  // When not plain, the elements are freed with the storage.
  bool is_wrapped;
  StorageRelease release;
  void *release_context;
  StoragePool *pool;
  struct Storage *next_free;
  _Atomic uint64_t identity;
} Storage;

enum { STORAGE_SLACK = 8 };  // Aligning leaves at least so many bytes after the data.

// Aligned to a cache line. Elements that are not plain start out zeroed, others undefined.
// `pool` may be NULL.
Storage *storage_create(StoragePool *pool, DType type, size_t size);

// Someone else's memory. `release`, if any, is called when the last reference goes.
Storage *storage_wrap(void *data, size_t size, StorageRelease release, void *context);

// The same for memory that no one else can change or take back, so that it may be kept and reused.
Storage *storage_adopt(void *data, size_t size, StorageRelease release, void *context);

void storage_destroy(Storage *storage);

// Both take NULL.
static inline Storage *storage_retain(Storage *storage) {
  if (storage) ref_add(&storage->references);
  return storage;
}

static inline void storage_release(Storage *storage) {
  if (storage && ref_drop(&storage->references)) storage_destroy(storage);
}

// Whether the holder of this reference may change the bytes without anyone noticing.
static inline bool storage_is_private(const Storage *storage) {
  return storage && !storage->is_wrapped && ref_is_only(&storage->references);
}

// A number that stands for the present bytes and is never used again. Whoever changes them in
// place after others have seen them calls storage_touch.
uint64_t storage_identity(Storage *storage);
static inline void storage_touch(Storage *storage) {
  atomic_store_explicit(&storage->identity, 0, memory_order_relaxed);
}

// A pool keeps a bounded amount of freed storage for reuse, so that repeated work stops
// allocating. Storage may outlive its pool's closing.
StoragePool *storage_pool_create(void);
void storage_pool_close(StoragePool *pool);
