// Works out a model's signatures, from what it declares or from its graph.
#include "models/signature_set.h"

#include <stdlib.h>

#include "formats/tensor_proto.h"
#include "graph/uses.h"
#include "models/meta_graph.h"

typedef Array(Port) PortList;

static int compare_ports(const void *first, const void *second) {
  return strcmp(((const Port *)first)->name, ((const Port *)second)->name);
}

static void sort_ports(PortList *ports) {
  if (ports->count) qsort(ports->items, (size_t)ports->count, sizeof(Port), compare_ports);
}

bool signatures_add(SignatureSet *set, const Signature *signature, Error *error) {
  BoundSignature *bound = ARENA_NEW(set->arena, BoundSignature, 1);
  if (!bound || !ARRAY_PUSH(set->arena, &set->list, bound)) return out_of_memory(error);
  bound->signature = *signature;
  bound->graph = set->graph;
  bound->session = set->session;
  return true;
}

static bool add_signature(SignatureSet *set, const char *name, const PortList *inputs,
                          const PortList *outputs, Error *error) {
  const Signature signature = {arena_text(set->arena, bytes_of(name)),
                               {inputs->items, inputs->count},
                               {outputs->items, outputs->count}};
  return signature.name ? signatures_add(set, &signature, error) : out_of_memory(error);
}

// `port` comes with what is declared, and the graph adds what it knows. A tensor that the graph
// lacks is reported only if the signature is used.
static bool add_port(SignatureSet *set, PortList *ports, Port port, Error *error) {
  Error ignored;
  Value value;
  if (graph_find_value(set->graph, port.tensor_name, &value, &ignored) && value.node->def) {
    port.type = value_type(value);
    // Early versions of TensorFlow declared an unknown shape as a scalar's.
    const bool may_be_unknown = port.shape.rank == 0 && set->graph->producer <= 21;
    if (may_be_unknown || !shape_merge(&port.shape, value_shape(value))) {
      port.shape = *value_shape(value);
    }
  }
  port.tensor_name = arena_text(set->arena, bytes_of(port.tensor_name));
  return (port.name && port.tensor_name && ARRAY_PUSH(set->arena, ports, port)) ||
         out_of_memory(error);
}

static bool add_component(SignatureSet *set, PortList *ports, const char *key,
                          const char *component, const char *tensor_name, Error *error) {
  const Port port = {arena_format(set->arena, "%s/%s", key, component), tensor_name,
                     .shape.rank = UNKNOWN};
  return add_port(set, ports, port, error);
}

// A sparse or ragged tensor has a port for each of the tensors that it is made of.
static bool add_declared_port(SignatureSet *set, PortList *ports, const char *key,
                              const Pb__TensorInfo *info, Error *error) {
  if (info->encoding_case == PB__TENSOR_INFO__ENCODING_COO_SPARSE) {
    const Pb__TensorInfo__CooSparse *sparse = info->coo_sparse;
    return add_component(set, ports, key, "indices", sparse->indices_tensor_name, error) &&
           add_component(set, ports, key, "values", sparse->values_tensor_name, error) &&
           add_component(set, ports, key, "dense_shape", sparse->dense_shape_tensor_name, error);
  }
  if (info->encoding_case == PB__TENSOR_INFO__ENCODING_COMPOSITE_TENSOR) {
    for (size_t i = 0; i < info->composite_tensor->n_components; i++) {
      const char *name = arena_format(set->arena, "%s/%zu", key, i);
      if (!name) return out_of_memory(error);
      if (!add_declared_port(set, ports, name, info->composite_tensor->components[i], error)) {
        return false;
      }
    }
    return true;
  }
  Port port = {arena_text(set->arena, bytes_of(key)), info->encoding_case ? info->name : "",
               dtype_from_proto(info->dtype), .shape.rank = UNKNOWN};
  return (!info->tensor_shape || shape_from_proto(&port.shape, info->tensor_shape, error)) &&
         add_port(set, ports, port, error);
}

static bool add_declared_ports(SignatureSet *set, PortList *ports,
                               Pb__TensorInfoEntry *const *entries, size_t count, Error *error) {
  for (size_t i = 0; i < count; i++) {
    const Pb__TensorInfo *info = entries[i]->value;
    if (info && !add_declared_port(set, ports, entries[i]->key, info, error)) return false;
  }
  sort_ports(ports);
  return true;
}

static int compare_signatures(const void *first, const void *second) {
  return strcmp((*(BoundSignature *const *)first)->signature.name,
                (*(BoundSignature *const *)second)->signature.name);
}

bool signatures_add_declared(SignatureSet *set, const Pb__MetaGraphDef *def, Error *error) {
  static const char internal[] = "__saved_model_";
  for (size_t i = 0; i < def->n_signature_def; i++) {
    const char *name = def->signature_def[i]->key;
    const Pb__SignatureDef *declared = def->signature_def[i]->value;
    if (!declared || strncmp(name, internal, sizeof internal - 1) == 0) continue;
    PortList inputs = {0}, outputs = {0};
    if (!add_declared_ports(set, &inputs, declared->inputs, declared->n_inputs, error) ||
        !add_declared_ports(set, &outputs, declared->outputs, declared->n_outputs, error) ||
        !add_signature(set, name, &inputs, &outputs, error)) {
      error_add_context(error, "signature '%s'", name);
      return false;
    }
  }
  if (set->list.count) {
    qsort((void *)set->list.items, (size_t)set->list.count, sizeof *set->list.items,
          compare_signatures);
  }
  return true;
}

