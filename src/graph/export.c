// Writes graphs and nodes as TensorFlow reads them.
#include "graph/export.h"

#include "graph/function.h"

bool node_check_writable(const Node *node, Error *error) {
  if (node->def && !op_has(node->def, OP_IS_FUNCTION) && op_is_private(bytes_of(node->type))) {
    error_set(error, CODE_UNIMPLEMENTED,
              "%s '%s' cannot be written: nothing could load that op, which is Beck's own; write "
              "the graph before adding an optimizer's step",
              node->type, node->name);
    return false;
  }
  for (const Attr *attr = node->attrs.items; attr < node->attrs.items + node->attrs.count; attr++) {
    if (attr->kind != ATTR_NONE || attr->is_list) continue;
    error_set(error, CODE_UNIMPLEMENTED,
              "%s '%s' cannot be written: Beck lacks the data type of its attribute '%s'",
              node->type, node->name, attr->name);
    return false;
  }
  return true;
}

Pb__NodeDef *node_to_proto(const Node *node, int spare_inputs, Arena *arena, Error *error) {
  if (!node_check_writable(node, error)) return NULL;
  Pb__NodeDef *proto = message_create(&pb__node_def__descriptor, arena);
  if (!proto) return out_of_memory(error), NULL;
  proto->name = (char *)node->name;
  proto->op = (char *)node->type;
  proto->device = (char *)node->device;
  proto->input = ARENA_NEW(arena, char *, node->input_count + node->control_count + spare_inputs);
  proto->n_attr = (size_t)node->attrs.count;
  proto->attr = attrs_to_proto(node->attrs, arena);
  return proto->input && proto->attr ? proto : (out_of_memory(error), NULL);
}

static bool add_inputs(Pb__NodeDef *proto, const Node *node, Arena *arena) {
  for (int i = 0; i < node->input_count; i++) {
    const Value input = node->inputs[i];
    char *name = (char *)input.node->name;
    proto->input[proto->n_input] =
        input.index ? arena_format(arena, "%s:%d", name, input.index) : name;
    if (!proto->input[proto->n_input++]) return false;
  }
  for (int i = 0; i < node->control_count; i++) {
    proto->input[proto->n_input] = arena_format(arena, "^%s", node->controls[i]->name);
    if (!proto->input[proto->n_input++]) return false;
  }
  return true;
}

static Pb__NodeDef *graph_node_to_proto(const Node *node, bool with_shapes, Arena *arena,
                                        Error *error) {
  static const char shapes_name[] = "_output_shapes";
  Node written = *node;
  if (with_shapes && node->output_count > 0) {
    Shape *shapes = ARENA_NEW(arena, Shape, node->output_count);
    Attr *attrs = ARENA_NEW(arena, Attr, node->attrs.count + 1);
    if (!shapes || !attrs) return out_of_memory(error), NULL;
    for (int i = 0; i < node->output_count; i++) shapes[i] = node->outputs[i].shape;
    written.attrs = (Attrs){attrs, 0};
    for (int i = 0; i < node->attrs.count; i++) {
      const Attr *attr = &node->attrs.items[i];
      if (!same_text(attr->name, shapes_name)) attrs[written.attrs.count++] = *attr;
    }
    attrs[written.attrs.count++] =
        (Attr){shapes_name, ATTR_SHAPE, true, node->output_count, .shapes = shapes};
  }
  Pb__NodeDef *proto = node_to_proto(&written, 0, arena, error);
  return !proto || add_inputs(proto, node, arena) ? proto : (out_of_memory(error), NULL);
}

bool library_to_proto(Pb__FunctionDefLibrary *proto, Library *library, int first, Arena *arena) {
  const int count = library_count(library);
  proto->function = ARENA_NEW(arena, ProtobufCBinaryData, count);
  proto->gradient = message_create_list(&pb__gradient_def__descriptor, (size_t)count, arena);
  if (!proto->function || !proto->gradient) return false;
  const Function *function;
  for (int i = first; i < count && (function = library_at(library, i)); i++) {
    proto->function[proto->n_function++] = bytes_field(function_definition(function));
    if (!function_gradient(function)) continue;
    Pb__GradientDef *gradient = proto->gradient[proto->n_gradient++];
    gradient->function_name = (char *)function_signature(function)->name;
    gradient->gradient_func = (char *)function_gradient(function);
  }
  return true;
}

bool graph_export(const Graph *graph, bool with_shapes, Bytes *graph_def, Error *error) {
  Arena arena = {0};
  Pb__VersionDef versions = PB__VERSION_DEF__INIT;
  versions.producer = graph->producer;
  Pb__FunctionDefLibrary library = PB__FUNCTION_DEF_LIBRARY__INIT;
  Pb__GraphDef proto = PB__GRAPH_DEF__INIT;
  proto.versions = &versions;
  proto.library = &library;
  proto.n_node = (size_t)graph->nodes.count;
  proto.node = ARENA_NEW(&arena, Pb__NodeDef *, proto.n_node);
  bool ok =
      (proto.node && library_to_proto(&library, graph->library, 0, &arena)) || out_of_memory(error);
  for (size_t i = 0; ok && i < proto.n_node; i++) {
    proto.node[i] = graph_node_to_proto(graph->nodes.items[i], with_shapes, &arena, error);
    ok = proto.node[i];
  }
  ok = ok && message_pack(&proto, graph_def, error);
  arena_free(&arena);
  return ok;
}

bool node_export(const Node *node, Bytes *node_def, Error *error) {
  Arena arena = {0};
  const Pb__NodeDef *proto = graph_node_to_proto(node, false, &arena, error);
  const bool ok = proto && message_pack(proto, node_def, error);
  arena_free(&arena);
  return ok;
}
