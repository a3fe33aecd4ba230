// Which scope owns a handle, and freeing what closed handles hold.
//
// Closing a handle never touches its scope, which another thread may be using. The scope drops
// such entries itself when its list fills up.
#pragma once

#include "api/slots.h"

static inline uint64_t owner_mark(const Slot *scope, uint32_t place) {
  return (uint64_t)scope->index << 32 | place;
}

bool scope_make_room(Slot *owner);

// Makes the pinned scope the owner of the slot. False when out of memory.
static inline bool scope_adopt(Slot *scope, Slot *slot) {
  Scope *list = &scope->scope;
  if (list->count == list->capacity && !scope_make_room(scope)) return false;
  atomic_store_explicit(&slot->owner, owner_mark(scope, list->count), memory_order_relaxed);
  list->handles[list->count++] = slot_id(slot);
  return true;
}

// Zeroed when the slot has no owner.
uint64_t owner_id(const Slot *slot);

// Frees what a closed or never opened slot holds, and recycles it.
void slot_destroy(Slot *slot);

static inline void unpin(Slot *slot) {
  if (slot_unpin(slot)) slot_destroy(slot);
}
