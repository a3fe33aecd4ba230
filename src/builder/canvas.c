// A graph that a user builds.
#include "builder/canvas.h"

#include "base/memory.h"
#include "graph/names.h"

static void destroy(Object *object) {
  Canvas *canvas = (Canvas *)object;
  for (int i = 0; i < canvas->captures.count; i++)
    operand_release(&canvas->captures.items[i]->source);
  graph_release(canvas->graph);
  mem_free(canvas);
}

static const ObjectKind canvas_kind = {"graph", .destroy = destroy};

Canvas *canvas_create(OpFinder find_op, int depth, Error *error) {
  Graph *graph = graph_create(find_op, error);
  return graph ? canvas_around(graph, depth, error) : NULL;
}

Canvas *canvas_around(Graph *graph, int depth, Error *error) {
  Canvas *canvas = MEM_NEW(Canvas, 1);
  if (!canvas) {
    graph_release(graph);
    out_of_memory(error);
    return NULL;
  }
  *canvas = (Canvas){.graph = graph, .depth = depth};
  object_init(&canvas->object, &canvas_kind);
  return canvas;
}

bool canvas_lock_to_add(Canvas *canvas, Error *error) {
  canvas_lock(canvas);
  if (!canvas->is_final) return true;
  canvas_unlock(canvas);
  return FAIL(error, CODE_FAILED_PRECONDITION, "the graph is final, and cannot be changed");
}

bool canvas_check_owns(const Canvas *canvas, const Node *node, Error *error) {
  return node->graph == canvas->graph ||
         FAIL(error, CODE_INVALID_ARGUMENT, "'%s' belongs to another graph", node->name);
}

static const char *claim_scope(Canvas *canvas, const char *base) {
  Arena *arena = &canvas->graph->arena;
  int *suffix = map_get(&canvas->name_scopes, bytes_of(base));
  const char *name = suffix ? NULL : arena_text(arena, bytes_of(base));
  while (suffix && (name = arena_format(arena, "%s_%d", base, ++*suffix)) &&
         map_get(&canvas->name_scopes, bytes_of(name))) {
  }
  int *first_suffix = ARENA_NEW(arena, int, 1);
  return name && first_suffix && map_put(&canvas->name_scopes, arena, bytes_of(name), first_suffix)
             ? name
             : NULL;
}

const char *canvas_claim_scope(Canvas *canvas, const char *name, Error *error) {
  if (!name_check(name, error)) return NULL;
  canvas_lock(canvas);
  const char *claimed = claim_scope(canvas, name);
  canvas_unlock(canvas);
  if (!claimed) out_of_memory(error);
  return claimed;
}

// A key for the maps: a node or an object, and a number.
typedef struct {
  const void *address;
  intptr_t number;
} Key;

static void *get(const Map *map, Key key) {
  return map_get(map, (Bytes){(char *)&key, sizeof key});
}

static bool put(Canvas *canvas, Map *map, Key key, void *value, Error *error) {
  Arena *arena = &canvas->graph->arena;
  const char *kept = arena_copy(arena, &key, sizeof key);
  return (kept && map_put(map, arena, (Bytes){kept, sizeof key}, value)) || out_of_memory(error);
}

static const char *unique_name(Graph *graph, const char *prefix, const char *name, Error *error) {
  const char *base = arena_format(&graph->arena, "%s%s", prefix, name);
  const char *unique = base ? graph_unique_name(graph, base, NULL, &graph->arena) : NULL;
  if (!unique) out_of_memory(error);
  return unique;
}

static Node *capture(Canvas *canvas, const Operand *source, Error *error) {
  const Value value = source->value;
  const Key key = value.node ? (Key){value.node, value.index} : (Key){source->tensor.data, -1};
  Capture *entry = get(&canvas->captures_by_source, key);
  if (entry) return entry->parameter;
  Graph *graph = canvas->graph;
  const Tensor *tensor = operand_tensor(source);
  const char *name = unique_name(graph, "", "captured", error);
  Node *parameter = name ? graph_add_parameter(graph, name, tensor->type, &tensor->shape,
                                               value.node ? value_facts(value)->held : NULL, error)
                         : NULL;
  if (!parameter) return NULL;
  entry = ARENA_NEW(&graph->arena, Capture, 1);
  if (!entry || !ARRAY_PUSH(&graph->arena, &canvas->captures, entry)) {
    graph->parameters.count--;
    graph_truncate(graph, parameter->id);
    out_of_memory(error);
    return NULL;
  }
  *entry = (Capture){operand_share(source), parameter};
  return put(canvas, &canvas->captures_by_source, key, entry, error) ? parameter : NULL;
}

bool canvas_value(Canvas *canvas, const Operand *operand, const char *prefix, Value *value,
                  Error *error) {
  *value = operand->value;
  if (value->node && (!canvas->depth || value->node->graph == canvas->graph)) {
    return canvas_check_owns(canvas, value->node, error);
  }
  Node *node;
  if (!value->node && (canvas->is_private || !dtype_in(operand->tensor.type, DTYPES_OBJECT))) {
    const char *name = unique_name(canvas->graph, prefix, "Const", error);
    node = name ? graph_add_constant(canvas->graph, name, &operand->tensor, error) : NULL;
  } else if (canvas->depth) {
    node = capture(canvas, operand, error);
  } else {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "a graph cannot use a variable or list of an eager scope: make it in the graph");
  }
  *value = node_output(node, 0);
  return node != NULL;
}

static Key access_key(Access access, Value value) {
  return (Key){value.node, access == ACCESS_FEED ? value.index : -1};
}

bool canvas_bar(Canvas *canvas, Access access, Value value, Error *error) {
  if (!canvas_check_owns(canvas, value.node, error)) return false;
  canvas_lock(canvas);
  const bool is_barred = put(canvas, &canvas->barred, access_key(access, value), value.node, error);
  canvas_unlock(canvas);
  return is_barred;
}

bool canvas_check_access(Canvas *canvas, Access access, Value value, Error *error) {
  if (!canvas_check_owns(canvas, value.node, error)) return false;
  canvas_lock(canvas);
  const bool is_barred = get(&canvas->barred, access_key(access, value)) != NULL;
  canvas_unlock(canvas);
  return !is_barred || FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is marked as not to be %s",
                            value.node->name, access == ACCESS_FEED ? "fed" : "fetched");
}
