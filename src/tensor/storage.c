// The reference-counted memory under tensors, and pools of it.
#include "tensor/storage.h"

#include "base/memory.h"
#include "base/memory_control.h"
#include "tensor/tensor.h"

enum {
  // Blocks come in four sizes for each power of two, so a pool wastes less than a quarter.
  CLASSES_PER_DOUBLING = 4,
  CLASS_COUNT = 64 * CLASSES_PER_DOUBLING,
  // From here on a block is allocated aligned. Below, aligning it by hand is faster.
  LARGE_BLOCK = 1 << 20,
  // A pool keeps twice what was ever in use at once, and at least this.
  ALWAYS_KEPT = 1 << 20,
  // Under a memory budget it keeps no more than one of these, to leave room for other work.
  BUDGET_SHARES = 16,
};

struct StoragePool {
  SpinLock lock;
  bool is_closed;
  size_t in_use, most_in_use, kept;  // In bytes of whole blocks.
  Storage *unused[CLASS_COUNT];
};

// The class of a block for `size` bytes, and what such a block holds.
static int size_class(size_t size, size_t *capacity) {
  const size_t last = size > CACHE_LINE ? size - 1 : CACHE_LINE - 1;
  const int shift = 61 - __builtin_clzll(last);  // Leaves the three leading bits.
  *capacity = ((last >> shift) + 1) << shift;
  return shift * CLASSES_PER_DOUBLING + (int)(last >> shift) % CLASSES_PER_DOUBLING;
}

static Storage *allocate_block(size_t capacity) {
  const size_t size = sizeof(Storage) + CACHE_LINE + capacity;
  Storage *block = capacity >= LARGE_BLOCK ? mem_alloc_aligned(size) : mem_alloc(size);
  if (!block) return NULL;
  char *start = (char *)(block + 1);
  block->data = start + (-(uintptr_t)start & (CACHE_LINE - 1));
  return block;
}

static void free_blocks(Storage *first) {
  for (Storage *next; first; first = next) {
    next = first->next_free;
    mem_free(first);
  }
}

static void lock_pool(StoragePool *pool) {
  if (spin_lock(&pool->lock)) return;
  // A fork fell while the lists were being changed.
  for (int i = 0; i < CLASS_COUNT; i++) pool->unused[i] = NULL;
  pool->kept = 0;
}

// Empties the locked pool into one list.
static Storage *take_unused(StoragePool *pool) {
  Storage *all = NULL;
  for (int i = 0; i < CLASS_COUNT; i++) {
    while (pool->unused[i]) {
      Storage *block = pool->unused[i];
      pool->unused[i] = block->next_free;
      block->next_free = all;
      all = block;
    }
  }
  pool->kept = 0;
  return all;
}

static bool may_keep(const StoragePool *pool, size_t bytes) {
  if (bytes <= ALWAYS_KEPT) return true;
  const size_t budget = mem_budget();
  return bytes <= 2 * pool->most_in_use + ALWAYS_KEPT &&
         (!budget || bytes <= budget / BUDGET_SHARES);
}

// Ends a loan. `block` is NULL when it could not be allocated.
static void pool_return(StoragePool *pool, Storage *block, size_t size) {
  size_t capacity;
  Storage **unused = &pool->unused[size_class(size, &capacity)];
  lock_pool(pool);
  pool->in_use -= capacity;
  if (!block) pool->most_in_use = pool->in_use;
  // A pool that is full holds sizes that are no longer asked for.
  const bool is_full = !block || !may_keep(pool, pool->kept + capacity);
  Storage *surplus = is_full ? take_unused(pool) : NULL;
  const bool is_closed = pool->is_closed, is_last = is_closed && !pool->in_use;
  const bool keeps = block && !is_closed && (!is_full || may_keep(pool, capacity));
  if (keeps) {
    block->next_free = *unused;
    *unused = block;
    pool->kept += capacity;
  }
  spin_unlock(&pool->lock);
  free_blocks(surplus);
  if (!keeps) mem_free(block);
  if (is_last) mem_free(pool);
}

static Storage *pool_borrow(StoragePool *pool, size_t size) {
  size_t capacity;
  Storage **unused = &pool->unused[size_class(size, &capacity)];
  lock_pool(pool);
  Storage *block = *unused;
  if (block) {
    *unused = block->next_free;
    pool->kept -= capacity;
  }
  pool->in_use += capacity;
  if (pool->in_use > pool->most_in_use) pool->most_in_use = pool->in_use;
  spin_unlock(&pool->lock);
  if (!block) block = allocate_block(capacity);
  if (!block) pool_return(pool, NULL, size);
  return block;
}

StoragePool *storage_pool_create(void) { return MEM_NEW(StoragePool, 1); }

void storage_pool_close(StoragePool *pool) {
  if (!pool) return;
  lock_pool(pool);
  Storage *unused = take_unused(pool);
  pool->is_closed = true;
  const bool is_last = !pool->in_use;
  spin_unlock(&pool->lock);
  free_blocks(unused);
  if (is_last) mem_free(pool);
}

static void storage_init(Storage *storage, void *data, size_t size, DType type, StoragePool *pool) {
  atomic_init(&storage->references, 1);
  atomic_init(&storage->identity, 0);
  storage->data = data;
  storage->size = size;
  storage->owned_type = type;
  storage->is_wrapped = false;
  storage->release = NULL;
  storage->pool = pool;
}

Storage *storage_create(StoragePool *pool, DType type, size_t size) {
  if (size > SIZE_MAX / 4) return NULL;
  Storage *storage = pool ? pool_borrow(pool, size) : allocate_block(size);
  if (!storage) return NULL;
  storage_init(storage, storage->data, size, type, pool);
  if (!dtype_is_plain(type)) memset(storage->data, 0, size);
  return storage;
}

Storage *storage_adopt(void *data, size_t size, StorageRelease release, void *context) {
  Storage *storage = mem_alloc(sizeof *storage);
  if (!storage) return NULL;
  storage_init(storage, data, size, DT_INVALID, NULL);
  storage->release = release;
  storage->release_context = context;
  return storage;
}

Storage *storage_wrap(void *data, size_t size, StorageRelease release, void *context) {
  Storage *storage = storage_adopt(data, size, release, context);
  if (storage) storage->is_wrapped = true;
  return storage;
}

void storage_destroy(Storage *storage) {
  const DType type = storage->owned_type;
  if (!dtype_is_plain(type)) {
    elements_free(type, storage->data, (int64_t)(storage->size / dtype_size(type)));
  }
  if (storage->release) storage->release(storage->data, storage->size, storage->release_context);
  if (storage->pool) {
    pool_return(storage->pool, storage, storage->size);
  } else {
    mem_free(storage);
  }
}

uint64_t storage_identity(Storage *storage) {
  static _Atomic uint64_t last_given;
  uint64_t none = 0;
  if (!storage->identity) atomic_compare_exchange_strong(&storage->identity, &none, ++last_given);
  return storage->identity;
}
