// Reads files from a set in memory or from the disk alike.
#include "formats/file_set.h"
#include "base/path_resolve.h"

static const NamedFile *find_file(const FileSet *files, const char *path) {
  for (int i = 0; i < files->count; i++) {
    if (same_text(files->files[i].path, path)) return &files->files[i];
  }
  return NULL;
}

static bool find_contents(const FileSet *files, const char *path, Bytes *contents, Error *error) {
  const NamedFile *file = find_file(files, path);
  if (file) {
    *contents = file->contents.data ? file->contents : bytes_of("");
    return true;
  }
  error_set(error, CODE_NOT_FOUND, "'%s' is not among the files given", path);
  for (int i = 0; i < files->count; i++) {
    error_append(error, "%s'%s'", i ? ", " : ": ", files->files[i].path);
  }
  return false;
}

static bool may_read(const FileSet *files, const char *path, Error *error) {
  return !files || fence_check_read(files->fence, path, error);
}

bool file_set_has(const FileSet *files, const char *path) {
  return is_in_memory(files) ? find_file(files, path) != NULL : path_kind(path) == PATH_FILE;
}

bool file_set_read_all(const FileSet *files, const char *path, Arena *arena, Bytes *contents,
                       Error *error) {
  return is_in_memory(files)
             ? find_contents(files, path, contents, error)
             : may_read(files, path, error) && file_read_all(path, arena, contents, error);
}

bool set_file_open(SetFile *file, const FileSet *files, const char *path, Error *error) {
  *file = (SetFile){.file = {.path = path, .descriptor = -1}};
  if (!is_in_memory(files))
    return may_read(files, path, error) && path_check_regular(path, error) &&
           file_open(&file->file, path, error);
  Bytes contents;
  if (!find_contents(files, path, &contents, error)) return false;
  file->memory = contents.data;
  file->file.size = (int64_t)contents.size;
  return true;
}

void set_file_close(SetFile *file) { file_close(&file->file); }

bool set_file_read_at(const SetFile *file, int64_t offset, void *buffer, size_t size,
                      Error *error) {
  if (!file->memory) return file_read_at(&file->file, offset, buffer, size, error);
  if (offset < 0 || offset > file->file.size || size > (size_t)(file->file.size - offset)) {
    return FAIL(error, CODE_DATA_LOSS, "'%s' is truncated", file->file.path);
  }
  memcpy(buffer, file->memory + offset, size);
  return true;
}
