// Sends nodes to TensorFlow.
#include "runtime/libtensorflow/replica.h"

#include "base/memory.h"
#include "optimize/lower_frames.h"
#include "runtime/libtensorflow/updates.h"

Replica *replica_create(const SessionCore *session, Error *error) {
  static const Mirrors none;
  Replica *replica = MEM_NEW(Replica, 1);
  if (!replica) return out_of_memory(error), NULL;
  atomic_init(&replica->references, 1);
  atomic_init(&replica->mirrors, &none);
  if (connection_open(&replica->connection, session->engine, session->context.threads, error))
    return replica;
  replica_release(replica);
  return NULL;
}

void replica_release(Replica *replica) {
  if (!replica || !ref_drop(&replica->references)) return;
  connection_destroy(&replica->connection);
  arena_free(&replica->effects.arena);
  arena_free(&replica->arena);
  mem_free(replica);
}

// A node as it was connected once.
typedef struct {
  Hash stamp;
  const char *name;
  bool is_sent;
} Copy;

// What one program makes of a node.
typedef struct {
  Copy *copy;
  const char **feeds;  // For each output, the placeholder that stands for it, or NULL.
  NameList order;      // Control inputs beyond its own.
} Role;

typedef struct {
  Replica *replica;
  const SessionCore *session;
  NodeDefs defs;
  Role *roles;  // By the nodes' ids.
  Array(Copy *) written;
  Array(Mirror *) mirrors;
  bool makes_other_state;
  Request *request;
  Error *error;
} Sender;

#define FORMAT(sender, ...) arena_format(&(sender)->defs.arena, __VA_ARGS__)

// The first copy has the node's own name, which is also that of any state that it holds.
// TensorFlow keeps names that start with an underscore for itself.
static Copy *find_copy(Sender *sender, Hash stamp, const char *name, bool may_take_name) {
  Replica *replica = sender->replica;
  Arena *arena = &replica->arena;
  Copy *copy = map_get(&replica->copies, (Bytes){(const char *)&stamp, sizeof stamp});
  if (copy) return copy;
  if (!may_take_name || *name == '_' || map_get(&replica->names, bytes_of(name)))
    name = arena_format(arena, "%s%s/beck_%d", *name == '_' ? "beck" : "", name, ++replica->serial);
  copy = name ? ARENA_NEW(arena, Copy, 1) : NULL;
  if (copy) *copy = (Copy){stamp, name, false};
  if (copy && map_put(&replica->names, arena, bytes_of(name), copy) &&
      map_put(&replica->copies, arena, (Bytes){(const char *)&copy->stamp, sizeof stamp}, copy)) {
    return copy;
  }
  return out_of_memory(sender->error), NULL;
}

// Whether the caller is to write the copy's node.
static bool claim(Sender *sender, Copy *copy) {
  if (copy->is_sent) return false;
  copy->is_sent = ARRAY_PUSH(&sender->defs.arena, &sender->written, copy);
  sender->defs.is_out_of_memory |= !copy->is_sent;
  return copy->is_sent;
}

// A placeholder or an identity, of which each value has one.
static const char *add_helper(Sender *sender, Value value, const char *type, const char *input) {
  Hash stamp = {0};
  hash_add_word(&stamp, (uintptr_t)value.node);
  hash_add_word(&stamp, (uint64_t)value.index);
  hash_add_bytes(&stamp, type, strlen(type));
  const bool is_itself = !input && node_is(value.node, "Placeholder");
  Copy *copy = find_copy(sender, stamp, value.node->name, is_itself);
  if (copy && claim(sender, copy)) {
    node_defs_add(&sender->defs, copy->name, type, value.node->device, &input, input != NULL,
                  ATTRS(type_attr(input ? "T" : "dtype", value_type(value))));
  }
  return copy ? copy->name : NULL;
}

static bool add_feed(Sender *sender, Value value) {
  const Node *node = value.node;
  if (value_type(value) == DT_INVALID) {
    return FAIL(sender->error, CODE_UNIMPLEMENTED,
                "'%s' cannot be fed: its type is unknown, as is its op %s", node->name, node->type);
  }
  Role *role = &sender->roles[node->id];
  if (!role->feeds) role->feeds = ARENA_NEW(&sender->defs.arena, const char *, node->output_count);
  if (!role->feeds) return out_of_memory(sender->error);
  role->feeds[value.index] = add_helper(sender, value, "Placeholder", NULL);
  return role->feeds[value.index];
}

static const char *feed_for(const Sender *sender, Value value) {
  const Role *role = &sender->roles[value.node->id];
  return role->feeds ? role->feeds[value.index] : NULL;
}

