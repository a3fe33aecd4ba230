// Reads FunctionDefs.
#include "graph/function_body.h"

#include <stdlib.h>

#include "base/memory.h"
#include "graph/expansion.h"
#include "graph/names.h"
#include "graph/node_loader.h"

static bool add_parameters(NodeLoader *loader, const ArgDef *arg) {
  const Attr *bound = loader->bindings.items;
  const int length = arg_length(arg, bound);
  if (length > 1 && !spend_on_tensors(&loader->expanded, length, loader->error)) return false;
  Value *values = ARENA_NEW(loader->arena, Value, length);
  if (!values) return out_of_memory(loader->error);
  for (int i = 0; i < length; i++) {
    const char *name = graph_unique_name(loader->graph, arg->name, NULL, loader->arena);
    if (!name) return out_of_memory(loader->error);
    values[i].node = graph_add_parameter(loader->graph, name, arg_type(arg, bound, i), NULL, NULL,
                                         loader->error);
    if (!values[i].node) return false;
  }
  return loader_add_argument(loader, arg->name, (Values){values, length});
}

static bool add_result(NodeLoader *loader, const ArgDef *arg, const char *text) {
  Graph *body = loader->graph;
  const Attr *bound = loader->bindings.items;
  ValueList values = {0};
  if (!text) return FAIL(loader->error, CODE_INVALID_ARGUMENT, "nothing gives its value");
  if (!loader_find_values(loader, text, &values)) return false;
  if (values.count != arg_length(arg, bound)) {
    return FAIL(loader->error, CODE_INVALID_ARGUMENT, "it has %d tensors, but '%s' has %d",
                arg_length(arg, bound), text, values.count);
  }
  for (int i = 0; i < values.count; i++) {
    const DType wanted = arg_type(arg, bound, i), type = value_type(values.items[i]);
    if (type != wanted && values.items[i].node->def) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT, "it must be %s, but '%s' is %s",
                  dtype_name(wanted), text, dtype_name(type));
    }
    if (!ARRAY_PUSH(&body->arena, &body->results, values.items[i])) {
      return out_of_memory(loader->error);
    }
  }
  return true;
}

static bool add_results(NodeLoader *loader, const OpDef *signature, const Pb__FunctionDef *proto) {
  Map texts = {0};
  for (size_t i = 0; i < proto->n_ret; i++) {
    if (!map_put(&texts, loader->arena, bytes_of(proto->ret[i]->key), proto->ret[i]->value)) {
      return out_of_memory(loader->error);
    }
  }
  for (int i = 0; i < signature->output_count; i++) {
    const ArgDef *arg = &signature->outputs[i];
    if (add_result(loader, arg, map_get(&texts, bytes_of(arg->name)))) continue;
    error_add_context(loader->error, "the result '%s'", arg->name);
    return false;
  }
  return true;
}

static bool add_effects(const NodeLoader *loader, const Pb__FunctionDef *proto) {
  Graph *body = loader->graph;
  bool *is_listed = ARENA_NEW(loader->arena, bool, body->nodes.count);
  if (!is_listed) return out_of_memory(loader->error);
  for (size_t i = 0; i < proto->n_control_ret; i++) {
    const Node *node = loader_find_node(loader, bytes_of(proto->control_ret[i]->value));
    if (!node) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT, "there is no node '%s' for a call to run",
                  proto->control_ret[i]->value);
    }
    is_listed[node->id] = true;
  }
  for (int i = 0; i < body->nodes.count; i++) {
    Node *node = body->nodes.items[i];
    if (!is_listed[i] && !node_has(node, OP_HAS_EFFECT)) continue;
    if (!ARRAY_PUSH(&body->arena, &body->effects, node)) return out_of_memory(loader->error);
  }
  return true;
}

static bool must_be_compiled(const Pb__FunctionDef *proto) {
  for (size_t i = 0; i < proto->n_attr; i++) {
    const Pb__AttrValue *value = proto->attr[i]->value;
    if (same_text(proto->attr[i]->key, "_XlaMustCompile")) {
      return value && value->value_case == PB__ATTR_VALUE__VALUE_B && value->b;
    }
  }
  return false;
}

bool body_build(Graph *body, const OpDef *signature, const Attr *bound, Bytes function_def,
                bool is_callers, _Atomic uint64_t *expanded, Error *error) {
  static const ImportOptions options = {.uniquifies_names = true};
  Arena arena = {0};
  const uint64_t expanded_before = *expanded;
  NodeLoader loader = {.graph = body,
                       .options = &options,
                       .producer = GRAPH_DEF_VERSION,
                       .is_function = true,
                       .is_callers = is_callers,
                       .bindings = {bound, signature->attr_count},
                       .arena = &arena,
                       .expanded = expanded_before,
                       .error = error};
  const Pb__FunctionDef *proto =
      message_unpack(&pb__function_def__descriptor, function_def, &arena, error);
  bool ok = proto;
  loader.is_for_xla = ok && must_be_compiled(proto);
  for (int i = 0; ok && i < signature->input_count; i++) {
    ok = add_parameters(&loader, &signature->inputs[i]);
  }
  ok = ok && loader_add_nodes(&loader, proto->node_def, proto->n_node_def) &&
       add_results(&loader, signature, proto) && add_effects(&loader, proto);
  if (ok) *expanded += loader.expanded - expanded_before;
  arena_free(&arena);
  return ok;
}

// Every kind of entry starts with its key.
static int compare_keys(const void *a, const void *b) {
  const size_t offset = offsetof(Pb__TextEntry, key);
  return strcmp(*(char *const *)(*(char *const *)a + offset),
                *(char *const *)(*(char *const *)b + offset));
}

static void sort_entries(void *entries, size_t count) {
  if (count > 1) qsort(entries, count, sizeof(void *), compare_keys);
}

static bool pack_sorted(Bytes function_def, Bytes *sorted, Error *error) {
  Arena arena = {0};
  Pb__FunctionDef *proto =
      message_unpack(&pb__function_def__descriptor, function_def, &arena, error);
  if (proto) {
    sort_entries(proto->ret, proto->n_ret);
    sort_entries(proto->control_ret, proto->n_control_ret);
    sort_entries(proto->attr, proto->n_attr);
    for (size_t i = 0; i < proto->n_node_def; i++) {
      sort_entries(proto->node_def[i]->attr, proto->node_def[i]->n_attr);
    }
  }
  const bool ok = proto && message_pack(proto, sorted, error);
  arena_free(&arena);
  return ok;
}

bool definitions_check_same(Bytes function_def, Bytes other, Error *error) {
  if (bytes_equal(function_def, other)) return true;
  Bytes a = {0}, b = {0};
  const bool ok = pack_sorted(function_def, &a, error) && pack_sorted(other, &b, error) &&
                  (bytes_equal(a, b) || FAIL(error, CODE_INVALID_ARGUMENT,
                                             "a different function already has this name"));
  mem_free((void *)a.data);
  mem_free((void *)b.data);
  return ok;
}
