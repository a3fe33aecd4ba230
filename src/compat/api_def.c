// What generators of bindings read about each op, made from a list of OpDefs.
#include "compat/internal.h"
#include "graph/attr_proto.h"

struct TF_ApiDefMap {
  Arena arena;
  Map ops;
};

static bool read_ops(TF_ApiDefMap *map, Bytes op_list, Error *error) {
  op_list.data = arena_copy(&map->arena, op_list.data, op_list.size);
  if (!op_list.data) return out_of_memory(error);
  const Pb__OpList *list = message_unpack(&pb__op_list__descriptor, op_list, &map->arena, error);
  for (size_t i = 0; list && i < list->n_op; i++) {
    if (!map_put(&map->ops, &map->arena, bytes_of(list->op[i]->name), list->op[i]))
      return out_of_memory(error);
  }
  return list;
}

TF_ApiDefMap *TF_NewApiDefMap(TF_Buffer *op_list, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, buffer_is_whole(op_list), NULL);
  TF_ApiDefMap *map = MEM_NEW(TF_ApiDefMap, 1);
  if (!map) return out_of_memory(status), NULL;
  if (read_ops(map, buffer_bytes(op_list), status)) return map;
  TF_DeleteApiDefMap(map);
  return NULL;
}

void TF_DeleteApiDefMap(TF_ApiDefMap *map) {
  if (map) arena_free(&map->arena);
  mem_free(map);
}

static Pb__ApiDef__Arg **describe_args(Pb__OpDef__ArgDef *const *args, size_t count, Arena *arena) {
  Pb__ApiDef__Arg **described = message_create_list(&pb__api_def__arg__descriptor, count, arena);
  for (size_t i = 0; described && i < count; i++) {
    described[i]->name = described[i]->rename_to = args[i]->name;
    described[i]->description = args[i]->description;
  }
  return described;
}

// NULL when out of memory.
static Pb__ApiDef *describe(const Pb__OpDef *op, Arena *arena) {
  Pb__ApiDef *api = message_create(&pb__api_def__descriptor, arena);
  if (!api) return NULL;
  api->graph_op_name = op->name;
  api->summary = op->summary;
  api->description = op->description;
  api->visibility = PB__API_DEF__VISIBILITY__VISIBLE;
  api->n_endpoint = 1;
  api->endpoint = message_create_list(&pb__api_def__endpoint__descriptor, 1, arena);
  api->n_in_arg = api->n_arg_order = op->n_input_arg;
  api->in_arg = describe_args(op->input_arg, op->n_input_arg, arena);
  api->arg_order = ARENA_NEW(arena, char *, op->n_input_arg);
  api->n_out_arg = op->n_output_arg;
  api->out_arg = describe_args(op->output_arg, op->n_output_arg, arena);
  api->n_attr = op->n_attr;
  api->attr = message_create_list(&pb__api_def__attr__descriptor, op->n_attr, arena);
  if (!api->endpoint || !api->in_arg || !api->arg_order || !api->out_arg || !api->attr) return NULL;
  api->endpoint[0]->name = op->name;
  for (size_t i = 0; i < op->n_input_arg; i++) api->arg_order[i] = op->input_arg[i]->name;
  for (size_t i = 0; i < op->n_attr; i++) {
    api->attr[i]->name = api->attr[i]->rename_to = op->attr[i]->name;
    api->attr[i]->default_value = op->attr[i]->default_value;
    api->attr[i]->description = op->attr[i]->description;
  }
  return api;
}

TF_Buffer *TF_ApiDefMapGet(TF_ApiDefMap *map, const char *name, size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, map && name, NULL);
  const Pb__OpDef *op = map_get(&map->ops, (Bytes){name, length});
  if (!op) {
    error_set(status, CODE_NOT_FOUND, "the list has no op '%.*s'", (int)length, name);
    return NULL;
  }
  Arena arena = {0};
  TF_Buffer *buffer = buffer_of_message(describe(op, &arena), status);
  arena_free(&arena);
  return buffer;
}
