// Judges the paths that a model asks for.
#include "formats/fence.h"

#include <stdlib.h>

#include "base/path_resolve.h"

#define VARIABLE "BECK_ALLOWED_PATHS"

typedef struct {
  Arena arena;
  bool lacks_memory;
} Judge;

// Gives "" in place of a text that could not be made.
static const char *kept(Judge *judge, const char *text) {
  judge->lacks_memory |= !text;
  return text ? text : "";
}

// Both are resolved. Gives the rest of the path, which is "" for the folder itself, or NULL.
static const char *within(const char *path, const char *folder) {
  const size_t size = strlen(folder);
  if (!size || strncmp(path, folder, size) != 0) return NULL;
  if (path[size] == '/') return path + size + 1;
  return !path[size] || size == 1 ? path + size : NULL;
}

static bool is_listed(Judge *judge, const char *path, const char *list) {
  for (size_t size; list && *list; list += size + (list[size] == ':')) {
    size = strcspn(list, ":");
    const char *entry = kept(judge, arena_text(&judge->arena, (Bytes){list, size}));
    if (*entry && within(path, kept(judge, path_resolve(&judge->arena, entry)))) return true;
  }
  return false;
}

// In Hugging Face's download cache, each file of X/snapshots/REVISION is a link into X/blobs.
static bool is_in_cache(Judge *judge, const char *path, const char *folder) {
  const char *snapshots = NULL;
  for (const char *next = folder; (next = strstr(next, "/snapshots/")); next++) snapshots = next;
  if (!snapshots) return false;
  return within(path, kept(judge, arena_format(&judge->arena, "%.*s/blobs",
                                               (int)(snapshots - folder), folder)));
}

static bool is_own(Judge *judge, const Fence *fence, const char *path) {
  if (!fence->folder) return false;
  const char *folder = kept(judge, path_resolve(&judge->arena, fence->folder));
  const char *name = within(path, folder);
  if (!name) return is_in_cache(judge, path, folder);
  return !fence->shares_folder || (*name != '.' && !strchr(name, '/')) || within(name, "assets") ||
         within(name, "variables");
}

static bool refuse(const char *path, const char *resolved, bool writes, Error *error) {
  error_set(error, CODE_PERMISSION_DENIED, "the model may not %s '%s'", writes ? "write" : "read",
            path);
  if (*resolved && !same_text(path, resolved)) error_append(error, " ('%s')", resolved);
  error_append(error,
               ", which %s: if you trust it, name that place with --allow, the option "
               "allowed_paths or the variable " VARIABLE,
               writes ? "the caller did not feed" : "is outside its folder");
  return false;
}

static bool check(const Fence *fence, const char *path, bool writes, Error *error) {
  void *room[128];
  Judge judge = {.arena = arena_over(room, sizeof room)};
  const char *resolved = kept(&judge, path_resolve(&judge.arena, path));
  const bool ok =
      (!writes && is_own(&judge, fence, resolved)) || is_listed(&judge, resolved, fence->allowed) ||
      is_listed(&judge, resolved, secure_getenv(VARIABLE)) ||
      (judge.lacks_memory ? out_of_memory(error) : refuse(path, resolved, writes, error));
  arena_free(&judge.arena);
  return ok && path_check_regular(path, error);
}

bool fence_check_read(const Fence *fence, const char *path, Error *error) {
  return check(fence, path, false, error);
}

bool fence_check_write(const Fence *fence, const char *path, Error *error) {
  return check(fence, path, true, error);
}
