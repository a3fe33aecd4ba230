// The process's table of handles. It takes no lock.
//
// A handle is a slot's index and generation. The slot's state is one atomic word: the generation,
// whether the handle is open, and how many calls have pinned it. Whoever leaves it closed and
// unpinned frees what it holds. Slots are never freed, so any number is safe to look up.
#pragma once

#include <stdalign.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "builder/builder.h"

typedef enum {
  // These hold an operand.
  KIND_TENSOR,
  KIND_BUFFER,
  KIND_LEASE,
  KIND_VARIABLE,
  KIND_NODE,
  // These hold a reference to an object.
  KIND_MODEL,
  KIND_FUNCTION,
  KIND_GRAPH,
  KIND_SESSION,
  KIND_RUNNER,
  KIND_LAYER,
  KIND_NETWORK,
  KIND_OPTIMIZER,
  KIND_TRAINER,

  KIND_SCOPE,
} Kind;

static inline bool holds_operand(Kind kind) { return kind < KIND_MODEL; }

// What a scope shares with those nested in it.
typedef struct {
  Object object;
  int threads;
  struct Engine *engine;
  Builder *eager;   // Made on first use.
  int64_t timeout;  // Of each call, in nanoseconds, or 0.
  _Atomic uint64_t cancellations;
  Interrupt interrupt;
  Error error;
} Family;

enum { FEW_HANDLES = 20 };

typedef struct {
  Family *family;
  Builder *recorder;  // Or a tape. NULL stands for the family's eager builder.
  // The handles that it was given. Some have since been closed or moved: see Slot's `owner`.
  uint64_t *handles;
  uint32_t count, capacity;

  uint8_t shard;
  uint64_t few_handles[FEW_HANDLES];
} Scope;

typedef struct {
  alignas(CACHE_LINE) _Atomic uint64_t state;
  _Atomic uint64_t owner;  // The scope's index and the place in its list, or 0.
  _Atomic uint32_t next;   // The index of the next free slot, or of the next to be freed.
  uint32_t index;
  uint8_t shard;
  Kind kind;
  union {
    struct {
      Operand operand;
      DType variable_type;
    };
    struct {
      Object *object;
      const void *part;  // Of the object: a model's signature.
    };
    Scope scope;
  };
} Slot;

// Free slots are kept in this many lists, so that threads seldom touch the same one.
enum { SHARD_COUNT = 32, SLOT_PINS = 0x7fffffff };
static const uint64_t slot_open_bit = 1ULL << 31;

// An unused slot, to be filled and then opened, or recycled. NULL when out of memory.
Slot *slot_allocate(int shard);
void slot_recycle(Slot *slot);

enum { CHUNK_SIZE = 1024, CHUNK_COUNT = 1 << 16 };
extern Slot first_slots[CHUNK_SIZE];
extern Slot *_Atomic later_slots[CHUNK_COUNT];

// NULL for an index that is far from any handed out. Index 0 is not used.
static inline Slot *slot_at(uint32_t index) {
  if (index < CHUNK_SIZE) return &first_slots[index];
  if (index / CHUNK_SIZE >= CHUNK_COUNT) return NULL;
  Slot *chunk = atomic_load_explicit(&later_slots[index / CHUNK_SIZE], memory_order_acquire);
  return chunk ? &chunk[index % CHUNK_SIZE] : NULL;
}

uint32_t slots_end(void);

// The handle that the slot has now or, if it is unused, will have next.
static inline uint64_t slot_id(const Slot *slot) {
  return (atomic_load_explicit(&slot->state, memory_order_acquire) & ~(uint64_t)UINT32_MAX) |
         slot->index;
}

static inline uint64_t slot_open(Slot *slot) {
  const uint64_t id = slot_id(slot);
  atomic_store_explicit(&slot->state, (id ^ slot->index) | slot_open_bit, memory_order_release);
  return id;
}

static inline bool state_is_open(uint64_t state, uint64_t id) {
  return state >> 31 == (id >> 31 | 1);
}

// Adds `change` to an open handle's state, and gives the result through `state`.
static inline Slot *slot_change(uint64_t id, uint64_t change, uint64_t *state) {
  Slot *slot = slot_at((uint32_t)id);
  if (!slot) return NULL;
  uint64_t old = atomic_load_explicit(&slot->state, memory_order_relaxed);
  do {
    if (!state_is_open(old, id)) return NULL;
  } while (!atomic_compare_exchange_weak(&slot->state, &old, old + change));
  *state = old + change;
  return slot;
}

// NULL unless the handle is open.
static inline Slot *slot_pin(uint64_t id) { return slot_change(id, 1, &(uint64_t){0}); }

// True when the caller must now free what the slot holds, and recycle it.
static inline bool slot_unpin(Slot *slot) {
  return (uint32_t)atomic_fetch_sub_explicit(&slot->state, 1, memory_order_acq_rel) == 1;
}

// Gives the slot when the caller must now do the same.
static inline Slot *slot_close(uint64_t id) {
  uint64_t state;
  Slot *slot = slot_change(id, -slot_open_bit, &state);
  return slot && !(state & SLOT_PINS) ? slot : NULL;
}
