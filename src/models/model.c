// Loads a model of any kind, and answers questions about it.
#include "models/model.h"

#include "base/memory.h"
#include "formats/message_text.h"
#include "graph/import.h"
#include "models/file_kind.h"
#include "models/keras/keras.h"
#include "models/meta_graph.h"
#include "models/resave.h"
#include "models/signature_set.h"

struct Model {
  Arena arena;
  const char *format;
  Names tags;
  FileSet files;  // The session points to it, but it has files only during the load.
  Graph *graph;
  Session *session;
  SignatureSet signatures;
  ModelSource source;
  Trainable *network;  // Of a Keras file.
};

// Where a model comes from.
typedef struct {
  Bytes contents;
  const char *folder;
  const FileSet *files;
  bool is_saved_model, is_keras_folder, is_one_file;
} Origin;

// A SavedModel begins with its version, field 1 as an integer. In a GraphDef that field is a node.
static bool looks_like_saved_model(Bytes contents) {
  return contents.size && contents.data[0] == 0x08;
}

static bool keep_tags(Model *model, Names tags) {
  const char **kept = ARENA_NEW(&model->arena, const char *, tags.count);
  for (int i = 0; kept && i < tags.count; i++) {
    kept[i] = arena_text(&model->arena, bytes_of(tags.items[i]));
    if (!kept[i]) return false;
  }
  model->tags = (Names){kept, tags.count};
  return kept;
}

static bool load_graph_def(Model *model, Bytes contents, const SessionOptions *options,
                           Error *error) {
  model->format = "GraphDef";
  if (!graph_import(model->graph, contents, NULL, NULL, error)) return false;
  if (!model->graph->nodes.count) {
    return FAIL(error, CODE_DATA_LOSS, "the file holds no nodes: it is not a GraphDef");
  }
  model->session = session_create(model->graph, options, error);
  Node *tables = graph_find(model->graph, bytes_of("init_all_tables"));
  return model->session &&
         (!tables || run_initializer(model->session, tables, NO_VALUES, NULL, error));
}

// The tensors are named by position, and the ports get the network's names.
static bool name_ports(Model *model, const TrainablePorts *own, Ports *ports, const char *role) {
  Port *items = ARENA_NEW(&model->arena, Port, own->count);
  for (int i = 0; items && i < own->count; i++) {
    const TrainablePort *port = &own->items[i];
    items[i] = (Port){port->name, arena_format(&model->arena, "%s_%d:0", role, i), port->type,
                      port->shape};
    if (!items[i].tensor_name) return false;
  }
  *ports = (Ports){items, own->count};
  return items;
}

static bool load_keras(Model *model, const Origin *origin, const ModelOptions *options,
                       Error *error) {
  model->format = "Keras";
  model->network = origin->is_keras_folder
                       ? keras_read_path(origin->folder, options->allowed_paths, error)
                       : keras_read(origin->contents, error);
  if (!model->network) return false;
  model->session = keras_serve(
      model->network, &(SessionOptions){.threads = options->threads, .engine = options->engine},
      model->graph, NULL, error);
  if (!model->session) return false;
  model->signatures = (SignatureSet){&model->arena, model->graph, model->session, {0}};
  if (options->inputs.count || options->outputs.count) {
    return signatures_add_default(&model->signatures, options->inputs, options->outputs, error);
  }
  Signature signature = {.name = "serving_default"};
  return name_ports(model, &model->network->inputs, &signature.inputs, "input") &&
                 name_ports(model, &model->network->outputs, &signature.outputs, "output")
             ? signatures_add(&model->signatures, &signature, error)
             : out_of_memory(error);
}

static bool fill_model(Model *model, const Origin *origin, const ModelOptions *options,
                       Arena *temporary, Error *error) {
  if (origin->files) model->files = *origin->files;
  const Fence fence = {origin->files ? NULL : path_absolute(temporary, origin->folder, error),
                       origin->is_one_file, options->allowed_paths};
  if (!origin->files && !fence.folder) return false;
  const SessionOptions session_options = {options->threads, origin->files ? &model->files : NULL,
                                          options->engine, fence};
  model->graph = graph_create(engine_kind(options->engine)->find_op, error);
  if (!model->graph) return false;
  if (origin->is_keras_folder || looks_like_keras(origin->contents))
    return load_keras(model, origin, options, error);
  if (!check_file_kind(origin->contents, error)) return false;
  MetaGraph picked = {0};
  if (origin->is_saved_model) {
    model->format = "SavedModel";
    const Names *tags = options->tags.count ? &options->tags : NULL;
    if (!meta_graph_pick(origin->contents, tags, temporary, &picked, error)) return false;
    if (!keep_tags(model, picked.tags)) return out_of_memory(error);
    model->session =
        meta_graph_load(&picked, origin->folder, &session_options, model->graph, error);
    if (!model->session ||
        !model_source_keep(&model->source, &picked,
                           origin->files ? origin->files : &(FileSet){.fence = &fence},
                           origin->folder, &model->arena, error)) {
      return false;
    }
  } else if (!load_graph_def(model, origin->contents, &session_options, error)) {
    return false;
  }
  model->files = (FileSet){0};
  session_drop_files(model->session);
  model->signatures = (SignatureSet){&model->arena, model->graph, model->session, {0}};
  return picked.def && !options->inputs.count && !options->outputs.count
             ? signatures_add_declared(&model->signatures, picked.def, error)
             : signatures_add_default(&model->signatures, options->inputs, options->outputs, error);
}

