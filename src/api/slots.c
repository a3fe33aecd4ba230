// The process's table of handles.
#include "api/slots.h"

#include "base/process.h"

// Most programs never need a second chunk, and so leave nothing on the heap.
Slot first_slots[CHUNK_SIZE];
Slot *_Atomic later_slots[CHUNK_COUNT];
static _Atomic uint32_t used = 1;

// The first free slot's index, below a count of changes that tells a list from its earlier self.
static struct { alignas(CACHE_LINE) _Atomic uint64_t head; } free_lists[SHARD_COUNT];

uint32_t slots_end(void) { return used; }

// At exit they stay, since other threads may still look up handles.
__attribute__((destructor)) static void free_chunks(void) {
  if (used <= CHUNK_SIZE || is_exiting()) return;
  for (uint32_t i = 1; i <= used / CHUNK_SIZE && i < CHUNK_COUNT; i++) mem_free(later_slots[i]);
}

static bool add_chunk(uint32_t number) {
  watch_for_exit();
  const size_t size = CHUNK_SIZE * sizeof(Slot);
  Slot *chunk = number < CHUNK_COUNT ? mem_alloc_aligned(size) : NULL, *none = NULL;
  if (!chunk) return false;
  memset(chunk, 0, size);
  if (!atomic_compare_exchange_strong(&later_slots[number], &none, chunk)) mem_free(chunk);
  return true;
}

static Slot *take_fresh(int shard) {
  uint32_t index = used;
  do {
    if (!slot_at(index) && !add_chunk(index / CHUNK_SIZE)) return NULL;
  } while (!atomic_compare_exchange_weak(&used, &index, index + 1));
  Slot *slot = slot_at(index);
  slot->index = index;
  slot->shard = (uint8_t)shard;
  return slot;
}

static uint64_t next_head(uint64_t head, uint32_t index) { return (head | UINT32_MAX) + 1 + index; }

Slot *slot_allocate(int shard) {
  _Atomic uint64_t *list = &free_lists[shard].head;
  for (uint64_t head = atomic_load_explicit(list, memory_order_acquire); (uint32_t)head;) {
    Slot *slot = slot_at((uint32_t)head);
    const uint32_t next = atomic_load_explicit(&slot->next, memory_order_relaxed);
    if (atomic_compare_exchange_weak(list, &head, next_head(head, next))) return slot;
  }
  return take_fresh(shard);
}

void slot_recycle(Slot *slot) {
  const uint64_t generation = (slot_id(slot) >> 32) + 1;
  if (generation > UINT32_MAX) return;  // Retired, so that no handle ever comes back to life.
  atomic_store_explicit(&slot->state, generation << 32, memory_order_relaxed);
  _Atomic uint64_t *list = &free_lists[slot->shard].head;
  uint64_t head = atomic_load_explicit(list, memory_order_relaxed);
  do {
    atomic_store_explicit(&slot->next, (uint32_t)head, memory_order_relaxed);
  } while (!atomic_compare_exchange_weak(list, &head, next_head(head, slot->index)));
}
