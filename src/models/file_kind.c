// Tells what a file or folder is from its first bytes and its names.
#include "models/file_kind.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/path_resolve.h"
#include "formats/message_text.h"
#include "models/keras/keras.h"

enum { HEAD_SIZE = 32 };

#define CHECKPOINT "a checkpoint, which holds only weights: give the folder that has saved_model.pb"
#define PICKLE "a Python pickle: if it holds a Keras model, unpickle it and call save()"

static bool starts_with(Bytes contents, size_t offset, const char *mark) {
  const size_t size = strlen(mark);
  return contents.size >= offset + size && memcmp(contents.data + offset, mark, size) == 0;
}

bool check_file_kind(Bytes contents, Error *error) {
  static const struct {
    size_t offset;
    const char *mark, *description;
  } others[] = {
      {4, "TFL3",
       "a TensorFlow Lite model: use the SavedModel or Keras file that it was converted from"},
      {0, "\x1f\x8b", "a gzip archive: unpack it first"},
      {0, "version https://git-lfs", "a Git LFS pointer: fetch the real file with git lfs pull"},
      {0, "\x80\x02", PICKLE},
      {0, "\x80\x03", PICKLE},
      {0, "\x80\x04", PICKLE},
      {0, "\x80\x05", PICKLE},
      {0, "<!DOCTYPE html", "a web page: download the raw file"},
      {0, "\x93NUMPY", "a NumPy array"},
  };
  if (!contents.size) return FAIL(error, CODE_DATA_LOSS, "the file is empty");
  for (int i = 0; i < COUNT_OF(others); i++) {
    if (!starts_with(contents, others[i].offset, others[i].mark)) continue;
    return FAIL(error, CODE_INVALID_ARGUMENT, "the file is not a model that Beck reads, but %s",
                others[i].description);
  }
  // Both begin with a version. A SavedModel's is 1, and ONNX's has been 3 or more since 2017.
  const bool is_onnx = contents.size > 2 && contents.data[0] == 0x08 && contents.data[1] >= 3 &&
                       contents.data[1] < 32;
  return !is_onnx || FAIL(error, CODE_INVALID_ARGUMENT,
                          "the file is not a model that Beck reads, but an ONNX model: use the "
                          "SavedModel or Keras file that it was converted from");
}

static bool is_plain_text(Bytes contents) {
  for (size_t i = 0; i < contents.size; i++) {
    const unsigned char byte = (unsigned char)contents.data[i];
    if (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t') return false;
  }
  return contents.size;
}

void explain_unreadable_file(const char *path, Bytes contents, Error *error) {
  const char *ending = strrchr(path_name(path), '.');
  if ((error->code != CODE_INVALID_ARGUMENT && error->code != CODE_DATA_LOSS) ||
      message_text_kind(contents) || looks_like_keras(contents))
    return;
  if (ending && (same_text(ending, ".index") || starts_with(bytes_of(ending), 0, ".data-"))) {
    error_set(error, CODE_INVALID_ARGUMENT, "the file is part of " CHECKPOINT);
  } else if (is_plain_text(contents) && check_file_kind(contents, &(Error){0})) {
    error_set(error, CODE_INVALID_ARGUMENT,
              "the file is text, but no GraphDef or SavedModel in text form");
  }
}

// Empty if the file cannot be read.
static Bytes read_head(const char *path, char *buffer) {
  File file;
  Error ignored;
  if (path_kind(path) != PATH_FILE || !path_check_regular(path, &ignored) ||
      !file_open(&file, path, &ignored))
    return bytes_of("");
  const size_t size = (size_t)MIN(file.size, HEAD_SIZE);
  const bool is_read = file_read_at(&file, 0, buffer, size, &ignored);
  file_close(&file);
  return (Bytes){buffer, is_read ? size : 0};
}

bool check_message_file_size(const File *file, Error *error) {
  return file->size <= INT32_MAX ||
         FAIL(error, CODE_RESOURCE_EXHAUSTED,
              "'%s' has %lld bytes, but the limit for a graph's file is 2 GiB", file->path,
              (long long)file->size);
}

bool model_file_read(const char *path, Arena *arena, Bytes *contents, Error *error) {
  if (!is_inherited_pipe(path)) {
    File file;
    if (!path_check_regular(path, error) || !file_open(&file, path, error)) return false;
    file_close(&file);
    if (!is_keras_path(path) && !check_message_file_size(&file, error)) return false;
  }
  return file_read_all(path, arena, contents, error);
}

bool is_keras_path(const char *path) {
  return looks_like_keras(read_head(path, (char[HEAD_SIZE]){0})) || is_keras_folder(path);
}

static bool holds_model(const char *path, Arena *arena) {
  const char *saved = path_join(arena, path, "saved_model.pb"),
             *ending = strrchr(path_name(path), '.');
  const bool has_ending = ending && (same_text(ending, ".keras") || same_text(ending, ".h5") ||
                                     same_text(ending, ".hdf5") || same_text(ending, ".pb"));
  return has_ending || is_keras_folder(path) || (saved && path_kind(saved) == PATH_FILE);
}

// Of several versions, the latest has the longest name or else the last.
static const char *find_model_within(const char *folder, Arena *arena) {
  FolderNames names = {0};
  const char *best = NULL;
  if (!folder_list(folder, arena, &names)) return NULL;
  for (int i = 0; i < names.count; i++) {
    const char *path = path_join(arena, folder, names.items[i]);
    if (!path || !holds_model(path, arena)) continue;
    if (!best ||
        (strlen(path) == strlen(best) ? strcmp(path, best) > 0 : strlen(path) > strlen(best)))
      best = path;
  }
  return best;
}

bool explain_missing_model(const char *folder, Arena *arena, Error *error) {
  const char *path = *folder ? folder : ".";
  const PathKind kind = path_kind(path);
  char buffer[HEAD_SIZE];
  const Bytes head = read_head(path, buffer);
  if (head.size && !check_file_kind(head, error)) return false;
  error_set(error, CODE_NOT_FOUND, "'%s' is not a SavedModel's folder: %s", folder,
            kind == PATH_MISSING ? "it does not exist"
            : kind == PATH_FILE  ? "it is a file"
                                 : "it has no saved_model.pb");
  const char *index = path_join(arena, path, "variables.index");
  if (index && path_kind(index) == PATH_FILE) error_append(error, "; it holds " CHECKPOINT);
  const char *within = kind == PATH_FOLDER ? find_model_within(path, arena) : NULL;
  if (within) error_append(error, "; there is a model one level down, so try '%s'", within);
  return false;
}