static bool make_binary(Origin *origin, Arena *arena, Error *error) {
  const ProtobufCMessageDescriptor *kind = message_text_kind(origin->contents);
  origin->is_saved_model |= kind == &pb__saved_model__descriptor;
  return !kind || message_from_text(kind, origin->contents, arena, &origin->contents, error);
}

static Model *load(const Origin *origin, const ModelOptions *options, Error *error) {
  Model *model = MEM_NEW(Model, 1);
  Arena temporary = {0};
  Origin binary = *origin;
  const bool ok = model ? make_binary(&binary, &temporary, error) &&
                              fill_model(model, &binary, options ? options : &(ModelOptions){0},
                                         &temporary, error)
                        : out_of_memory(error);
  arena_free(&temporary);
  if (ok) return model;
  model_destroy(model);
  return NULL;
}

static bool read_origin(const char *path, const char *allowed, Arena *arena, Origin *origin,
                        Error *error) {
  if (path_kind(path) == PATH_FOLDER) {
    *origin = (Origin){bytes_of(""), path, .is_saved_model = true,
                       .is_keras_folder = is_keras_folder(path)};
    const FileSet files = {.fence = &(Fence){path, .allowed = allowed}};
    return origin->is_keras_folder ||
           saved_model_read(&files, path, arena, &origin->contents, error);
  }
  *origin = (Origin){.folder = path_folder(arena, path), .is_one_file = true};
  if (!origin->folder) return out_of_memory(error);
  if (!model_file_read(path, arena, &origin->contents, error)) return false;
  origin->is_saved_model = looks_like_saved_model(origin->contents);
  return true;
}

Model *model_load(const char *path, const ModelOptions *options, Error *error) {
  Arena arena = {0};
  Origin origin;
  Model *model = NULL;
  if (read_origin(path, options ? options->allowed_paths : NULL, &arena, &origin, error)) {
    model = load(&origin, options, error);
    if (!model && origin.is_one_file) explain_unreadable_file(path, origin.contents, error);
    if (!model) error_add_context(error, "loading '%s'", path);
  }
  arena_free(&arena);
  return model;
}

Model *model_load_bytes(Bytes contents, const ModelOptions *options, Error *error) {
  const Origin origin = {contents, "", &(FileSet){0},
                         .is_saved_model = looks_like_saved_model(contents)};
  return load(&origin, options, error);
}

Model *model_load_files(const FileSet *files, const ModelOptions *options, Error *error) {
  Arena arena = {0};
  Origin origin = {.folder = "", .files = files, .is_saved_model = true};
  Model *model = saved_model_read(files, "", &arena, &origin.contents, error)
                     ? load(&origin, options, error)
                     : NULL;
  arena_free(&arena);
  return model;
}

void model_destroy(Model *model) {
  if (!model) return;
  if (model->session) session_destroy(model->session);
  graph_release(model->graph);
  object_release((Object *)model->network);
  arena_free(&model->arena);
  mem_free(model);
}

const char *model_format(const Model *model) { return model->format; }
Names model_tags(const Model *model) { return model->tags; }
Graph *model_graph(const Model *model) { return model->graph; }
Session *model_session(const Model *model) { return model->session; }
const ModelSource *model_source(const Model *model) { return &model->source; }
Trainable *model_network(const Model *model) { return model->network; }
int model_signature_count(const Model *model) { return model->signatures.list.count; }

const Signature *model_signature_at(const Model *model, int index) {
  return &model->signatures.list.items[index]->signature;
}

const Signature *model_find_signature(const Model *model, const char *name, Error *error) {
  const int count = model_signature_count(model);
  if (!name || !*name) {
    if (count == 1) return model_signature_at(model, 0);
    name = "serving_default";
  }
  for (int i = 0; i < count; i++) {
    if (same_text(model_signature_at(model, i)->name, name)) return model_signature_at(model, i);
  }
  error_set(error, CODE_NOT_FOUND, "the model has no signature '%s'; %s", name,
            count ? "it has" : "it has none, so name its input and output tensors when loading it");
  for (int i = 0; i < count; i++) {
    error_append(error, "%s '%s'", i ? "," : "", model_signature_at(model, i)->name);
  }
  return NULL;
}
