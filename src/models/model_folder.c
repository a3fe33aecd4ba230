// Writes a SavedModel's folder.
#include "models/model_folder.h"

#include "base/file_writer.h"
#include "base/interrupt.h"
#include "base/macros.h"
#include "formats/message.h"
#include "proto/saved_model.pb-c.h"

static const char *const parts_of_a_model[] = {"saved_model.pb", "saved_model.pbtxt",
                                               "fingerprint.pb", "keras_metadata.pb",
                                               "variables",      "assets",
                                               "debug"};

typedef struct {
  Arena arena;
  const ModelContents *contents;
  NamedFile main_file;
  Error *error;
} Writer;

static bool write_file(Writer *writer, const char *folder, const NamedFile *file) {
  const char *path = path_join(&writer->arena, folder, file->path);
  const char *parent = path ? path_folder(&writer->arena, path) : NULL;
  if (!parent) return out_of_memory(writer->error);
  if (!folder_create(parent, writer->error) || !file_write_all(path, file->contents, writer->error))
    return false;
  folder_sync(parent);
  return true;
}

static bool write_variables(Writer *writer, const char *folder) {
  const ModelContents *contents = writer->contents;
  const char *prefix = path_join(&writer->arena, folder, "variables/variables");
  const char *parent = prefix ? path_folder(&writer->arena, prefix) : NULL;
  if (!parent) return out_of_memory(writer->error);
  return !contents->write_variables ||
         ((!contents->needs_staging || folder_create(parent, writer->error)) &&
          contents->write_variables(contents->context, prefix, writer->error));
}

// The folder is no model until it has saved_model.pb, so that comes last. Once the variables are
// there, stopping would only leave them behind.
static bool write_all(Writer *writer, const char *folder) {
  const FileSet *others = &writer->contents->others;
  bool ok = write_variables(writer, folder);
  const Interrupt *interrupt = current_interrupt;
  current_interrupt = NULL;
  for (int i = 0; ok && i < others->count; i++) ok = write_file(writer, folder, &others->files[i]);
  ok = ok && write_file(writer, folder, &writer->main_file);
  current_interrupt = interrupt;
  return ok;
}

static bool has_file(const char *folder, const NamedFile *file) {
  Arena arena = {0};
  const char *path = path_join(&arena, folder, file->path);
  Bytes present;
  Error ignored;
  const bool is_same = path && file_read_all(path, &arena, &present, &ignored) &&
                       bytes_equal(present, file->contents);
  arena_free(&arena);
  return is_same;
}

static bool differs_only_in_variables(const Writer *writer, const char *folder) {
  const FileSet *others = &writer->contents->others;
  bool is_same = has_file(folder, &writer->main_file);
  for (int i = 0; is_same && i < others->count; i++) is_same = has_file(folder, &others->files[i]);
  return is_same;
}

static bool replace(Writer *writer, const char *folder) {
  folder_writer_recover(folder, parts_of_a_model, COUNT_OF(parts_of_a_model));
  if (!writer->contents->needs_staging && differs_only_in_variables(writer, folder))
    return write_variables(writer, folder);
  FolderWriter staged;
  if (!folder_writer_open(&staged, folder, writer->error)) return false;
  if (write_all(writer, staged.temporary)) {
    return folder_writer_commit(&staged, parts_of_a_model, COUNT_OF(parts_of_a_model),
                                writer->error);
  }
  folder_writer_discard(&staged);
  return false;
}

// Into a folder that holds no model.
static bool write_first(Writer *writer, const char *folder) {
  const bool is_new = path_kind(folder) == PATH_MISSING;
  const char *variables = path_join(&writer->arena, folder, "variables");
  if (!variables) return out_of_memory(writer->error);
  if (folder_create(folder, writer->error) && write_all(writer, folder)) return true;
  folder_remove_if_empty(variables);
  if (is_new) folder_remove_if_empty(folder);
  return false;
}

static bool write_folder(Writer *writer, const char *folder) {
  ProtobufCBinaryData meta_graph = bytes_field(writer->contents->meta_graph);
  const Pb__SavedModel *model =
      MESSAGE_OF(Pb__SavedModel, saved_model, .saved_model_schema_version = 1, .n_meta_graphs = 1,
                 .meta_graphs = &meta_graph);
  if (!message_pack_in(model, &writer->arena, &writer->main_file.contents, writer->error) ||
      !may_go_on(writer->error))
    return false;
  for (int i = 0; i < 2; i++) {  // Either form of the main file.
    const char *path = path_join(&writer->arena, folder, parts_of_a_model[i]);
    if (!path) return out_of_memory(writer->error);
    if (path_kind(path) != PATH_MISSING) return replace(writer, folder);
  }
  return write_first(writer, folder);
}

bool model_folder_write(const char *folder, const ModelContents *contents, Error *error) {
  if (!*folder) return FAIL(error, CODE_INVALID_ARGUMENT, "the folder's name is empty");
  const char *ending = strrchr(path_name(folder), '.');
  if (ending && (same_text(ending, ".keras") || same_text(ending, ".h5"))) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "Beck saves a model as a SavedModel's folder, not as a Keras file: name '%s' "
                "without %s",
                folder, ending);
  }
  Writer writer = {.contents = contents, .main_file.path = parts_of_a_model[0], .error = error};
  const bool ok = write_folder(&writer, folder);
  arena_free(&writer.arena);
  if (!ok) error_add_context(error, "saving the model '%s'", folder);
  return ok;
}
