// Collections.
#include "graph/collections.h"

const Collection *collection_find(const Graph *graph, const char *name) {
  const Collection *collection = graph->collections;
  while (collection && !same_text(collection->name, name)) collection = collection->next;
  return collection;
}

bool collection_add(Graph *graph, const char *name, Member member, Error *error) {
  Collection **place = &graph->collections;
  while (*place && !same_text((*place)->name, name)) place = &(*place)->next;
  if (!*place) {
    const Collection empty = {.name = arena_text(&graph->arena, bytes_of(name))};
    if (empty.name) *place = ARENA_COPY(&graph->arena, &empty, 1);
  }
  return (*place && ARRAY_PUSH(&graph->arena, &(*place)->members, member)) || out_of_memory(error);
}

void collections_truncate(Graph *graph, int count) {
  for (Collection *collection = graph->collections; collection; collection = collection->next) {
    while (collection->members.count) {
      const Member *last = &collection->members.items[collection->members.count - 1];
      if (last->value.node->id < count && (!last->initializer || last->initializer->id < count))
        break;
      collection->members.count--;
    }
  }
}
