// Writes a loaded SavedModel's graph back, and has its own saver write the variables.
#include "models/resave.h"

#include "base/memory.h"
#include "formats/message.h"
#include "graph/export.h"
#include "models/model_folder.h"
#include "models/weights.h"
#include "proto/graph.pb-c.h"
#include "tensor/string_element.h"

// The numbers of MetaGraphDef's, GraphDef's and FunctionDefLibrary's fields.
enum { GRAPH_DEF_FIELD = 2, LIBRARY_FIELD = 2, REGISTERED_GRADIENTS_FIELD = 3 };

// Moves the text into the arena.
static bool keep_text(Text text, Arena *arena, Bytes *kept, Error *error) {
  *kept = text.data ? (Bytes){text.data, text.size} : bytes_of("");
  return ((!text.data || arena_defer(arena, mem_free, text.data)) && !text.failed) ||
         out_of_memory(error);
}

static bool keep_fields(Bytes message, FieldChoice choice, uint32_t number, Arena *arena,
                        Bytes *kept, Error *error) {
  Text text = {0};
  message_copy_fields(&text, message, choice, number);
  return keep_text(text, arena, kept, error);
}

static bool keep_file(ModelSource *source, const FileSet *files, const char *folder,
                      const char *name, Arena *arena, Error *error) {
  const char *path = path_join(arena, folder, name);
  if (!path) return out_of_memory(error);
  if (!file_set_has(files, path)) return true;
  NamedFile file = {.path = name};
  Error problem = {.code = CODE_INVALID_ARGUMENT};
  // A name that leads out of the folder would do so again when it is written.
  if (strstr(name, "/../") || !file_set_read_all(files, path, arena, &file.contents, &problem)) {
    source->lost_file = name;
    return problem.code != CODE_RESOURCE_EXHAUSTED || out_of_memory(error);
  }
  if (is_in_memory(files)) file.contents.data = arena_text(arena, file.contents);
  return (file.contents.data && ARRAY_PUSH(arena, &source->files, file)) || out_of_memory(error);
}

bool model_source_keep(ModelSource *source, const MetaGraph *meta_graph, const FileSet *files,
                       const char *folder, Arena *arena, Error *error) {
  Bytes library;
  Assets assets = {0};
  message_peek(field_bytes(meta_graph->def->graph_def), LIBRARY_FIELD, &library);
  bool ok = keep_fields(meta_graph->bytes, ALL_BUT_FIELD, GRAPH_DEF_FIELD, arena,
                        &source->meta_graph, error) &&
            keep_fields(library, ONLY_FIELD, REGISTERED_GRADIENTS_FIELD, arena, &source->gradients,
                        error) &&
            keep_file(source, files, folder, "keras_metadata.pb", arena, error) &&
            list_assets(meta_graph->def, arena, &assets, error);
  for (int i = 0; ok && i < assets.count; i++)
    ok = keep_file(source, files, folder, assets.items[i].path, arena, error);
  return ok;
}

typedef struct {
  Arena arena;
  const Model *model;
  Value prefix, saved;
  NodeList copiers;  // The initializers of variables that are copies.
  Error *error;
} Resaver;

static bool run_saver(const void *context, const char *prefix, Error *error) {
  const Resaver *resaver = context;
  Tensor feed;
  if (!tensor_create(&feed, DT_STRING, &(Shape){0}, error)) return false;
  const Endpoints endpoints = {
      .feeds = {&resaver->prefix, 1}, .targets = &resaver->saved.node, .target_count = 1};
  const bool ok = (string_set(feed.data, bytes_of(prefix)) || out_of_memory(error)) &&
                  session_run_once_trusting(model_session(resaver->model), &endpoints,
                                            (const Tensor *const[]){&feed}, error);
  tensor_release(&feed);
  return ok;
}

// Where the signatures use the original, that is what training has changed.
static bool update_copy(Resaver *resaver, Node *assign, const Node *original_node) {
  Session *session = model_session(resaver->model);
  Variable *copy = session_variable(session, assign->inputs[0].node, resaver->error);
  Variable *original = copy ? session_variable(session, original_node, resaver->error) : NULL;
  if (!original) return false;
  if (!variable_is_initialized(original)) return true;
  if (!ARRAY_PUSH(&resaver->arena, &resaver->copiers, assign)) return out_of_memory(resaver->error);
  Tensor value = {0};
  const bool ok = variable_read(original, &value, NULL, resaver->error) &&
                  variable_assign(copy, &value, resaver->error);
  tensor_release(&value);
  return ok;
}

