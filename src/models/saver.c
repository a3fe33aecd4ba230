// Saves and restores the variables of a graph's collection. A saver's own nodes are only read, for
// the names that they use: running them would leave out variables that were added since.
#include "models/saver.h"

#include "graph/uses.h"
#include "models/meta_graph.h"
#include "ops/variable.h"
#include "tensor/string_element.h"

// A saver's nodes have the name scope of its restore op.
static bool is_of_a_saver(const Node *node) {
  const Collection *savers = collection_find(node->graph, SAVERS);
  for (int i = SAVER_RESTORE; savers && i < savers->members.count; i += SAVER_MEMBERS) {
    const char *name = savers->members.items[i].value.node->name, *slash = strrchr(name, '/');
    if (slash && strncmp(node->name, name, (size_t)(slash + 1 - name)) == 0) return true;
  }
  return false;
}

static Bytes constant_string(Value strings, int index) {
  const Tensor *tensor = value_tensor(strings);
  return tensor->data && index < tensor_count(tensor)
             ? string_bytes((const String *)tensor->data + index)
             : (Bytes){0};
}

bool saver_find_key(const Node *variable, CheckpointKey *key) {
  *key = (CheckpointKey){0};
  Uses uses;
  if (!node_uses(variable, &uses)) return false;
  for (const Use *use = uses.items; use < uses.items + uses.count && !key->name.data; use++) {
    const Node *user = use->user;
    if (use->input != 0 || !(node_is(user, "Assign") || node_is(user, "AssignVariableOp")))
      continue;
    Value source = user->inputs[1];
    while (node_is(source.node, "Identity")) source = source.node->inputs[0];
    if (!node_is(source.node, "RestoreV2") || !is_of_a_saver(user)) continue;
    *key = (CheckpointKey){constant_string(source.node->inputs[1], source.index),
                           constant_string(source.node->inputs[2], source.index)};
  }
  return true;
}

typedef struct {
  Arena arena;
  int count;
  const Node **nodes;
  Variable **variables;
  CheckpointKey *keys;
  Tensor *values;
} Batch;

static bool fill_batch(Batch *batch, const Graph *graph, Resources *resources, const char *name,
                       Error *error) {
  const Collection *collection = collection_find(graph, name);
  const int count = collection ? collection->members.count : 0;
  if (!count)
    return FAIL(error, CODE_FAILED_PRECONDITION, "the collection '%s' has no variables", name);
  batch->nodes = ARENA_NEW(&batch->arena, const Node *, count);
  batch->variables = ARENA_NEW(&batch->arena, Variable *, count);
  batch->keys = ARENA_NEW(&batch->arena, CheckpointKey, count);
  batch->values = ARENA_NEW(&batch->arena, Tensor, count);
  if (!batch->nodes || !batch->variables || !batch->keys || !batch->values)
    return out_of_memory(error);
  batch->count = count;
  for (int i = 0; i < count; i++) {
    const Node *node = batch->nodes[i] = collection->members.items[i].value.node;
    if (!is_variable_node(node)) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' in the collection '%s' is no variable",
                  node->name, name);
    }
    batch->variables[i] = variable_find(resources, node->name, node->attrs, error);
    if (!batch->variables[i]) return false;
    if (!saver_find_key(node, &batch->keys[i])) return out_of_memory(error);
    if (!batch->keys[i].name.data)
      batch->keys[i] = (CheckpointKey){bytes_of(node->name), bytes_of("")};
    batch->values[i].type = node_attr(node, "dtype")->type;
  }
  return true;
}

static bool save(Batch *batch, const char *prefix, Error *error) {
  const Tensor **values = ARENA_NEW(&batch->arena, const Tensor *, batch->count);
  if (!values) return out_of_memory(error);
  for (int i = 0; i < batch->count; i++) {
    values[i] = &batch->values[i];
    if (!variable_read(batch->variables[i], &batch->values[i], NULL, error)) return false;
  }
  return checkpoint_write(prefix, batch->keys, values, batch->count, error);
}

static bool restore(Batch *batch, const char *prefix, Error *error) {
  if (!checkpoint_read(NULL, prefix, batch->keys, batch->values, batch->count, 1, error))
    return false;
  for (int i = 0; i < batch->count; i++) {
    const Shape *stored = &batch->values[i].shape,
                *declared = node_attr(batch->nodes[i], "shape")->shape;
    // The oldest op writes an unknown shape as a scalar's.
    if (shapes_compatible(stored, declared) ||
        (node_is(batch->nodes[i], "Variable") && !declared->rank))
      continue;
    return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' has the shape %s, but in '%s' it has %s",
                batch->nodes[i]->name, shape_text(declared).text, prefix, shape_text(stored).text);
  }
  for (int i = 0; i < batch->count; i++) {
    if (!variable_assign(batch->variables[i], &batch->values[i], error)) return false;
  }
  return true;
}

static bool with_batch(Graph *graph, Session *session, const char *collection, const char *prefix,
                       bool (*action)(Batch *, const char *, Error *), Error *error) {
  Batch batch = {0};
  mutex_lock(&graph->lock);
  const bool is_shared = session_share_variables(session, error);
  bool is_done =
      is_shared && fill_batch(&batch, graph, session_resources(session), collection, error);
  mutex_unlock(&graph->lock);
  is_done = is_done && action(&batch, prefix, error);
  Error ignored;
  if (is_shared) is_done &= session_unshare_variables(session, is_done ? error : &ignored);
  for (int i = 0; i < batch.count; i++) tensor_release(&batch.values[i]);
  arena_free(&batch.arena);
  return is_done;
}

bool variables_save(Graph *graph, Session *session, const char *collection, const char *prefix,
                    Error *error) {
  return with_batch(graph, session, collection, prefix, save, error);
}

bool variables_restore(Graph *graph, Session *session, const char *collection, const char *prefix,
                       Error *error) {
  return with_batch(graph, session, collection, prefix, restore, error);
}
