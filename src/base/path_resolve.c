// Resolves paths, through POSIX.
#include "base/path_resolve.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"

const char *path_resolve(Arena *arena, const char *path) {
  char start[PATH_MAX], resolved[PATH_MAX];
  size_t size = strlen(path);
  if (size >= sizeof start) return "";
  memcpy(start, path, size + 1);
  while (!realpath(size ? start : ".", resolved)) {
    if (errno != ENOENT || !size) return "";
    while (size && start[size - 1] == '/') start[--size] = '\0';
    const char *missing = path_name(start);
    if (same_text(missing, "..")) return "";
    size = (size_t)(missing - start);
    start[size] = '\0';
  }
  return path_join(arena, resolved, path + size);
}

bool path_check_regular(const char *path, Error *error) {
  struct stat status;
  return stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ||
         FAIL(error, CODE_FAILED_PRECONDITION,
              "'%s' is a pipe or a device, but a model's file must be a regular one", path);
}

bool is_inherited_pipe(const char *path) {
  struct stat status;
  return strncmp(path, "/dev/", 5) == 0 && stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}
