// Picks the reader for a file that holds one tensor.
#include "formats/tensor_file.h"

#include "base/file.h"
#include "formats/gzip.h"
#include "formats/idx.h"
#include "formats/npy.h"

static bool parse(Bytes contents, Arena *arena, Tensor *tensor, Error *error) {
  if (looks_like_gzip(contents) && !gzip_expand(contents, arena, &contents, error)) return false;
  return looks_like_idx(contents) ? idx_parse(contents, tensor, error)
                                  : npy_parse(contents, tensor, error);
}

bool tensor_file_load(const char *path, Tensor *tensor, Error *error) {
  Arena arena = {0};
  Bytes contents;
  const bool is_read = file_read_all(path, &arena, &contents, error);
  const bool ok = is_read && parse(contents, &arena, tensor, error);
  if (is_read && !ok) error_add_context(error, "'%s'", path);
  arena_free(&arena);
  return ok;
}
