// The end of an object's life.
#include "tensor/object.h"

enum { DEEPEST_DESTRUCTION = 16 };

// An object that lies deeper waits until the outermost one is gone.
void object_destroy(Object *object) {
  static _Thread_local struct {
    int depth;
    Object *waiting;
  } thread;
  if (thread.depth == DEEPEST_DESTRUCTION) {
    object->next_waiting = thread.waiting;
    thread.waiting = object;
    return;
  }
  thread.depth++;
  object->kind->destroy(object);
  while (thread.depth == 1 && thread.waiting) {
    object = thread.waiting;
    thread.waiting = object->next_waiting;
    object->kind->destroy(object);
  }
  thread.depth--;
}

static void release_object(void *object) { object_release(object); }

bool object_give_to(Object *object, Arena *arena, Error *error) {
  return object && (arena_defer(arena, release_object, object) || out_of_memory(error));
}