// NULL when out of memory, and "" for the back edge of a loop that has no name yet.
static const char *spell(Sender *sender, Value value) {
  if (!value.node) return "";
  if (feed_for(sender, value)) return feed_for(sender, value);
  const Copy *copy = sender->roles[value.node->id].copy;
  return !copy ? "" : value.index ? FORMAT(sender, "%s:%d", copy->name, value.index) : copy->name;
}

static NameList spell_inputs(Sender *sender, const Node *node) {
  NodeDefs *defs = &sender->defs;
  NameList inputs = {0};
  for (int i = 0; i < node->input_count; i++)
    node_defs_list(defs, &inputs, spell(sender, node->inputs[i]));
  for (int i = 0; i < node->control_count; i++) {
    const Copy *copy = sender->roles[node->controls[i]->id].copy;
    if (copy) node_defs_list(defs, &inputs, FORMAT(sender, "^%s", copy->name));
  }
  const NameList *order = &sender->roles[node->id].order;
  for (int i = 0; i < order->count; i++) node_defs_list(defs, &inputs, order->items[i]);
  return inputs;
}

// The nodes of a TF1 loop are each program's own, since its back edges cannot be stamped.
static bool name_node(Sender *sender, const Node *node, int serial) {
  Hash stamp = {0};
  hash_add_word(&stamp, (uintptr_t)node);
  hash_add_word(&stamp, (uintptr_t)node->attrs.items);
  if (node_is(node, "Enter") || node_is(node, "RefEnter")) hash_add_word(&stamp, (uint64_t)serial);
  const NameList inputs = spell_inputs(sender, node);
  for (int i = 0; i < inputs.count; i++)
    hash_add_bytes(&stamp, inputs.items[i], strlen(inputs.items[i]) + 1);
  return (sender->roles[node->id].copy = find_copy(sender, stamp, node->name, true));
}

static bool is_mirrored(const Node *node) {
  return node->def && is_variable_node(node) &&
         !dtype_in(node_attr(node, "dtype")->type, DTYPES_OBJECT);
}

// Beck runs the nodes that touch state in the graph's order, and TensorFlow only where edges say
// so. Graphs with TF1's branches, and nodes that wait for others, were written for TensorFlow's
// rule, and further edges could stop them.
static bool name_nodes(Sender *sender, const NodeList *nodes) {
  Replica *replica = sender->replica;
  const bool is_ordered = !has_frames(nodes);
  const int serial = ++replica->serial;
  const char *last_effect = NULL;
  NameList reads = {0};
  for (int i = 0; i < nodes->count; i++) {
    const Node *node = nodes->items[i];
    Effects effects = node_effects(node, sender->session->graph->library, &replica->effects);
    sender->request->keeps_feeds |= (effects & CHANGES_STATE) != 0;
    sender->makes_other_state |= (effects & MAKES_STATE) && !is_mirrored(node);
    if (!is_ordered || effects & MAY_WAIT) effects = 0;
    Role *role = &sender->roles[node->id];
    if (effects & HAS_EFFECT) role->order = reads, reads = (NameList){0};
    if (effects & (HAS_EFFECT | READS_STATE) && last_effect)
      node_defs_list(&sender->defs, &role->order, last_effect);
    if (!name_node(sender, node, serial)) return false;
    if (effects & HAS_EFFECT) {
      last_effect = FORMAT(sender, "^%s", role->copy->name);
      if (!last_effect) return out_of_memory(sender->error);
    } else if (effects & READS_STATE) {
      node_defs_list(&sender->defs, &reads, FORMAT(sender, "^%s", role->copy->name));
    }
  }
  return true;
}

static bool write_update(Sender *sender, const Node *node, const char *name, const char *device,
                         NameList inputs) {
  Library *library = graph_library(sender->session->graph, sender->error);
  const Function *function = library ? update_function(node, library, sender->error) : NULL;
  if (!function) return false;
  DType *types = ARENA_NEW(&sender->defs.arena, DType, node->input_count);
  if (!types) return out_of_memory(sender->error);
  for (int i = 0; i < node->input_count; i++) types[i] = value_type(node->inputs[i]);
  const FunctionRef called = {.name = function_signature(function)->name};
  node_defs_add(&sender->defs, name, "StatefulPartitionedCall", device, inputs.items, inputs.count,
                ATTRS(types_attr("Tin", types, node->input_count), types_attr("Tout", types, 0),
                      function_attr("f", &called)));
  return true;
}

