// Keeps the two values of a variable equal.
#include "runtime/libtensorflow/mirrors.h"

#include <stdlib.h>

Mirror *mirror_create(const Node *node, const char *name, const char *device, Resources *resources,
                      NodeDefs *defs, Arena *arena, Error *error) {
  Variable *variable = variable_find(resources, node->name, node->attrs, error);
  if (!variable) return NULL;
  Mirror *mirror = ARENA_NEW(arena, Mirror, 1);
  if (!mirror) return out_of_memory(error), NULL;
  *mirror = (Mirror){.variable = variable,
                     .value = arena_format(arena, "%s/beck_value", name),
                     .assign = arena_format(arena, "%s/beck_assign", name),
                     .read = arena_format(arena, "%s/beck_read", name),
                     .is_set = arena_format(arena, "%s/beck_is_set", name)};
  const bool is_handle = node_is(node, "VarHandleOp");
  const Attr dtype = *node_attr(node, "dtype");
  const Attrs typed =
      ATTRS(type_attr(is_handle ? "dtype" : "T", dtype.type), bool_attr("validate_shape", false));
  const char *const inputs[] = {name, mirror->value};
  node_defs_add(defs, mirror->value, "Placeholder", "", NULL, 0, (Attrs){&dtype, 1});
  node_defs_add(defs, mirror->assign, is_handle ? "AssignVariableOp" : "Assign", device, inputs, 2,
                typed);
  node_defs_add(defs, mirror->read, is_handle ? "ReadVariableOp" : "Identity", device, inputs, 1,
                (Attrs){typed.items, 1});
  node_defs_add(defs, mirror->is_set, is_handle ? "VarIsInitializedOp" : "IsVariableInitialized",
                device, inputs, 1, (Attrs){&dtype, !is_handle});
  return mirror;
}

static int compare_variables(const void *first, const void *second) {
  const uintptr_t a = (uintptr_t)(*(Mirror *const *)first)->variable,
                  b = (uintptr_t)(*(Mirror *const *)second)->variable;
  return (a > b) - (a < b);
}

const Mirrors *mirrors_join(const Mirrors *known, Mirrors added, Arena *arena) {
  Mirrors *joined = ARENA_NEW(arena, Mirrors, 1);
  Mirror **items = ARENA_NEW(arena, Mirror *, known->count + added.count);
  if (!joined || !items) return NULL;
  int count = 0;
  for (int i = 0; i < added.count; i++) {
    if (!known->count || !bsearch((const void *)&added.items[i], (const void *)known->items,
                                  (size_t)known->count, sizeof *items, compare_variables)) {
      items[count++] = added.items[i];
    }
  }
  for (int i = 0; i < known->count; i++) items[count++] = known->items[i];
  qsort((void *)items, (size_t)count, sizeof *items, compare_variables);
  joined->items = items;
  for (int i = 0; i < count; i++) {
    if (!i || items[i]->variable != items[joined->count - 1]->variable)
      items[joined->count++] = items[i];
  }
  return joined;
}

static bool is_stale(const Mirror *mirror) { return mirror->version != mirror->variable->version; }

bool mirrors_are_stale(const Mirrors *mirrors) {
  for (int i = 0; i < mirrors->count; i++) {
    if (is_stale(mirrors->items[i])) return true;
  }
  return false;
}

void mirrors_lock(const Mirrors *mirrors) {
  for (int i = 0; i < mirrors->count; i++) mutex_lock(&mirrors->items[i]->variable->lock);
}

void mirrors_unlock(const Mirrors *mirrors) {
  for (int i = 0; i < mirrors->count; i++) mutex_unlock(&mirrors->items[i]->variable->lock);
}

// One run that concerns some of the mirrors, with room for all of them.
typedef struct {
  Arena arena;
  Request request;
  Mirror **chosen;
  const Tensor **values;  // Beck's, of the chosen.
  Tensor *results;
  int count;
} Transfer;

