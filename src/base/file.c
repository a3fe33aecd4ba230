// Files and folders, through POSIX.
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/macros.h"

// A large read looks for an interrupt after each piece.
enum { PIECE = 16 << 20 };

static Code code_of_errno(int number) {
  switch (number) {
    case ENOENT:
    case ENOTDIR: return CODE_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS: return CODE_PERMISSION_DENIED;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE: return CODE_RESOURCE_EXHAUSTED;
    case ENAMETOOLONG: return CODE_INVALID_ARGUMENT;
    default: return CODE_FAILED_PRECONDITION;
  }
}

bool file_fail(const char *action, const char *path, Error *error) {
  const int number = errno;
  if (number == ENOMEM) return out_of_memory(error);
  char buffer[128];
  return FAIL(error, code_of_errno(number), "cannot %s '%s': %s", action, path,
              strerror_r(number, buffer, sizeof buffer));
}

PathKind path_kind(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return PATH_MISSING;
  return S_ISDIR(status.st_mode) ? PATH_FOLDER : PATH_FILE;
}

bool is_same_file(const char *first, const char *second) {
  struct stat a, b;
  return stat(first, &a) == 0 && stat(second, &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

char *path_join(Arena *arena, const char *folder, const char *name) {
  const bool needs_separator = *folder && *name && *path_name(folder);
  return arena_format(arena, "%s%s%s", folder, needs_separator ? "/" : "", name);
}

const char *path_name(const char *path) {
  const char *separator = strrchr(path, '/');
  return separator ? separator + 1 : path;
}

char *path_folder(Arena *arena, const char *path) {
  const size_t size = (size_t)(path_name(path) - path);
  return arena_text(arena, (Bytes){path, size > 1 ? size - 1 : size});
}

char *path_absolute(Arena *arena, const char *path, Error *error) {
  char folder[PATH_MAX] = "";
  if (*path != '/' && !getcwd(folder, sizeof folder)) {
    file_fail("find", path, error);
    return NULL;
  }
  char *absolute = path_join(arena, folder, path);
  if (!absolute) out_of_memory(error);
  return absolute;
}

bool folder_create(const char *path, Error *error) {
  char partial[PATH_MAX];
  const size_t size = strlen(path);
  if (size >= sizeof partial) {
    errno = ENAMETOOLONG;
    return file_fail("create", path, error);
  }
  for (size_t end = 1; end <= size; end++) {
    if (end < size && path[end] != '/') continue;
    memcpy(partial, path, end);
    partial[end] = '\0';
    if (mkdir(partial, 0777) == 0) continue;
    const int number = errno;
    if (path_kind(partial) == PATH_FOLDER) continue;
    errno = number;
    return file_fail("create the folder", partial, error);
  }
  return true;
}

bool folder_list(const char *path, Arena *arena, FolderNames *names) {
  DIR *folder = opendir(path);
  if (!folder) return false;
  bool ok = true;
  for (const struct dirent *entry; ok && (entry = readdir(folder));) {
    if (entry->d_name[0] == '.') continue;
    const char *name = arena_text(arena, bytes_of(entry->d_name));
    ok = name && ARRAY_PUSH(arena, names, name);
  }
  closedir(folder);
  return ok;
}

void folder_remove_if_empty(const char *path) { rmdir(path); }

void folder_sync(const char *path) {
  const int descriptor = open(*path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

bool file_link(const char *from, const char *to, Error *error) {
  return link(from, to) == 0 || file_fail("link", from, error);
}

bool file_rename(const char *from, const char *to, Error *error) {
  return rename(from, to) == 0 || file_fail("move", from, error);
}

bool file_remove(const char *path, Error *error) {
  return unlink(path) == 0 || file_fail("remove", path, error);
}

bool file_open(File *file, const char *path, Error *error) {
  *file = (File){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
  if (file->descriptor < 0) return file_fail("open", path, error);
  struct stat status;
  if (fstat(file->descriptor, &status) == 0) {
    file->size = status.st_size;
    if (!S_ISDIR(status.st_mode)) return true;
    errno = EISDIR;
  }
  file_fail("open", path, error);
  file_close(file);
  return false;
}

void file_close(File *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

bool file_read_at(const File *file, int64_t offset, void *buffer, size_t size, Error *error) {
  for (size_t done = 0; done < size;) {
    if (done && !may_go_on(error)) return false;
    const ssize_t got = pread(file->descriptor, (char *)buffer + done, MIN(size - done, PIECE),
                              offset + (int64_t)done);
    if (got == 0) return FAIL(error, CODE_DATA_LOSS, "'%s' is truncated", file->path);
    if (got < 0 && errno != EINTR) return file_fail("read", file->path, error);
    if (got > 0) done += (size_t)got;
  }
  return true;
}

// A pipe has no size, and a file may grow, so this reads until the end wherever that is.
static bool read_to_end(const File *file, Arena *arena, Bytes *contents, Error *error) {
  char *data = NULL;
  size_t size = 0, capacity = 0;
  for (;;) {
    if (size > (size_t)file->size + INT_MAX) {
      return FAIL(error, CODE_RESOURCE_EXHAUSTED,
                  "'%s' gives more than the limit of 2 GiB for a stream: use a regular file",
                  file->path);
    }
    if (size == capacity) {
      capacity = data ? 2 * capacity + 65536 : (size_t)file->size + 1;
      char *larger = arena_alloc_raw(arena, capacity);
      if (!larger) return out_of_memory(error);
      if (data) memcpy(larger, data, size);
      data = larger;
    }
    const ssize_t got = read(file->descriptor, data + size, MIN(capacity - size, PIECE));
    if (got == 0) break;
    if (size && !may_go_on(error)) return false;
    if (got < 0 && errno != EINTR) return file_fail("read", file->path, error);
    if (got > 0) size += (size_t)got;
  }
  data[size] = '\0';
  *contents = (Bytes){data, size};
  return true;
}

bool file_read_all(const char *path, Arena *arena, Bytes *contents, Error *error) {
  File file;
  if (!file_open(&file, path, error)) return false;
  const bool ok = read_to_end(&file, arena, contents, error);
  file_close(&file);
  return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  (void)remove(path);
  return 0;
}

void path_remove_all(const char *path) {
  enum { OPEN_FOLDERS = 8 };
  nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