// One side of the signature that is being made.
typedef struct {
  PortList ports;
  ValueList values;
} Side;

static bool add_value(SignatureSet *set, Side *side, Value value, const char *name, Error *error) {
  const char *tensor_name = arena_format(set->arena, "%s:%d", value.node->name, value.index);
  if (!tensor_name || !ARRAY_PUSH(set->arena, &side->values, value)) return out_of_memory(error);
  if (!name) name = value.index ? tensor_name : value.node->name;
  const Port port = {arena_text(set->arena, bytes_of(name)), tensor_name, value_type(value),
                     *value_shape(value)};
  return add_port(set, &side->ports, port, error);
}

static bool add_named(SignatureSet *set, Side *side, Names names, Error *error) {
  for (int i = 0; i < names.count; i++) {
    Value value;
    if (!graph_find_value(set->graph, names.items[i], &value, error) ||
        !add_value(set, side, value, names.items[i], error)) {
      return false;
    }
  }
  return true;
}

// A graph that was frozen for training reads its batches from a queue, which nothing fills.
static bool is_dequeue(const Node *node) {
  return node_is(node, "QueueDequeueV2") || node_is(node, "QueueDequeueManyV2") ||
         node_is(node, "QueueDequeueUpToV2");
}

static bool is_input(const Node *node) {
  return node_is(node, "Placeholder") || node_is(node, "PlaceholderV2") || is_dequeue(node);
}

// Whether it is only what is left over of a variable's update, a branch or a loop.
static bool is_leftover(const Node *node) {
  const bool is_pivot = node_is(node, "Identity") && node_is(node->inputs[0].node, "Switch");
  return (node_has(node, OP_HAS_EFFECT) && node->def->op.run) || is_pivot ||
         node_is(node, "Switch") || node_is(node, "Exit") || node_is(node, "Const") ||
         is_input(node) || is_variable_node(node);
}

// Adds all that depends on `found`, whose nodes are marked. One pass in the graph's order would
// miss a TF1 loop's state, which may depend on an input only through a back edge.
static bool mark_dependents(NodeList *found, bool *is_marked) {
  for (int n = 0; n < found->count; n++) {
    Uses uses;
    if (!node_uses(found->items[n], &uses)) return false;
    for (int i = 0; i < uses.count; i++) {
      Node *user = uses.items[i].user;
      if (!is_marked[user->id]) found->items[found->count++] = user;
      is_marked[user->id] = true;
    }
  }
  return true;
}

// Where the graph has inputs, what does not depend on them is no result: an initializer, a saver.
static bool add_terminals(SignatureSet *set, Side *side, const ValueList *inputs, Arena *temporary,
                          Error *error) {
  const NodeList *nodes = &set->graph->nodes;
  bool *follows_input = ARENA_NEW(temporary, bool, nodes->count);
  NodeList followers = {ARENA_NEW(temporary, Node *, nodes->count), 0, nodes->count};
  if (!follows_input || !followers.items) return out_of_memory(error);
  for (int i = 0; i < inputs->count; i++) follows_input[inputs->items[i].node->id] = true;
  for (int id = 0; id < nodes->count; id++) {
    follows_input[id] |= !inputs->count && is_input(nodes->items[id]);
    if (follows_input[id]) followers.items[followers.count++] = nodes->items[id];
  }
  if (!mark_dependents(&followers, follows_input)) return out_of_memory(error);
  for (int id = 0; id < nodes->count; id++) {
    Node *node = nodes->items[id];
    Uses uses;
    if (!node_uses(node, &uses)) return out_of_memory(error);
    if (uses.count || is_leftover(node) || (followers.count && !follows_input[id])) continue;
    for (int i = 0; i < (node_is(node, "Merge") ? 1 : node->output_count); i++) {
      if (!add_value(set, side, node_output(node, i), NULL, error)) return false;
    }
  }
  sort_ports(&side->ports);
  return true;
}

static bool is_read(Value value, const NodeList *nodes, const ValueList *outputs) {
  bool found = false;
  for (int i = 0; i < outputs->count; i++) found |= value_equal(outputs->items[i], value);
  for (int n = 0; !found && n < nodes->count; n++) {
    const Node *node = nodes->items[n];
    for (int i = 0; i < node->input_count; i++) found |= value_equal(node->inputs[i], value);
  }
  return found;
}

static bool add_inputs(SignatureSet *set, Side *side, const ValueList *outputs, Arena *temporary,
                       Error *error) {
  const Endpoints endpoints = {.fetches = {outputs->items, outputs->count}};
  NodeList needed;
  if (!graph_reach(set->graph, &endpoints, temporary, &needed, error)) return false;
  for (int i = 0; i < needed.count; i++) {
    Node *node = needed.items[i];
    for (int j = 0; is_input(node) && j < node->output_count; j++) {
      const Value value = node_output(node, j);
      if (node->output_count > 1 && !is_read(value, &needed, outputs)) continue;
      if (!add_value(set, side, value, NULL, error)) return false;
    }
  }
  sort_ports(&side->ports);
  return true;
}

bool signatures_add_default(SignatureSet *set, Names inputs, Names outputs, Error *error) {
  Arena temporary = {0};
  Side in = {0}, out = {0};
  const bool ok = add_named(set, &in, inputs, error) && add_named(set, &out, outputs, error) &&
                  (outputs.count || add_terminals(set, &out, &in.values, &temporary, error)) &&
                  (inputs.count || add_inputs(set, &in, &out.values, &temporary, error)) &&
                  add_signature(set, "serving_default", &in.ports, &out.ports, error);
  arena_free(&temporary);
  return ok;
}
