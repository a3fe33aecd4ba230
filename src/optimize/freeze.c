// Makes constants of the variables that a graph only reads.
#include "optimize/freeze.h"

#include "graph/execute.h"
#include "optimize/rewrite.h"

// Such a node only looks its resource up by name, so it gives the same handle in every run.
static bool gives_fixed_handle(const Node *node) {
  return !node->input_count && node->output_count == 1 && node->outputs[0].type == DT_RESOURCE &&
         !node_has(node, OP_STATEFUL) && !node_is(node, "Const");
}

static bool look_up(const Freezer *freezer, const Node *node, Tensor *handle, Error *error) {
  *handle = (Tensor){.type = DT_RESOURCE};
  OpCall call = {.outputs = handle,
                 .host = freezer->host,
                 .error = error,
                 .output_count = 1,
                 .threads = 1,
                 .def = node->def,
                 .attrs = node->attrs.items,
                 .name = node->name};
  if (op_execute(&call)) return true;
  op_blame(&call);
  return false;
}

static Variable *as_variable(const Tensor *handle) {
  if (!handle || handle->type != DT_RESOURCE || tensor_count(handle) != 1) return NULL;
  Object *object = *(Object **)handle->data;
  return object && object->kind == &variable_kind ? (Variable *)object : NULL;
}

static WatchedVariable *find_entry(const Freezer *freezer, Variable *variable) {
  return map_get(&freezer->by_variable, (Bytes){(const char *)&variable, sizeof variable});
}

static WatchedVariable *add_entry(Freezer *freezer, Variable *variable, Error *error) {
  WatchedVariable *entry = ARENA_NEW(freezer->arena, WatchedVariable, 1);
  if (entry) {
    entry->variable = variable;
    const Bytes key = {(const char *)&entry->variable, sizeof variable};
    if (map_put(&freezer->by_variable, freezer->arena, key, entry)) return entry;
  }
  out_of_memory(error);
  return NULL;
}

static bool exempt(Freezer *freezer, const Node *handle_node, Error *error) {
  Tensor handle;
  if (!look_up(freezer, handle_node, &handle, error)) return false;
  Variable *variable = as_variable(&handle);
  tensor_release(&handle);
  return !variable || add_entry(freezer, variable, error);
}

static bool only_reads(const Node *node) {
  for (int i = 0; i < node->output_count; i++) {
    if (dtype_in(node->outputs[i].type, DTYPES_OBJECT)) return false;
  }
  return node_has(node, OP_STATEFUL) && !node_has(node, OP_HAS_EFFECT);
}

// Gives, by node id, whether what the node gives may be written to, or is lost sight of.
static bool *exempt_in(Freezer *freezer, const Graph *graph, bool is_body, Error *error) {
  bool *is_written = ARENA_NEW(freezer->arena, bool, graph->nodes.count);
  if (!is_written) return out_of_memory(error), NULL;
  for (int i = 0; is_body && i < graph->results.count; i++) {
    is_written[graph->results.items[i].node->id] = true;
  }
  for (int n = graph->nodes.count - 1; n >= 0; n--) {
    const Node *node = graph->nodes.items[n];
    if (is_written[n] && gives_fixed_handle(node) && !exempt(freezer, node, error)) return NULL;
    const int states = node_is(node, "_While") ? node->output_count : 0;
    const int lost = node->body_count ? states : only_reads(node) ? 0 : node->input_count;
    for (int i = 0; i < lost; i++) is_written[node->inputs[i].node->id] = true;
    for (int b = 0; b < node->body_count; b++) {
      const NodeList *parameters = &node->bodies[b]->parameters;
      const bool *inner = exempt_in(freezer, node->bodies[b], true, error);
      if (!inner) return NULL;
      const Value *arguments = node->inputs + node->input_count - parameters->count;
      for (int i = 0; i < parameters->count; i++) {
        is_written[arguments[i].node->id] |= inner[parameters->items[i]->id];
      }
    }
  }
  return is_written;
}

bool freezer_exempt_written(Freezer *freezer, const Graph *graph, Error *error) {
  const bool *is_written = exempt_in(freezer, graph, false, error);
  for (int i = 0; is_written && i < graph->parameters.count; i++) {
    const Node *parameter = graph->parameters.items[i];  // A fed handle may be any variable's.
    freezer->only_watches |= parameter->outputs[0].type == DT_RESOURCE && is_written[parameter->id];
  }
  return is_written;
}

