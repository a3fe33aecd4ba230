// MetaGraphs as .meta files hold them.
#include "models/meta_graph_file.h"

#include "base/macros.h"
#include "base/memory.h"
#include "formats/message.h"
#include "graph/export.h"
#include "graph/function.h"
#include "models/meta_graph.h"
#include "models/saver.h"

// The collections that TensorFlow stores as VariableDefs.
static bool holds_variable_defs(const char *name) {
  static const char *const names[] = {
      "variables",        "trainable_variables",      "local_variables", "model_variables",
      "metric_variables", "moving_average_variables", "global_step"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    if (same_text(name, names[i])) return true;
  }
  return false;
}

// A member to be. The import renames nodes, so it is asked for them, after those of the caller.
typedef struct {
  const char *collection;
  int node, value, initializer;  // Places in the lists of what is wanted, or -1.
} Request;

typedef struct {
  Arena arena;
  Array(const char *) nodes, values;
  Array(Request) requests;
} Reader;

static bool add_request(Reader *reader, const char *collection, const char *name,
                        const char *initializer) {
  Arena *arena = &reader->arena;
  const bool is_value = strchr(name, ':');
  Request request = {collection, is_value ? -1 : reader->nodes.count,
                     is_value ? reader->values.count : -1, -1};
  if (is_value ? !ARRAY_PUSH(arena, &reader->values, name)
               : !ARRAY_PUSH(arena, &reader->nodes, name))
    return false;
  if (*initializer) {
    request.initializer = reader->nodes.count;
    const char *node = arena_text(arena, (Bytes){initializer, strcspn(initializer, ":")});
    if (!node || !ARRAY_PUSH(arena, &reader->nodes, node)) return false;
  }
  return ARRAY_PUSH(arena, &reader->requests, request);
}

static bool read_collection(Reader *reader, const char *name, const Pb__CollectionDef *def,
                            Error *error) {
  if (!def || same_text(name, SAVERS)) return true;
  const bool has_names = def->kind_case == PB__COLLECTION_DEF__KIND_NODE_LIST;
  const bool has_variables =
      def->kind_case == PB__COLLECTION_DEF__KIND_BYTES_LIST && holds_variable_defs(name);
  for (size_t i = 0; has_names && i < def->node_list->n_value; i++) {
    if (!add_request(reader, name, def->node_list->value[i], "")) return out_of_memory(error);
  }
  for (size_t i = 0; has_variables && i < def->bytes_list->n_value; i++) {
    const Pb__VariableDef *variable =
        message_unpack(&pb__variable_def__descriptor, field_bytes(def->bytes_list->value[i]),
                       &reader->arena, error);
    if (!variable) return false;
    if (!add_request(reader, name, variable->variable_name, variable->initializer_name))
      return out_of_memory(error);
  }
  return true;
}

static bool list_wanted(Reader *reader, const Pb__MetaGraphDef *def, const ImportOptions *options,
                        Error *error) {
  bool has_room = true;
  for (int i = 0; i < options->wanted_node_count; i++) {
    has_room &= ARRAY_PUSH(&reader->arena, &reader->nodes, options->wanted_nodes[i]);
  }
  for (int i = 0; i < options->wanted_value_count; i++) {
    has_room &= ARRAY_PUSH(&reader->arena, &reader->values, options->wanted_values[i]);
  }
  const Pb__SaverDef *saver = def->saver_def;
  if (saver && *saver->filename_tensor_name && *saver->save_tensor_name &&
      *saver->restore_op_name) {
    has_room &= add_request(reader, SAVERS, saver->filename_tensor_name, "") &&
                add_request(reader, SAVERS, saver->save_tensor_name, "") &&
                add_request(reader, SAVERS, saver->restore_op_name, "");
  }
  for (size_t i = 0; i < def->n_collection_def; i++) {
    if (!read_collection(reader, def->collection_def[i]->key, def->collection_def[i]->value, error))
      return false;
  }
  return has_room || out_of_memory(error);
}

