// Brings a MetaGraph to life: imports its graph, restores its variables and runs its initializers.
#include "models/meta_graph.h"

#include "formats/message.h"
#include "graph/import.h"
#include "ops/variable.h"
#include "tensor/string_element.h"

bool run_initializer(Session *session, Node *node, Values feeds, const Tensor *const *values,
                     Error *error) {
  Arena arena = {0};
  NodeList pending = {0};
  Map seen = {0};
  bool ok = ARRAY_PUSH(&arena, &pending, node) || out_of_memory(error);
  for (int i = 0; ok && i < pending.count; i++) {
    Node *next = pending.items[i];
    const bool is_group = node_is(next, "NoOp");
    if (is_group && !next->control_count) continue;
    Error problem;
    const Endpoints endpoints = {.feeds = feeds, .targets = &next, .target_count = 1};
    if (session_run_once(session, &endpoints, values, NULL, &problem)) continue;
    ok = problem.code == CODE_UNIMPLEMENTED ||
         FAIL(error, problem.code, "running the initializer '%s': %s", next->name, problem.message);
    for (int j = 0; ok && is_group && j < next->control_count; j++) {
      Node *member = next->controls[j];
      if (map_get(&seen, bytes_of(member->name))) continue;
      ok = (map_put(&seen, &arena, bytes_of(member->name), member) &&
            ARRAY_PUSH(&arena, &pending, member)) ||
           out_of_memory(error);
    }
  }
  arena_free(&arena);
  return ok;
}

// The paths that restoring and initializing are fed.
typedef struct {
  Arena arena;
  const Pb__MetaGraphDef *def;
  const char *folder;
  const FileSet *files;
  Graph *graph;
  Session *session;
  ValueList feeds;
  Array(const Tensor *) paths;
  Error *error;
} Loader;

static bool feed_path(Loader *loader, const char *tensor_name, const char *path) {
  Value feed;
  if (!graph_find_value(loader->graph, tensor_name, &feed, loader->error)) return false;
  for (int i = 0; i < loader->feeds.count; i++) {
    if (value_equal(loader->feeds.items[i], feed)) return true;
  }
  Tensor *tensor = ARENA_NEW(&loader->arena, Tensor, 1);
  if (path) path = session_file_path(loader->session, path, &loader->arena);
  if (!tensor || !path) return out_of_memory(loader->error);
  if (!tensor_create(tensor, DT_STRING, &(Shape){0}, loader->error)) return false;
  return (tensor_give_to(tensor, &loader->arena) && string_set(tensor->data, bytes_of(path)) &&
          ARRAY_PUSH(&loader->arena, &loader->feeds, feed) &&
          ARRAY_PUSH(&loader->arena, &loader->paths, tensor)) ||
         out_of_memory(loader->error);
}

const Pb__CollectionDef *find_collection(const Pb__MetaGraphDef *def, const char *name,
                                         Pb__CollectionDef__KindCase kind) {
  for (size_t i = 0; i < def->n_collection_def; i++) {
    const Pb__CollectionDef *collection = def->collection_def[i]->value;
    if (same_text(def->collection_def[i]->key, name) && collection) {
      return collection->kind_case == kind ? collection : NULL;
    }
  }
  return NULL;
}

static const char *tensor_name_of(const Pb__TensorInfo *info) {
  return info && info->encoding_case == PB__TENSOR_INFO__ENCODING_NAME ? info->name : "";
}

static bool add_asset(Assets *assets, const Pb__AssetFileDef *def, Arena *arena, Error *error) {
  const Asset asset = {tensor_name_of(def->tensor_info),
                       arena_format(arena, "assets/%s", def->filename)};
  return (asset.path && ARRAY_PUSH(arena, assets, asset)) || out_of_memory(error);
}

// TensorFlow 1 lists the assets in a collection.
bool list_assets(const Pb__MetaGraphDef *def, Arena *arena, Assets *assets, Error *error) {
  for (size_t i = 0; i < def->n_asset_file_def; i++) {
    if (!add_asset(assets, def->asset_file_def[i], arena, error)) return false;
  }
  const Pb__CollectionDef *listed =
      find_collection(def, "saved_model_assets", PB__COLLECTION_DEF__KIND_ANY_LIST);
  for (size_t i = 0; listed && i < listed->any_list->n_value; i++) {
    const Pb__AssetFileDef *asset =
        message_unpack(&pb__asset_file_def__descriptor,
                       field_bytes(listed->any_list->value[i]->value), arena, error);
    if (!asset || !add_asset(assets, asset, arena, error)) return false;
  }
  return true;
}

static bool feed_assets(Loader *loader) {
  Assets assets = {0};
  bool ok = list_assets(loader->def, &loader->arena, &assets, loader->error);
  for (int i = 0; ok && i < assets.count; i++) {
    ok = feed_path(loader, assets.items[i].tensor_name,
                   path_join(&loader->arena, loader->folder, assets.items[i].path));
  }
  return ok;
}

static Node *find_target(const Loader *loader, const char *name) {
  Node *node = graph_find(loader->graph, (Bytes){name, strcspn(name, ":")});
  if (!node) error_set(loader->error, CODE_DATA_LOSS, "the graph lacks the node '%s'", name);
  return node;
}

static bool has_variables(const Graph *graph) {
  for (int i = 0; i < graph->nodes.count; i++) {
    if (is_variable_node(graph->nodes.items[i])) return true;
  }
  return false;
}