// Takes over the reference.
static bool hold_snapshot(Freezer *freezer, Snapshot *snapshot, Tensor *handle, Error *error) {
  if (!tensor_create(handle, DT_RESOURCE, &(Shape){0}, error)) {
    object_release((Object *)snapshot);
    return false;
  }
  *(Snapshot **)handle->data = snapshot;
  return tensor_give_to(handle, freezer->arena) || out_of_memory(error);
}

static bool freeze(Freezer *freezer, WatchedVariable *entry, Error *error) {
  uint64_t version;
  Snapshot *snapshot = variable_peek(entry->variable, &entry->value, &version);
  if (!freezer->needs_values && !freezer->has_snapshots && suits_snapshot(&entry->value)) {
    tensor_release(&entry->value);
    freezer->has_snapshots = true;
    if (!variables_take_snapshots(freezer->host->resources, error)) return false;
    snapshot = variable_peek(entry->variable, &entry->value, &version);
  }
  entry->version = version;
  if (snapshot && !freezer->needs_values)
    return hold_snapshot(freezer, snapshot, &entry->snapshot, error);
  const bool has_value = !snapshot || snapshot_read(snapshot, &entry->value, error);
  object_release((Object *)snapshot);
  return has_value && (tensor_give_to(&entry->value, freezer->arena) || out_of_memory(error));
}

static WatchedVariable *watch(Freezer *freezer, Variable *variable, Error *error) {
  WatchedVariable *entry = add_entry(freezer, variable, error);
  if (!entry) return NULL;
  entry->version = variable->version;
  if (!freezer->only_watches && !freeze(freezer, entry, error)) return NULL;
  return ARRAY_PUSH(freezer->arena, &freezer->watched, entry) || out_of_memory(error) ? entry
                                                                                      : NULL;
}

// A `type` of DT_INVALID takes any.
static Value emit_contents(Freezer *freezer, Rewriter *rewriter, Value handle, DType type) {
  Variable *variable = as_variable(value_elements(handle));
  if (!variable) return (Value){0};
  const WatchedVariable *entry = find_entry(freezer, variable);
  if (!entry) entry = watch(freezer, variable, rewriter->error);
  if (!rewriter_check(rewriter, entry) || !(entry->value.data || entry->snapshot.data) ||
      (type != DT_INVALID && entry->value.type != type)) {
    return (Value){0};
  }
  if (entry->value.data) return emit_constant(rewriter, &entry->value);
  const int64_t identity = snapshot_identity(*(Snapshot **)entry->snapshot.data);
  return emit(rewriter, "_Recall", VALUES(emit_constant(rewriter, &entry->snapshot)),
              ATTRS(shape_attr("shape", &entry->value.shape), int_attr("identity", identity)));
}

static Value emit_handle(const Freezer *freezer, Rewriter *rewriter, const Node *node) {
  const Value declared = emit_like(rewriter, node, NO_VALUES);
  Tensor handle;
  if (!rewriter_check(rewriter,
                      declared.node && look_up(freezer, node, &handle, rewriter->error))) {
    return (Value){0};
  }
  const Value constant = emit_constant(rewriter, &handle);
  tensor_release(&handle);
  if (constant.node) value_facts(constant)->held = value_facts(declared)->held;
  return constant;
}

// The axis is the one after the batch dimensions, of which a negative count is from the indices'
// end.
static Value emit_gather(Rewriter *rewriter, Value contents, Value indices, Attr batch_dims) {
  Value axis = emit_scalar(rewriter, DT_INT32, (double)batch_dims.integer);
  if (batch_dims.integer < 0) {
    axis = emit_binary(rewriter, "AddV2", axis, emit(rewriter, "Rank", VALUES(indices), NO_ATTRS));
  }
  return emit(rewriter, "GatherV2", VALUES(contents, indices, axis), ATTRS(batch_dims));
}

Value emit_frozen(Freezer *freezer, Rewriter *rewriter, const Node *node, Values inputs) {
  if (gives_fixed_handle(node)) return emit_handle(freezer, rewriter, node);
  const bool reads = node_is(node, "ReadVariableOp"), measures = node_is(node, "VariableShape");
  const bool picks = node_is(node, "ResourceGatherNd");
  if (!reads && !measures && !picks && !node_is(node, "ResourceGather")) return (Value){0};
  const Value contents = emit_contents(freezer, rewriter, inputs.items[0],
                                       measures ? DT_INVALID : node->outputs[0].type);
  if (reads || !contents.node) return contents;
  if (measures)
    return emit(rewriter, "Shape", VALUES(contents), ATTRS(*node_attr(node, "out_type")));
  if (picks) return emit(rewriter, "GatherNd", VALUES(contents, inputs.items[1]), NO_ATTRS);
  return emit_gather(rewriter, contents, inputs.items[1], *node_attr(node, "batch_dims"));
}
