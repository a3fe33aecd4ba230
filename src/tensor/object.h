// What a resource or variant tensor points to: a variable, a list, a table. Each embeds an Object
// as its first member.
#pragma once

#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/sync.h"

typedef struct Object Object;

typedef struct {
  const char *name;           // For messages: "variable".
  void (*destroy)(Object *);  // Frees the object too.
  // For a resource: whether it can be given other objects to keep. NULL stands for never.
  bool (*takes_objects)(const Object *);
} ObjectKind;

struct Object {
  union {
    RefCount references;
    Object *next_waiting;  // Once there are none. See object_destroy.
  };
  const ObjectKind *kind;
};

static inline void object_init(Object *object, const ObjectKind *kind) {
  atomic_init(&object->references, 1);
  object->kind = kind;
}

// Objects may hold each other in chains of any length, and this takes a bounded stack.
void object_destroy(Object *object);

// Both take NULL.
static inline Object *object_retain(Object *object) {
  if (object) ref_add(&object->references);
  return object;
}

static inline void object_release(Object *object) {
  if (object && ref_drop(&object->references)) object_destroy(object);
}

// Has the arena hold the caller's reference, and drops it on failure. The object may be NULL after
// an error.
bool object_give_to(Object *object, Arena *arena, Error *error);
