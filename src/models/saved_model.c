// Reads a SavedModel's main file, and picks its MetaGraph.
#include "models/saved_model.h"

#include "base/memory.h"
#include "formats/message.h"
#include "formats/message_text.h"
#include "models/file_kind.h"
#include "models/keras/keras.h"
#include "models/meta_graph.h"

static bool read_message_file(const FileSet *files, const char *path, Arena *arena, Bytes *contents,
                              Error *error) {
  SetFile file;
  if (!set_file_open(&file, files, path, error)) return false;
  set_file_close(&file);
  return check_message_file_size(&file.file, error) &&
         file_set_read_all(files, path, arena, contents, error);
}

bool saved_model_read(const FileSet *files, const char *folder, Arena *arena, Bytes *contents,
                      Error *error) {
  const char *path = path_join(arena, folder, "saved_model.pb");
  const char *text_path = path_join(arena, folder, "saved_model.pbtxt");
  if (!path || !text_path) return out_of_memory(error);
  if (read_message_file(files, path, arena, contents, error)) return true;
  if (error->code != CODE_NOT_FOUND) return false;
  if (file_set_has(files, text_path)) {
    error_clear(error);
    return read_message_file(files, text_path, arena, contents, error) &&
           message_from_text(&pb__saved_model__descriptor, *contents, arena, contents, error);
  }
  if (is_in_memory(files)) return false;
  return explain_missing_model(folder, arena, error);
}

static bool damaged(Error *error) {
  if (error->code != CODE_INVALID_ARGUMENT) return false;
  error->code = CODE_DATA_LOSS;
  error_add_context(error, "the file is truncated or corrupt");
  return false;
}

bool meta_graph_parse(Bytes bytes, Arena *arena, MetaGraph *meta_graph, Error *error) {
  const Pb__MetaGraphDef *def =
      message_unpack(&pb__meta_graph_def__descriptor, bytes, arena, error);
  if (!def) return damaged(error);
  const Pb__MetaGraphDef__MetaInfoDef *info = def->meta_info_def;
  *meta_graph = (MetaGraph){.bytes = bytes, .def = def};
  if (info) meta_graph->tags = (Names){(const char *const *)info->tags, (int)info->n_tags};
  return true;
}

static bool has_all(Names names, Names wanted) {
  for (int i = 0; i < wanted.count; i++) {
    int place = 0;
    while (place < names.count && !same_text(names.items[place], wanted.items[i])) place++;
    if (place == names.count) return false;
  }
  return true;
}

static void append_tags(Error *error, const char *before, Names tags) {
  error_append(error, "%s{", before);
  for (int i = 0; i < tags.count; i++) error_append(error, "%s%s", i ? ", " : "", tags.items[i]);
  error_append(error, "}");
}

bool meta_graph_pick(Bytes saved_model, const Names *tags, Arena *arena, MetaGraph *meta_graph,
                     Error *error) {
  const Pb__SavedModel *model =
      message_unpack(&pb__saved_model__descriptor, saved_model, arena, error);
  if (!model) return damaged(error);
  if (!model->n_meta_graphs) {
    return FAIL(error, CODE_DATA_LOSS,
                "the file holds no MetaGraph: it is truncated, or is not a SavedModel");
  }
  const Names wanted = tags ? *tags : (Names){(const char *const[]){"serve"}, 1};
  Names *offered = ARENA_NEW(arena, Names, model->n_meta_graphs);
  if (!offered) return out_of_memory(error);
  for (size_t i = 0; i < model->n_meta_graphs; i++) {
    if (!meta_graph_parse(field_bytes(model->meta_graphs[i]), arena, meta_graph, error)) {
      return false;
    }
    offered[i] = meta_graph->tags;
    if (!tags && model->n_meta_graphs == 1) return true;
    if (has_all(offered[i], wanted) && has_all(wanted, offered[i])) return true;
  }
  error_set(error, CODE_NOT_FOUND, "no MetaGraph has the tags");
  append_tags(error, " ", wanted);
  for (size_t i = 0; i < model->n_meta_graphs; i++) {
    append_tags(error, i ? " and " : "; the model has ", offered[i]);
  }
  return false;
}

static Session *load_keras(const char *path, const SessionOptions *options, Graph *graph,
                           Bytes *meta_graph_def, Error *error) {
  Trainable *network = keras_read_path(path, options ? options->fence.allowed : NULL, error);
  Session *session = network ? keras_serve(network, options, graph, meta_graph_def, error) : NULL;
  object_release((Object *)network);
  if (!session) error_add_context(error, "the Keras file '%s'", path);
  return session;
}

Session *saved_model_load(const char *folder, Names tags, const SessionOptions *options,
                          Graph *graph, Bytes *meta_graph_def, Error *error) {
  if (!(options && options->files) && is_keras_path(folder)) {
    return load_keras(folder, options, graph, meta_graph_def, error);
  }
  Arena arena = {0};
  Bytes contents = {0};
  MetaGraph picked;
  Session *session = NULL;
  const FileSet on_disk = {
      .fence = &(Fence){folder, .allowed = options ? options->fence.allowed : NULL}};
  if (saved_model_read(options && options->files ? options->files : &on_disk, folder, &arena,
                       &contents, error)) {
    bool ok = meta_graph_pick(contents, &tags, &arena, &picked, error);
    char *copy = ok && meta_graph_def ? mem_alloc(picked.bytes.size) : NULL;
    ok = ok && (copy || !meta_graph_def || out_of_memory(error));
    session = ok ? meta_graph_load(&picked, folder, options, graph, error) : NULL;
    if (session && copy) {
      *meta_graph_def =
          (Bytes){memcpy(copy, picked.bytes.data, picked.bytes.size), picked.bytes.size};
    } else {
      mem_free(copy);
    }
    if (!session) error_add_context(error, "the SavedModel '%s'", folder);
  }
  arena_free(&arena);
  return session;
}
