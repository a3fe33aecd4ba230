// A GraphDef that is written node by node.
#include "runtime/libtensorflow/node_defs.h"

void node_defs_add(NodeDefs *defs, const char *name, const char *type, const char *device,
                   const char *const *inputs, int input_count, Attrs attrs) {
  Arena *arena = &defs->arena;
  Pb__NodeDef *proto = name ? message_create(&pb__node_def__descriptor, arena) : NULL;
  if (proto) {
    proto->name = (char *)name;
    proto->op = (char *)type;
    proto->device = (char *)device;
    proto->n_input = (size_t)input_count;
    proto->input = (char **)ARENA_COPY(arena, inputs, input_count);
    proto->n_attr = (size_t)attrs.count;
    proto->attr = attrs_to_proto(attrs, arena);
  }
  defs->is_out_of_memory |=
      !proto || !proto->input || !proto->attr || !ARRAY_PUSH(arena, &defs->nodes, proto);
}

void node_defs_list(NodeDefs *defs, NameList *list, const char *name) {
  defs->is_out_of_memory |= !name || !ARRAY_PUSH(&defs->arena, list, name);
}

bool node_defs_pack(NodeDefs *defs, int producer, Library *library, int first_function,
                    Bytes *graph_def, Error *error) {
  Pb__FunctionDefLibrary functions = PB__FUNCTION_DEF_LIBRARY__INIT;
  if (defs->is_out_of_memory ||
      !library_to_proto(&functions, library, first_function, &defs->arena)) {
    return out_of_memory(error);
  }
  return message_pack_in(
      MESSAGE_OF(Pb__GraphDef, graph_def, .n_node = (size_t)defs->nodes.count,
                 .node = defs->nodes.items, .library = &functions,
                 .versions = MESSAGE_OF(Pb__VersionDef, version_def, .producer = producer)),
      &defs->arena, graph_def, error);
}