static bool write_node(Sender *sender, const Node *node) {
  const SessionCore *session = sender->session;
  Copy *copy = sender->roles[node->id].copy;
  if (!claim(sender, copy)) return true;
  const NameList inputs = spell_inputs(sender, node);
  const char *device = *node->device ? node->device : session->engine->settings.device;
  if (node_is_update(node)) return write_update(sender, node, copy->name, device, inputs);
  if (node_is(node, "Const") && node->output_count && node->outputs->type == DT_RESOURCE) {
    return FAIL(sender->error, CODE_UNIMPLEMENTED,
                "'%s' is a table or other resource of the native engine's", node->name);
  }
  if (!node_check_writable(node, sender->error)) return false;
  node_defs_add(&sender->defs, copy->name, node->type, device, inputs.items, inputs.count,
                node->attrs);
  if (!is_mirrored(node)) return true;
  Mirror *mirror = mirror_create(node, copy->name, device, session->context.host.resources,
                                 &sender->defs, &sender->replica->arena, sender->error);
  return mirror && (ARRAY_PUSH(&sender->defs.arena, &sender->mirrors, mirror) ||
                    out_of_memory(sender->error));
}

static void keep_name(Sender *sender, NameList *list, const char *name) {
  Arena *arena = &sender->replica->arena;
  const char *kept = name ? arena_text(arena, bytes_of(name)) : NULL;
  sender->defs.is_out_of_memory |= !kept || !ARRAY_PUSH(arena, list, kept);
}

// TensorFlow will not fetch the very tensor that it is fed.
static void fill_request(Sender *sender, const Endpoints *endpoints) {
  Request *request = sender->request;
  for (int i = 0; i < endpoints->feeds.count; i++)
    keep_name(sender, &request->feeds, feed_for(sender, endpoints->feeds.items[i]));
  for (int i = 0; i < endpoints->fetches.count; i++) {
    const Value fetch = endpoints->fetches.items[i];
    const char *feed = feed_for(sender, fetch);
    keep_name(sender, &request->fetches,
              feed ? add_helper(sender, fetch, "Identity", feed) : spell(sender, fetch));
  }
  for (int i = 0; i < endpoints->target_count; i++) {
    const Copy *copy = sender->roles[endpoints->targets[i]->id].copy;
    if (copy) keep_name(sender, &request->targets, copy->name);
  }
}

static bool write_nodes(Sender *sender, const Endpoints *endpoints) {
  const Graph *graph = sender->session->graph;
  NodeList nodes;
  if (!graph_reach(graph, endpoints, &sender->defs.arena, &nodes, sender->error)) return false;
  sender->roles = ARENA_NEW(&sender->defs.arena, Role, graph->nodes.count);
  sender->request = ARENA_NEW(&sender->replica->arena, Request, 1);
  bool ok = (sender->roles && sender->request) || out_of_memory(sender->error);
  for (int i = 0; ok && i < endpoints->feeds.count; i++)
    ok = add_feed(sender, endpoints->feeds.items[i]);
  ok = ok && name_nodes(sender, &nodes);
  for (int i = 0; ok && i < nodes.count; i++) ok = write_node(sender, nodes.items[i]);
  if (ok) fill_request(sender, endpoints);
  return ok && (!sender->defs.is_out_of_memory || out_of_memory(sender->error));
}

static bool send(Sender *sender) {
  Replica *replica = sender->replica;
  const Graph *graph = sender->session->graph;
  if (!sender->written.count) return true;
  const Mirrors added = {sender->mirrors.items, sender->mirrors.count};
  const Mirrors *mirrors =
      added.count ? mirrors_join(replica->mirrors, added, &replica->arena) : replica->mirrors;
  if (!mirrors) return out_of_memory(sender->error);
  Bytes graph_def;
  if (!node_defs_pack(&sender->defs, graph->producer, graph->library, replica->function_count,
                      &graph_def, sender->error) ||
      !connection_extend(&replica->connection, graph_def, sender->error)) {
    return false;
  }
  replica->function_count = library_count(graph->library);
  replica->has_other_state |= sender->makes_other_state;
  replica->mirrors = mirrors;
  return true;
}

const Request *replica_add(Replica *replica, const SessionCore *session, const Endpoints *endpoints,
                           Error *error) {
  Sender sender = {.replica = replica, .session = session, .error = error};
  const bool ok = write_nodes(&sender, endpoints) && send(&sender);
  for (int i = 0; !ok && i < sender.written.count; i++) sender.written.items[i]->is_sent = false;
  arena_free(&sender.defs.arena);
  return ok ? sender.request : NULL;
}

bool replica_add_variables(Replica *replica, const SessionCore *session, Error *error) {
  const NodeList *nodes = &session->graph->nodes;
  Arena arena = {0};
  NodeList variables = {0};
  bool ok = true;
  for (int i = replica->shared_node_count; ok && i < nodes->count; i++) {
    ok = !is_mirrored(nodes->items[i]) || ARRAY_PUSH(&arena, &variables, nodes->items[i]) ||
         out_of_memory(error);
  }
  const Endpoints endpoints = {.targets = variables.items, .target_count = variables.count};
  ok = ok && (!variables.count || replica_add(replica, session, &endpoints, error));
  if (ok) replica->shared_node_count = nodes->count;
  arena_free(&arena);
  return ok;
}
