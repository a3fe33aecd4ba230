// Objects that an arena holds.
#include "tensor/object.h"

static void release_object(void *object) { object_release(object); }

bool object_give_to(Object *object, Arena *arena, Error *error) {
  return object && (arena_defer(arena, release_object, object) || out_of_memory(error));
}
