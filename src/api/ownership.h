// Which scope owns a handle, and freeing what closed handles hold.
//
// Closing a handle never touches its scope, which another thread may be using. The scope drops
// such entries itself when its list fills up.
#pragma once

#include "api/slots.h"

// Makes the pinned scope the owner of the slot. False when out of memory.
bool scope_adopt(Slot *scope, Slot *slot);

// Zeroed when the slot has no owner.
uint64_t owner_id(const Slot *slot);

// Frees what a closed or never opened slot holds, and recycles it.
void slot_destroy(Slot *slot);

static inline void unpin(Slot *slot) {
  if (slot_unpin(slot)) slot_destroy(slot);
}