static bool transfer_open(Transfer *transfer, const Mirrors *mirrors, Error *error) {
  *transfer = (Transfer){.request = {.keeps_feeds = true, .stays_on_thread = true}};
  Arena *arena = &transfer->arena;
  const int room = mirrors->count;
  const char **names = ARENA_NEW(arena, const char *, 2 * room);
  transfer->chosen = ARENA_NEW(arena, Mirror *, room);
  transfer->values = ARENA_NEW(arena, const Tensor *, room);
  transfer->results = ARENA_NEW(arena, Tensor, room);
  if (!names || !transfer->chosen || !transfer->values || !transfer->results)
    return out_of_memory(error);
  transfer->request.feeds.items = transfer->request.fetches.items = names;
  transfer->request.targets.items = names + room;
  return true;
}

static void choose(Transfer *transfer, Mirror *mirror, NameList *names, const char *name) {
  transfer->chosen[transfer->count] = mirror;
  transfer->values[transfer->count++] = &mirror->variable->value;
  names->items[names->count++] = name;
}

static bool transfer_run(Transfer *transfer, Connection *connection, Error *error) {
  return connection_run(connection, &transfer->request, transfer->values, transfer->results, NULL,
                        error);
}

bool mirrors_push(const Mirrors *mirrors, Connection *connection, Error *error) {
  if (!mirrors_are_stale(mirrors)) return true;
  Transfer push;
  bool ok = transfer_open(&push, mirrors, error);
  for (int i = 0; ok && i < mirrors->count; i++) {
    Mirror *mirror = mirrors->items[i];
    if (!is_stale(mirror)) continue;
    ok = variable_unpack(mirror->variable, error);
    if (!mirror->variable->value.data) continue;
    choose(&push, mirror, &push.request.feeds, mirror->value);
    push.request.targets.items[push.request.targets.count++] = mirror->assign;
  }
  ok = ok && transfer_run(&push, connection, error);
  for (int i = 0; ok && i < mirrors->count; i++)
    mirrors->items[i]->version = mirrors->items[i]->variable->version;
  arena_free(&push.arena);
  return ok;
}

// Reading a variable that has no value would fail the whole run.
static bool choose_set(Transfer *pull, const Mirrors *mirrors, Connection *connection,
                       Error *error) {
  Transfer question;
  bool ok = transfer_open(&question, mirrors, error);
  for (int i = 0; ok && i < mirrors->count; i++) {
    Mirror *mirror = mirrors->items[i];
    ok = variable_unpack(mirror->variable, error);
    if (!mirror->variable->value.data)
      choose(&question, mirror, &question.request.fetches, mirror->is_set);
  }
  ok = ok && transfer_run(&question, connection, error);
  for (int i = 0; ok && i < question.count; i++) {
    if (tensor_int(&question.results[i], 0))
      choose(pull, question.chosen[i], &pull->request.fetches, question.chosen[i]->read);
    tensor_release(&question.results[i]);
  }
  arena_free(&question.arena);
  return ok;
}

// A value that TensorFlow has left alone is still the very memory that was lent to it.
static void receive(Mirror *mirror, Tensor *value) {
  const Tensor *own = &mirror->variable->value;
  if (value->data == own->data && shape_equal(&value->shape, &own->shape)) {
    tensor_release(value);
  } else {
    storage_release(variable_exchange(mirror->variable, value));
    mirror->version = mirror->variable->version;
  }
}

bool mirrors_pull(const Mirrors *mirrors, PullChoice choice, Connection *connection, Error *error) {
  Transfer pull;
  bool ok = transfer_open(&pull, mirrors, error) && choose_set(&pull, mirrors, connection, error);
  for (int i = 0; ok && choice == PULL_ALL && i < mirrors->count; i++) {
    Mirror *mirror = mirrors->items[i];
    if (mirror->variable->value.data && !is_stale(mirror))
      choose(&pull, mirror, &pull.request.fetches, mirror->read);
  }
  pull.request.likely_results = pull.values;
  ok = ok && transfer_run(&pull, connection, error);
  for (int i = 0; ok && i < pull.count; i++) receive(pull.chosen[i], &pull.results[i]);
  arena_free(&pull.arena);
  return ok;
}

void mirrors_drop_values(const Mirrors *mirrors) {
  for (int i = 0; i < mirrors->count; i++) tensor_release(&mirrors->items[i]->variable->value);
}

void mirrors_distrust(const Mirrors *mirrors) {
  for (int i = 0; i < mirrors->count; i++) mirrors->items[i]->version = 0;
}
