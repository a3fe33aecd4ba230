// Which scope owns a handle, and freeing what closed handles hold.
#include "api/ownership.h"

uint64_t owner_id(const Slot *slot) {
  const uint32_t index = (uint32_t)(slot->owner >> 32);
  const uint64_t state = slot_at(index)->state;
  return state & slot_open_bit ? (state & ~(uint64_t)UINT32_MAX) | index : 0;
}

// The slot at this place in the scope's list, if it is still open and the scope's.
static Slot *still_owned(const Slot *scope, uint32_t place) {
  const uint64_t id = scope->scope.handles[place];
  Slot *slot = slot_at((uint32_t)id);
  return state_is_open(slot->state, id) && slot->owner == owner_mark(scope, place) ? slot : NULL;
}

static void drop_stale_entries(Slot *owner) {
  Scope *scope = &owner->scope;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < scope->count; i++) {
    Slot *slot = still_owned(owner, i);
    uint64_t mark = owner_mark(owner, i);
    if (slot && (i == kept ||
                 atomic_compare_exchange_strong(&slot->owner, &mark, owner_mark(owner, kept)))) {
      scope->handles[kept++] = scope->handles[i];
    }
  }
  scope->count = kept;
}

bool scope_make_room(Slot *owner) {
  Scope *scope = &owner->scope;
  drop_stale_entries(owner);
  if (scope->count <= scope->capacity / 2) return true;
  const bool has_few = scope->handles == scope->few_handles;
  uint64_t *handles =
      mem_resize(has_few ? NULL : scope->handles, 2 * sizeof *handles * scope->capacity);
  if (!handles) return false;
  if (has_few) memcpy(handles, scope->few_handles, sizeof scope->few_handles);
  scope->handles = handles;
  scope->capacity *= 2;
  return true;
}

// Adds the slots that it closes to `pending`, since scopes may nest too deeply to recurse.
static void destroy_scope(Slot *slot, uint32_t *pending) {
  Scope *scope = &slot->scope;
  for (uint32_t i = 0; i < scope->count; i++) {
    Slot *closed = still_owned(slot, i) ? slot_close(scope->handles[i]) : NULL;
    if (!closed) continue;
    atomic_store_explicit(&closed->next, *pending, memory_order_relaxed);
    *pending = closed->index;
  }
  if (scope->handles != scope->few_handles) mem_free(scope->handles);
  object_release((Object *)scope->recorder);
  object_release(&scope->family->object);
}

void slot_destroy(Slot *slot) {
  for (uint32_t pending = 0;;) {
    if (holds_operand(slot->kind)) {
      operand_release(&slot->operand);
    } else if (slot->kind == KIND_SCOPE) {
      destroy_scope(slot, &pending);
    } else {
      object_release(slot->object);
    }
    slot_recycle(slot);
    if (!pending) return;
    slot = slot_at(pending);
    pending = atomic_load_explicit(&slot->next, memory_order_relaxed);
  }
}
