// Finds the description and the weights in each form of Keras file.
#include "models/keras/keras.h"

#include "formats/file_set.h"
#include "formats/zip_archive.h"
#include "models/file_kind.h"
#include "models/keras/import.h"

#define WEIGHTS_ONLY                                                                        \
  "the file holds only weights, without the model that they belong to: build the model in " \
  "Keras, call load_weights() and then save() it as a .keras file"

enum { METADATA, CONFIG, WEIGHTS, MEMBER_COUNT };
static const char *const member_names[] = {"metadata.json", "config.json", "model.weights.h5"};

bool looks_like_keras(Bytes contents) {
  return looks_like_zip(contents) || looks_like_hdf5(contents);
}

bool is_keras_folder(const char *folder) {
  Arena arena = {0};
  const char *weights = path_join(&arena, folder, member_names[WEIGHTS]);
  const char *config = path_join(&arena, folder, member_names[CONFIG]);
  const bool has_both =
      weights && config && path_kind(weights) == PATH_FILE && path_kind(config) == PATH_FILE;
  arena_free(&arena);
  return has_both;
}

static Document *parse(Import *import, Bytes json) {
  Document *document = document_parse(json, import->error);
  return object_give_to((Object *)document, import->arena, import->error) ? document : NULL;
}

static Part *build(Import *import, Bytes json, const char *version) {
  if (version[0] == '0' || (version[0] == '1' && version[1] == '.')) {
    error_set(
        import->error, CODE_UNIMPLEMENTED,
        "the file is from Keras %s, but must be from 2.0 or later: save it again with Keras 2",
        version);
    return NULL;
  }
  import->is_keras2 = !*version || version[0] == '2';
  import->document = parse(import, json);
  return import->document ? import_model(import) : NULL;
}

bool read_member(Import *import, const char *name, Bytes *contents) {
  if (import->archive)
    return zip_archive_read(import->archive, name, import->arena, contents, import->error);
  const char *path = path_join(import->arena, import->folder->folder, name);
  return path ? file_set_read_all(&(FileSet){.fence = import->folder}, path, import->arena,
                                  contents, import->error)
              : out_of_memory(import->error);
}

static Part *read_members(Import *import, const Bytes *members) {
  const Document *metadata = parse(import, members[METADATA]);
  Part *model = metadata
                    ? build(import, members[CONFIG], config_text(&metadata->root, "keras_version"))
                    : NULL;
  Hdf5File *file = model ? hdf5_open(members[WEIGHTS], import->arena, import->error) : NULL;
  return file && fill_from_archive(import, file, model) ? model : NULL;
}

static Part *read_archive(Import *import, Bytes contents) {
  Error *error = import->error;
  ZipArchive *archive = import->archive = zip_archive_open(contents, import->arena, error);
  Bytes members[MEMBER_COUNT];
  for (int i = 0; archive && i < MEMBER_COUNT; i++) {
    if (i == WEIGHTS && zip_archive_view(archive, contents, member_names[i], &members[i])) continue;
    if (read_member(import, member_names[i], &members[i])) continue;
    if (error->code == CODE_NOT_FOUND) {
      error_set(error, CODE_INVALID_ARGUMENT,
                "the file is a zip archive without the %s of a .keras file: %s", member_names[i],
                i == WEIGHTS ? "save it in Keras with all its weights in one HDF5 file"
                             : "if it holds a model, unzip it first");
    }
    return NULL;
  }
  return archive ? read_members(import, members) : NULL;
}

static Part *read_folder(Import *import, const Fence *folder) {
  import->folder = folder;
  Bytes members[MEMBER_COUNT];
  for (int i = 0; i < MEMBER_COUNT; i++) {
    if (!read_member(import, member_names[i], &members[i])) return NULL;
  }
  return read_members(import, members);
}

static bool has_weights(const Hdf5File *file, const Texts *layer_names) {
  const Texts *paths = hdf5_paths(file);
  bool has_any = layer_names->count;
  for (int i = 0; i < paths->count; i++) has_any |= is_among(paths->items[i], "vars model_weights");
  return has_any;
}

static Part *read_h5(Import *import, Bytes contents) {
  Error *error = import->error;
  Hdf5File *file = hdf5_open(contents, import->arena, error);
  Texts config = {0}, version = {0}, backend = {0}, layer_names = {0};
  if (!file || !hdf5_read_texts(file, ".", "model_config", &config, error) ||
      !hdf5_read_texts(file, ".", "keras_version", &version, error) ||
      !hdf5_read_texts(file, ".", "backend", &backend, error) ||
      !hdf5_read_texts(file, ".", "layer_names", &layer_names, error)) {
    return NULL;
  }
  if (!config.count) {
    error_set(error, CODE_INVALID_ARGUMENT,
              version.count || has_weights(file, &layer_names)
                  ? WEIGHTS_ONLY
                  : "the HDF5 file holds no Keras model");
    return NULL;
  }
  import->is_from_theano = backend.count && same_text(backend.items[0], "theano");
  Part *model = build(import, bytes_of(config.items[0]), version.count ? version.items[0] : "");
  return model && fill_from_h5(import, file, model) ? model : NULL;
}

static Part *read_contents(Import *import, Bytes contents) {
  if (!looks_like_keras(contents)) {
    error_set(import->error, CODE_INVALID_ARGUMENT, "it is neither a .keras nor an .h5 file");
    return NULL;
  }
  return looks_like_zip(contents) ? read_archive(import, contents) : read_h5(import, contents);
}

static Trainable *finish(const Import *import, const Part *model) {
  Trainable *network = model ? (Trainable *)object_retain(&model->network->object) : NULL;
  arena_free(import->arena);
  return network;
}

Trainable *keras_read(Bytes contents, Error *error) {
  Import import = {&(Arena){0}, .error = error};
  return finish(&import, read_contents(&import, contents));
}

Trainable *keras_read_path(const char *path, const char *allowed_paths, Error *error) {
  Import import = {&(Arena){0}, .error = error};
  if (path_kind(path) == PATH_FOLDER)
    return finish(&import, read_folder(&import, &(Fence){path, .allowed = allowed_paths}));
  Bytes contents;
  return finish(&import, model_file_read(path, import.arena, &contents, error)
                             ? read_contents(&import, contents)
                             : NULL);
}
