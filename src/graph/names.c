// The names of nodes.
#include "graph/names.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool name_check(const char *name, Error *error) {
  return (*name && strchr(ALPHANUMERIC "._", *name) && !name[strspn(name, ALPHANUMERIC "._-/>")]) ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "'%s' cannot name a node: use letters, digits, '.' and '_', and after the first "
              "character also '-', '/' and '>'",
              name);
}

// Below this, every suffix of the base is known to be taken.
static int *first_free_suffix(Graph *graph, const char *base) {
  int *suffix = map_get(&graph->name_suffixes, bytes_of(base));
  if (suffix) return suffix;
  const char *key = arena_text(&graph->arena, bytes_of(base));
  suffix = arena_copy(&graph->arena, &(int){1}, sizeof *suffix);
  return key && suffix && map_put(&graph->name_suffixes, &graph->arena, bytes_of(key), suffix)
             ? suffix
             : NULL;
}

const char *graph_unique_name(Graph *graph, const char *base, const Map *reserved, Arena *arena) {
  if (!graph_find(graph, bytes_of(base))) return base;
  int *first_free = first_free_suffix(graph, base);
  if (!first_free) return NULL;
  for (int suffix = *first_free;; suffix++) {
    const char *name = arena_format(arena, "%s_%d", base, suffix);
    if (!name) return NULL;
    if (graph_find(graph, bytes_of(name))) {
      if (suffix == *first_free) ++*first_free;
    } else if (!reserved || !map_get(reserved, bytes_of(name))) {
      return name;
    }
  }
}

const char *graph_unique_scope(const Graph *graph, const char *base, Arena *arena) {
  const size_t length = strlen(base);
  Map taken = {0};
  for (int i = 0; i < graph->nodes.count; i++) {
    Node *node = graph->nodes.items[i];
    if (strncmp(node->name, base, length) != 0) continue;
    const Bytes scope = {node->name, length + strcspn(node->name + length, "/")};
    if (!map_put(&taken, arena, scope, node)) return NULL;
  }
  const char *scope = base;
  for (int suffix = 1; scope && map_get(&taken, bytes_of(scope)); suffix++) {
    scope = arena_format(arena, "%s_%d", base, suffix);
  }
  return scope;
}
