// Objects that threads share under a lock of their own.
#pragma once

#include "tensor/object.h"

// The first member of such an object.
typedef struct {
  Object object;
  Mutex lock;
} LockedObject;

// Its `destroy` ends with locked_object_free.
typedef struct {
  ObjectKind kind;
  size_t size;  // Of the whole object.
} LockedKind;

// Takes a LockedKind, as a ResourceMaker does. The rest of the object is zeroed. NULL when out of
// memory.
Object *locked_object_create(const void *kind);

void locked_object_free(Object *object);
