// The registry as TensorFlow lists it.
#include "ops/op_list.h"

#include <stdlib.h>

#include "graph/op_proto.h"
#include "ops/registry.h"

static int compare_names(const void *a, const void *b) {
  return strcmp((*(Pb__OpDef *const *)a)->name, (*(Pb__OpDef *const *)b)->name);
}

static bool list_ops(Pb__OpList *list, Arena *arena) {
  list->op = ARENA_NEW(arena, Pb__OpDef *, op_count());
  if (!list->op) return false;
  for (int i = 0; i < op_count(); i++) {
    const OpDef *def = op_at(i);
    if (!def) return false;
    if (def->name[0] == '_') continue;
    list->op[list->n_op] = op_to_proto(def, arena);
    if (!list->op[list->n_op++]) return false;
  }
  qsort(list->op, list->n_op, sizeof *list->op, compare_names);
  return true;
}

bool op_list_pack(Bytes *op_list, Error *error) {
  Arena arena = {0};
  Pb__OpList list = PB__OP_LIST__INIT;
  const bool ok = message_pack(list_ops(&list, &arena) ? &list : NULL, op_list, error);
  arena_free(&arena);
  return ok;
}
