// Tells the caller's paths from a model's.
#include "ops/file_access.h"

#include "tensor/string_element.h"

const char *op_path(OpCall *call, int input, int64_t index, Arena *arena) {
  const Bytes bytes = string_bytes((const String *)call->inputs[input]->data + index);
  if (memchr(bytes.data, 0, bytes.size)) {
    error_set(call->error, CODE_INVALID_ARGUMENT, "a path may not hold a zero byte");
    return NULL;
  }
  const char *path = arena_text(arena, bytes);
  if (!path) out_of_memory(call->error);
  return path;
}

// These move past what they name, if it comes next.
static bool skip_text(const char **rest, const char *text) {
  const bool is_next = strncmp(*rest, text, strlen(text)) == 0;
  if (is_next) *rest += strlen(text);
  return is_next;
}

static bool skip_digits(const char **rest, const char *digits) {
  const size_t count = strspn(*rest, digits);
  *rest += count;
  return count;
}

// TensorFlow's savers write shards such as PREFIX_temp/part-00000-of-00002, and merge them. The
// folder may have a random number in its name, and for S3 there is ".part" in its place.
static bool is_savers_ending(const char *rest) {
  static const char decimal[] = "0123456789";
  if (skip_text(&rest, "_temp")) {
    if (skip_text(&rest, "_")) skip_digits(&rest, "0123456789abcdef");
    if (!skip_text(&rest, "/part")) return false;
  } else {
    skip_text(&rest, ".part");
  }
  return !*rest || (skip_text(&rest, "-") && skip_digits(&rest, decimal) &&
                    skip_text(&rest, "-of-") && skip_digits(&rest, decimal) && !*rest);
}

static bool is_callers(const OpCall *call, const char *path) {
  if (!call->def->is_confined) return true;
  const size_t size = strlen(path);
  for (int f = 0; f < call->host->feed_count; f++) {
    const Tensor *feed = call->host->feeds[f];
    for (int64_t i = 0; feed->type == DT_STRING && i < tensor_count(feed); i++) {
      const Bytes fed = string_bytes((const String *)feed->data + i);
      if (fed.size && fed.size <= size && memcmp(fed.data, path, fed.size) == 0 &&
          is_savers_ending(path + fed.size))
        return true;
    }
  }
  return false;
}

const FileSet *op_files(const OpCall *call, const char *path, FileSet *room) {
  const FileSet *in_memory = call->host->files;
  if (is_callers(call, path)) return NULL;
  *room = (FileSet){.fence = call->host->fence};
  return in_memory && in_memory->count ? in_memory : room;
}

bool op_may_write(const OpCall *call, const char *path, const char *ending) {
  if (is_callers(call, path)) return true;
  Arena arena = {0};
  const char *whole = arena_format(&arena, "%s%s", path, ending);
  const bool ok =
      whole ? fence_check_write(call->host->fence, whole, call->error) : out_of_memory(call->error);
  arena_free(&arena);
  return ok;
}
