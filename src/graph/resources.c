// The named state of a session or an eager context.
#include "graph/resources.h"

#include "base/map.h"
#include "base/memory.h"

// Those with one name are chained.
typedef struct Entry {
  Object *object;
  const char *container;
  struct Entry *next;
} Entry;

struct Resources {
  Mutex lock;
  Arena arena;
  Map entries_by_name;
};

Resources *resources_create(void) {
  Resources *resources = MEM_NEW(Resources, 1);
  if (resources) mutex_init(&resources->lock);
  return resources;
}

void resources_destroy(Resources *resources) {
  if (!resources) return;
  arena_free(&resources->arena);
  mutex_destroy(&resources->lock);
  mem_free(resources);
}

bool resources_visit(Resources *resources, const ObjectKind *kind,
                     bool (*visit)(Object *object, void *context), void *context) {
  mutex_lock(&resources->lock);
  const Map *map = &resources->entries_by_name;
  bool ok = true;
  for (size_t i = 0; ok && i < map->capacity; i++) {
    for (const Entry *entry = map->entries[i].value; ok && entry; entry = entry->next) {
      ok = entry->object->kind != kind || visit(entry->object, context);
    }
  }
  mutex_unlock(&resources->lock);
  return ok;
}

static Object *add(Resources *resources, Entry *namesakes, const char *container, const char *name,
                   Object *object) {
  Arena *arena = &resources->arena;
  if (!object_give_to(object, arena, &(Error){0})) return NULL;
  Entry *entry = ARENA_NEW(arena, Entry, 1);
  const char *key = arena_text(arena, bytes_of(name));
  if (!entry || !key) return NULL;
  *entry = (Entry){object, arena_text(arena, bytes_of(container)), namesakes};
  return entry->container && map_put(&resources->entries_by_name, arena, bytes_of(key), entry)
             ? object
             : NULL;
}

Object *resources_get(Resources *resources, const ObjectKind *kind, const char *container,
                      const char *name, ResourceMaker make, const void *context, Error *error) {
  if (!container) container = "";
  mutex_lock(&resources->lock);
  Entry *namesakes = map_get(&resources->entries_by_name, bytes_of(name)), *entry = namesakes;
  while (entry && !(entry->object->kind == kind && same_text(entry->container, container))) {
    entry = entry->next;
  }
  Object *object =
      entry ? entry->object : add(resources, namesakes, container, name, make(context));
  mutex_unlock(&resources->lock);
  if (!object) out_of_memory(error);
  return object;
}