static bool add_members(const Reader *reader, Graph *graph, const ImportResults *found,
                        Error *error) {
  for (int i = 0; i < reader->requests.count; i++) {
    const Request *request = &reader->requests.items[i];
    const bool is_node = request->value < 0;
    const Value value =
        is_node ? node_output(found->nodes[request->node], 0) : found->values[request->value];
    const Member member = {is_variable_node(value.node) ? MEMBER_VARIABLE
                           : is_node                    ? MEMBER_NODE
                                                        : MEMBER_TENSOR,
                           value,
                           request->initializer < 0 ? NULL : found->nodes[request->initializer]};
    if (!collection_add(graph, request->collection, member, error)) return false;
  }
  return true;
}

static bool import_with(Reader *reader, Graph *graph, Bytes bytes, ImportOptions options,
                        const ImportResults *results, Error *error) {
  MetaGraph meta_graph;
  if (!meta_graph_parse(bytes, &reader->arena, &meta_graph, error)) return false;
  if (!meta_graph.def->graph_def.len)
    return FAIL(error, CODE_INVALID_ARGUMENT, "this is no MetaGraph: it has no graph");
  if (!list_wanted(reader, meta_graph.def, &options, error)) return false;
  const ImportResults found = {ARENA_NEW(&reader->arena, Node *, reader->nodes.count),
                               ARENA_NEW(&reader->arena, Value, reader->values.count),
                               results->is_mapping_unknown};
  if (!found.nodes || !found.values) return out_of_memory(error);
  const int node_count = options.wanted_node_count, value_count = options.wanted_value_count;
  options.wanted_nodes = reader->nodes.items;
  options.wanted_node_count = reader->nodes.count;
  options.wanted_values = reader->values.items;
  options.wanted_value_count = reader->values.count;
  if (!graph_import(graph, field_bytes(meta_graph.def->graph_def), &options, &found, error))
    return false;
  for (int i = 0; i < node_count; i++) results->nodes[i] = found.nodes[i];
  for (int i = 0; i < value_count; i++) results->values[i] = found.values[i];
  return add_members(reader, graph, &found, error);
}

bool meta_graph_import(Graph *graph, Bytes meta_graph_def, const ImportOptions *options,
                       const ImportResults *results, Error *error) {
  const int node_count = graph->nodes.count, function_count = library_count(graph->library);
  Reader reader = {0};
  const bool is_imported = import_with(&reader, graph, meta_graph_def, *options, results, error);
  arena_free(&reader.arena);
  if (is_imported) return true;
  graph_truncate(graph, node_count);
  library_truncate(graph->library, function_count);
  return false;
}

static char *member_name(const Member *member, Arena *arena) {
  const Value value = member->value;
  return member->kind == MEMBER_NODE ? (char *)value.node->name
                                     : arena_format(arena, "%s:%d", value.node->name, value.index);
}

static bool write_variable(const Member *member, bool is_trainable, ProtobufCBinaryData *field,
                           Arena *arena, Error *error) {
  const Node *node = member->value.node;
  Pb__VariableDef def = PB__VARIABLE_DEF__INIT;
  def.variable_name = member_name(member, arena);
  def.is_resource = node_is(node, "VarHandleOp");
  def.trainable = is_trainable;
  if (member->initializer) def.initializer_name = (char *)member->initializer->name;
  if (!def.is_resource) def.snapshot_name = arena_format(arena, "%s/read:0", node->name);
  if (!def.variable_name || !def.snapshot_name) return out_of_memory(error);
  Bytes bytes;
  if (!message_pack_in(&def.base, arena, &bytes, error)) return false;
  *field = bytes_field(bytes);
  return true;
}