static bool restore(Loader *loader) {
  const Pb__SaverDef *saver = loader->def->saver_def;
  if (!saver || !*saver->restore_op_name) return true;
  const char *prefix = path_join(&loader->arena, loader->folder, "variables/variables");
  const char *index = path_join(&loader->arena, loader->folder, "variables/variables.index");
  if (!index) return out_of_memory(loader->error);
  if (!file_set_has(loader->files, index)) {
    return !has_variables(loader->graph) ||
           FAIL(loader->error, CODE_NOT_FOUND, "the model has variables, but '%s' is missing",
                index);
  }
  Node *target = find_target(loader, saver->restore_op_name);
  const int asset_count = loader->feeds.count;
  if (!target || !feed_path(loader, saver->filename_tensor_name, prefix)) return false;
  const Endpoints endpoints = {
      .feeds = {loader->feeds.items, loader->feeds.count}, .targets = &target, .target_count = 1};
  loader->feeds.count = asset_count;
  return session_run_once(loader->session, &endpoints, loader->paths.items, NULL, loader->error);
}

static Variable *variable_at(const Loader *loader, const Node *node) {
  return variable_find(session_resources(loader->session), node->name, node->attrs, loader->error);
}

const Node *original_copied_by(const Node *node) {
  if (!node_is(node, "AssignVariableOp")) return NULL;
  const Node *read = node->inputs[1].node;
  return node_is(node->inputs[0].node, "VarHandleOp") && node_is(read, "ReadVariableOp") &&
                 node_is(read->inputs[0].node, "VarHandleOp")
             ? read->inputs[0].node
             : NULL;
}

static bool restore_original(const Loader *loader, const Node *assign) {
  const Node *original_node = original_copied_by(assign);
  if (!original_node) return true;
  Variable *copy = variable_at(loader, assign->inputs[0].node);
  Variable *original = copy ? variable_at(loader, original_node) : NULL;
  if (!original) return false;
  if (variable_is_initialized(original) || !variable_is_initialized(copy)) return true;
  Tensor value = {0};
  const bool ok = variable_read(copy, &value, NULL, loader->error) &&
                  variable_assign(original, &value, loader->error);
  tensor_release(&value);
  return ok;
}

static bool restore_originals(const Loader *loader) {
  if (!loader->def->object_graph_def.len) return true;
  for (int i = 0; i < loader->graph->nodes.count; i++) {
    if (!restore_original(loader, loader->graph->nodes.items[i])) return false;
  }
  return true;
}

// A restore op takes any shape, so the variables of another model would otherwise pass unnoticed.
static bool check_restored(const Loader *loader) {
  for (int i = 0; i < loader->graph->nodes.count; i++) {
    const Node *node = loader->graph->nodes.items[i];
    if (!node_is(node, "VarHandleOp") && !node_is(node, "VariableV2")) continue;
    Variable *variable = variable_at(loader, node);
    if (!variable) return false;
    const Shape *declared = node_attr(node, "shape")->shape, *restored = &variable->value.shape;
    if (variable_is_initialized(variable) && !shapes_compatible(declared, restored)) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT,
                  "variable '%s' has shape %s, but the checkpoint holds %s: it is another model's",
                  variable->name, shape_text(declared).text, shape_text(restored).text);
    }
  }
  return true;
}

static bool settle_variables(const Loader *loader) {
  return session_share_variables(loader->session, loader->error) && check_restored(loader) &&
         restore_originals(loader) && session_unshare_variables(loader->session, loader->error);
}

// NULL when there is none.
static const char *initializer_name(const Pb__MetaGraphDef *def) {
  for (size_t i = 0; i < def->n_signature_def; i++) {
    const Pb__SignatureDef *signature = def->signature_def[i]->value;
    if (same_text(def->signature_def[i]->key, "__saved_model_init_op") && signature &&
        signature->n_outputs) {
      return tensor_name_of(signature->outputs[0]->value);
    }
  }
  const Pb__CollectionDef *listed =
      find_collection(def, "saved_model_main_op", PB__COLLECTION_DEF__KIND_NODE_LIST);
  if (!listed) listed = find_collection(def, "legacy_init_op", PB__COLLECTION_DEF__KIND_NODE_LIST);
  return listed && listed->node_list->n_value ? listed->node_list->value[0] : NULL;
}

static bool initialize(Loader *loader) {
  const char *name = initializer_name(loader->def);
  if (!name) return true;
  Node *target = find_target(loader, name);
  const Values feeds = {loader->feeds.items, loader->feeds.count};
  return target &&
         run_initializer(loader->session, target, feeds, loader->paths.items, loader->error);
}

Session *meta_graph_load(const MetaGraph *meta_graph, const char *folder,
                         const SessionOptions *options, Graph *graph, Error *error) {
  SessionOptions fenced = options ? *options : (SessionOptions){0};
  Loader loader = {.def = meta_graph->def,
                   .folder = folder,
                   .files = fenced.files,
                   .graph = graph,
                   .error = error};
  // The model may keep the path of an asset, and the program may change its working folder.
  if (!loader.files)
    fenced.fence.folder = loader.folder = path_absolute(&loader.arena, folder, error);
  const bool ok =
      loader.folder && graph_import(graph, field_bytes(loader.def->graph_def), NULL, NULL, error);
  if (ok) loader.session = session_create(graph, &fenced, error);
  if (loader.session && !(feed_assets(&loader) && restore(&loader) && settle_variables(&loader) &&
                          initialize(&loader))) {
    session_destroy(loader.session);
    loader.session = NULL;
  }
  if (!loader.session) graph_truncate(graph, 0);
  arena_free(&loader.arena);
  return loader.session;
}