static bool update_copies(Resaver *resaver, const Graph *graph) {
  NodeList used;
  bool *is_used = ARENA_NEW(&resaver->arena, bool, graph->nodes.count);
  if (!is_used) return out_of_memory(resaver->error);
  if (!find_used_nodes(resaver->model, &resaver->arena, &used, resaver->error)) return false;
  for (int i = 0; i < used.count; i++) is_used[used.items[i]->id] = true;
  for (int i = 0; i < graph->nodes.count; i++) {
    Node *node = graph->nodes.items[i];
    const Node *original = original_copied_by(node);
    if (original && !is_used[node->inputs[0].node->id] && !update_copy(resaver, node, original))
      return false;
  }
  return true;
}

// The caller holds the graph's lock.
static bool prepare_saver(Resaver *resaver, const Pb__MetaGraphDef *def) {
  const Graph *graph = model_graph(resaver->model);
  const Pb__SaverDef *saver = def->saver_def;
  if (!saver || !*saver->restore_op_name) return true;
  if (def->object_graph_def.len && !update_copies(resaver, graph)) return false;
  return graph_find_value(graph, saver->filename_tensor_name, &resaver->prefix, resaver->error) &&
         graph_find_value(graph, saver->save_tensor_name, &resaver->saved, resaver->error);
}

// Makes each copy and its original one variable. Otherwise libtensorflow may restore only the copy,
// and then fail to run the signatures.
static bool join_copies(Resaver *resaver, Bytes *graph_def) {
  if (!resaver->copiers.count) return true;
  const Pb__GraphDef *graph =
      message_unpack(&pb__graph_def__descriptor, *graph_def, &resaver->arena, resaver->error);
  for (int i = 0; graph && i < resaver->copiers.count; i++) {
    const Node *assign = resaver->copiers.items[i];
    const Pb__NodeDef *copy = graph->node[assign->inputs[0].node->id];
    for (size_t a = 0; a < copy->n_attr; a++) {
      if (!same_text(copy->attr[a]->key, "shared_name")) continue;
      copy->attr[a]->value->s = bytes_field(bytes_of(variable_name(original_copied_by(assign))));
    }
  }
  return graph && message_pack_in(graph, &resaver->arena, graph_def, resaver->error);
}

// `start` followed by one more field.
static bool extend(Resaver *resaver, Bytes start, uint32_t number, Bytes contents, Bytes *message) {
  Text text = {0};
  text_append(&text, start);
  message_append_field(&text, number, contents);
  return keep_text(text, &resaver->arena, message, resaver->error);
}

// The caller holds the graph's lock.
static bool write_meta_graph(Resaver *resaver, const ModelSource *source, Bytes *meta_graph) {
  Arena *arena = &resaver->arena;
  Error *error = resaver->error;
  Bytes graph_def, library, rest;
  if (!graph_export(model_graph(resaver->model), false, &graph_def, error)) return false;
  if (!arena_defer(arena, mem_free, (void *)graph_def.data)) return out_of_memory(error);
  Text whole_library = {0};
  message_peek(graph_def, LIBRARY_FIELD, &library);
  text_append(&whole_library, library);
  text_append(&whole_library, source->gradients);
  return keep_text(whole_library, arena, &library, error) &&
         keep_fields(graph_def, ALL_BUT_FIELD, LIBRARY_FIELD, arena, &rest, error) &&
         join_copies(resaver, &rest) && extend(resaver, rest, LIBRARY_FIELD, library, &graph_def) &&
         extend(resaver, source->meta_graph, GRAPH_DEF_FIELD, graph_def, meta_graph);
}

bool saved_model_resave(const Model *model, const char *folder, Error *error) {
  const ModelSource *source = model_source(model);
  if (source->lost_file) {
    return FAIL(error, CODE_FAILED_PRECONDITION,
                "the model cannot be saved: '%s' was not a readable file within its folder",
                source->lost_file);
  }
  Resaver resaver = {.model = model, .error = error};
  ModelContents contents = {.others = {source->files.items, .count = source->files.count},
                            .context = &resaver,
                            .needs_staging = session_engine(model_session(model)) != NULL};
  MetaGraph kept;
  Graph *graph = model_graph(model);
  mutex_lock(&graph->lock);
  bool ok = meta_graph_parse(source->meta_graph, &resaver.arena, &kept, error) &&
            prepare_saver(&resaver, kept.def) &&
            write_meta_graph(&resaver, source, &contents.meta_graph);
  mutex_unlock(&graph->lock);
  if (resaver.saved.node) contents.write_variables = run_saver;
  ok = ok && model_folder_write(folder, &contents, error);
  arena_free(&resaver.arena);
  return ok;
}