// `is_trainable` is indexed by the nodes' ids.
static bool write_collection(const Collection *collection, const bool *is_trainable,
                             Pb__CollectionDef *def, Arena *arena, Error *error) {
  const size_t count = (size_t)collection->members.count;
  const Member *members = collection->members.items;
  bool has_variables = holds_variable_defs(collection->name);
  for (size_t i = 0; i < count; i++) has_variables &= members[i].kind == MEMBER_VARIABLE;
  if (has_variables) {
    def->kind_case = PB__COLLECTION_DEF__KIND_BYTES_LIST;
    def->bytes_list = message_create(&pb__collection_def__bytes_list__descriptor, arena);
    if (!def->bytes_list ||
        !(def->bytes_list->value = ARENA_NEW(arena, ProtobufCBinaryData, count)))
      return out_of_memory(error);
    def->bytes_list->n_value = count;
    for (size_t i = 0; i < count; i++) {
      if (!write_variable(&members[i], is_trainable[members[i].value.node->id],
                          &def->bytes_list->value[i], arena, error))
        return false;
    }
    return true;
  }
  def->kind_case = PB__COLLECTION_DEF__KIND_NODE_LIST;
  def->node_list = message_create(&pb__collection_def__node_list__descriptor, arena);
  if (!def->node_list || !(def->node_list->value = ARENA_NEW(arena, char *, count)))
    return out_of_memory(error);
  def->node_list->n_value = count;
  for (size_t i = 0; i < count; i++) {
    def->node_list->value[i] = member_name(&members[i], arena);
    if (!def->node_list->value[i]) return out_of_memory(error);
  }
  return true;
}

static bool write_collections(const Graph *graph, Pb__MetaGraphDef *def, Arena *arena,
                              Error *error) {
  size_t count = 0;
  for (const Collection *collection = graph->collections; collection; collection = collection->next)
    count++;
  def->collection_def =
      message_create_list(&pb__meta_graph_def__collection_def_entry__descriptor, count, arena);
  bool *is_trainable = ARENA_NEW(arena, bool, graph->nodes.count);
  if (!def->collection_def || !is_trainable) return out_of_memory(error);
  const Collection *trainable = collection_find(graph, "trainable_variables");
  for (int i = 0; trainable && i < trainable->members.count; i++)
    is_trainable[trainable->members.items[i].value.node->id] = true;
  for (const Collection *collection = graph->collections; collection;
       collection = collection->next) {
    if (!collection->members.count || same_text(collection->name, SAVERS)) continue;
    Pb__MetaGraphDef__CollectionDefEntry *entry = def->collection_def[def->n_collection_def++];
    entry->key = (char *)collection->name;
    entry->value = message_create(&pb__collection_def__descriptor, arena);
    if (!entry->value) return out_of_memory(error);
    if (!write_collection(collection, is_trainable, entry->value, arena, error)) return false;
  }
  return true;
}

// An imported saver is kept while it stores every variable. Without one, TensorFlow makes its own.
static bool write_saver(const Graph *graph, Pb__MetaGraphDef *def, Arena *arena) {
  const Collection *savers = collection_find(graph, SAVERS),
                   *variables = collection_find(graph, "variables");
  if (!savers || savers->members.count != SAVER_MEMBERS) return true;
  for (int i = 0; variables && i < variables->members.count; i++) {
    CheckpointKey key;
    if (!saver_find_key(variables->members.items[i].value.node, &key)) return false;
    if (!key.name.data) return true;
  }
  Pb__SaverDef *saver = def->saver_def = message_create(&pb__saver_def__descriptor, arena);
  if (!saver) return false;
  saver->version = PB__SAVER_DEF__CHECKPOINT_FORMAT_VERSION__V2;
  saver->filename_tensor_name = member_name(&savers->members.items[SAVER_FILENAME], arena);
  saver->save_tensor_name = member_name(&savers->members.items[SAVER_SAVE], arena);
  saver->restore_op_name = member_name(&savers->members.items[SAVER_RESTORE], arena);
  return saver->filename_tensor_name && saver->save_tensor_name && saver->restore_op_name;
}

bool meta_graph_export(const Graph *graph, bool with_shapes, Bytes *meta_graph_def, Error *error) {
  Bytes graph_def;
  if (!graph_export(graph, with_shapes, &graph_def, error)) return false;
  Pb__MetaGraphDef def = PB__META_GRAPH_DEF__INIT;
  def.graph_def = bytes_field(graph_def);
  Arena arena = {0};
  const bool is_packed = (write_saver(graph, &def, &arena) || out_of_memory(error)) &&
                         write_collections(graph, &def, &arena, error) &&
                         message_pack(&def.base, meta_graph_def, error);
  arena_free(&arena);
  mem_free((void *)graph_def.data);
  return is_packed;
}
