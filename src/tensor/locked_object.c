// Makes and frees objects that have a lock.
#include "tensor/locked_object.h"

#include "base/memory.h"

Object *locked_object_create(const void *kind) {
  const LockedKind *locked_kind = kind;
  LockedObject *locked = mem_alloc_zeroed(1, locked_kind->size);
  if (!locked) return NULL;
  object_init(&locked->object, &locked_kind->kind);
  mutex_init(&locked->lock);
  return &locked->object;
}

void locked_object_free(Object *object) {
  mutex_destroy(&((LockedObject *)object)->lock);
  mem_free(object);
}
