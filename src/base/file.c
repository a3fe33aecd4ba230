// Files and folders, through POSIX.
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/macros.h"
#include "base/process.h"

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

// Reports errno, and gives false.
static bool cannot(const char *action, const char *path, Error *error) {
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
    cannot("find", path, error);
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
    return cannot("create", path, error);
  }
  for (size_t end = 1; end <= size; end++) {
    if (end < size && path[end] != '/') continue;
    memcpy(partial, path, end);
    partial[end] = '\0';
    if (mkdir(partial, 0777) == 0) continue;
    const int number = errno;
    if (path_kind(partial) == PATH_FOLDER) continue;
    errno = number;
    return cannot("create the folder", partial, error);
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
  return link(from, to) == 0 || cannot("link", from, error);
}

bool file_rename(const char *from, const char *to, Error *error) {
  return rename(from, to) == 0 || cannot("move", from, error);
}

bool file_remove(const char *path, Error *error) {
  return unlink(path) == 0 || cannot("remove", path, error);
}

bool file_open(File *file, const char *path, Error *error) {
  *file = (File){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
  if (file->descriptor < 0) return cannot("open", path, error);
  struct stat status;
  if (fstat(file->descriptor, &status) == 0) {
    file->size = status.st_size;
    if (!S_ISDIR(status.st_mode)) return true;
    errno = EISDIR;
  }
  cannot("open", path, error);
  file_close(file);
  return false;
}

void file_close(File *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

bool file_read_at(const File *file, int64_t offset, void *buffer, size_t size, Error *error) {
  for (size_t done = 0; done < size;) {
    const ssize_t got =
        pread(file->descriptor, (char *)buffer + done, size - done, offset + (int64_t)done);
    if (got == 0) return FAIL(error, CODE_DATA_LOSS, "'%s' is truncated", file->path);
    if (got < 0 && errno != EINTR) return cannot("read", file->path, error);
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
    const ssize_t got = read(file->descriptor, data + size, capacity - size);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return cannot("read", file->path, error);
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

// The temporaries that stand for one name start alike.
static const char *temporary_prefix(Arena *arena, const char *name) {
  Hash hash = {0};
  hash_add_bytes(&hash, name, strlen(name));
  return arena_format(arena, ".beck-%016llx-", (unsigned long long)hash.low);
}

// Names a temporary beside what the path leads to, so that a symbolic link stays one.
static bool name_temporary(const char *path, Arena *arena, const char **target,
                           const char **temporary) {
  static atomic_uint serial;
  char resolved[PATH_MAX];
  if (realpath(path, resolved)) path = resolved;
  const char *folder = path_folder(arena, path), *prefix = temporary_prefix(arena, path_name(path));
  const char *name = prefix ? arena_format(arena, "%s%d-%llx-%u", prefix, (int)getpid(),
                                           (unsigned long long)clock_wall(), serial++)
                            : NULL;
  *target = arena_text(arena, bytes_of(path));
  *temporary = folder && name ? path_join(arena, folder, name) : NULL;
  return *target && *temporary;
}

// A file with no name vanishes with its process. Naming it later takes /proc, and not every file
// system has such files.
static int open_temporary(FileWriter *writer, mode_t mode) {
  char folder[PATH_MAX];
  const int length = (int)(path_name(writer->temporary) - writer->temporary);
  if (snprintf(folder, sizeof folder, "%.*s.", length, writer->temporary) < PATH_MAX &&
      access("/proc/self/fd", X_OK) == 0) {
    const int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    writer->is_nameless = descriptor >= 0;
    if (writer->is_nameless) return descriptor;
  }
  return open(writer->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

bool file_writer_open(FileWriter *writer, const char *path, Error *error) {
  *writer = (FileWriter){.path = path, .descriptor = -1};
  struct stat status;
  const bool exists = stat(path, &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    writer->descriptor = open(path, O_WRONLY | O_CLOEXEC);
  } else if (!name_temporary(path, &writer->arena, &writer->target, &writer->temporary)) {
    errno = ENOMEM;
  } else {
    writer->descriptor = open_temporary(writer, exists ? status.st_mode & 0777 : 0666);
  }
  if (writer->descriptor >= 0) return true;
  cannot("write", path, error);
  arena_free(&writer->arena);
  return false;
}

// The disk starts on each large piece while the next is copied, which shortens the commit's wait.
bool file_writer_append(FileWriter *writer, Bytes bytes, Error *error) {
  enum { PIECE = 2 << 20 };
  for (size_t done = 0; done < bytes.size;) {
    const ssize_t put = write(writer->descriptor, bytes.data + done, MIN(bytes.size - done, PIECE));
    if (put < 0 && errno != EINTR) return cannot("write", writer->path, error);
    if (put > 0) done += (size_t)put;
    if (put == PIECE) sync_file_range(writer->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  return true;
}

static bool take_final_name(void *context) {
  const FileWriter *writer = context;
  char nameless[64];
  snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", writer->descriptor);
  return (!writer->is_nameless ||
          linkat(AT_FDCWD, nameless, AT_FDCWD, writer->temporary, AT_SYMLINK_FOLLOW) == 0) &&
         rename(writer->temporary, writer->target) == 0;
}

bool file_writer_commit(FileWriter *writer, Error *error) {
  // Without the sync, a power cut could leave the name on a file whose data never reached the disk.
  if (writer->temporary &&
      (fsync(writer->descriptor) != 0 || !with_signals_held(take_final_name, writer))) {
    cannot("write", writer->path, error);
    file_writer_discard(writer);
    return false;
  }
  close(writer->descriptor);
  arena_free(&writer->arena);
  return true;
}

void file_writer_discard(FileWriter *writer) {
  close(writer->descriptor);
  if (writer->temporary) unlink(writer->temporary);
  arena_free(&writer->arena);
}

bool file_write_all(const char *path, Bytes contents, Error *error) {
  FileWriter writer;
  if (!file_writer_open(&writer, path, error)) return false;
  if (file_writer_append(&writer, contents, error)) return file_writer_commit(&writer, error);
  file_writer_discard(&writer);
  return false;
}

bool file_append(const char *path, Bytes bytes, Error *error) {
  FileWriter writer = {.path = path,
                       .descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
  if (writer.descriptor < 0) return cannot("write", path, error);
  const off_t size = lseek(writer.descriptor, 0, SEEK_END);
  const bool ok = file_writer_append(&writer, bytes, error);
  if (!ok && ftruncate(writer.descriptor, size) != 0)
    error_append(error, ", and a part was written");
  close(writer.descriptor);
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

// The lock tells a folder that is being filled from one whose process has died.
static int lock_folder(const char *path) {
  const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) == 0) return descriptor;
  const int number = errno;
  close(descriptor);
  errno = number;
  return -1;
}

bool folder_writer_open(FolderWriter *writer, const char *path, Error *error) {
  *writer = (FolderWriter){.path = path, .lock = -1};
  struct stat status;
  if (!name_temporary(path, &writer->arena, &writer->target, &writer->temporary)) {
    errno = ENOMEM;
  } else if (stat(path, &status) == 0 && mkdir(writer->temporary, status.st_mode & 07777) == 0) {
    writer->lock = lock_folder(writer->temporary);
    if (writer->lock >= 0) return true;
    const int number = errno;
    rmdir(writer->temporary);
    errno = number;
  }
  cannot("make a folder beside", path, error);
  arena_free(&writer->arena);
  return false;
}

static void folder_writer_close(FolderWriter *writer) {
  close(writer->lock);
  arena_free(&writer->arena);
}

void folder_writer_discard(FolderWriter *writer) {
  path_remove_all(writer->temporary);
  folder_writer_close(writer);
}

// Removes what is replaced from a temporary folder, and moves the rest to the target.
static void empty_temporary(const char *temporary, const char *target, const char *const *replaced,
                            int count) {
  DIR *folder = opendir(temporary);
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    bool is_replaced = false;
    for (int i = 0; i < count; i++) is_replaced |= same_text(entry->d_name, replaced[i]);
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", is_replaced ? temporary : target, entry->d_name) >=
        PATH_MAX)
      continue;
    if (is_replaced) {
      path_remove_all(path);
    } else {
      renameat2(dirfd(folder), entry->d_name, AT_FDCWD, path, RENAME_NOREPLACE);
    }
  }
  closedir(folder);
  rmdir(temporary);
}

void folder_writer_recover(const char *path, const char *const *replaced, int count) {
  char target[PATH_MAX];
  if (!realpath(path, target)) return;
  Arena arena = {0};
  const char *parent = path_folder(&arena, target);
  const char *prefix = temporary_prefix(&arena, path_name(target));
  DIR *siblings = parent && prefix ? opendir(parent) : NULL;
  for (const struct dirent *entry; siblings && (entry = readdir(siblings));) {
    if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0) continue;
    const char *temporary = path_join(&arena, parent, entry->d_name);
    const int lock = temporary ? lock_folder(temporary) : -1;
    if (lock < 0) continue;
    // In a shared folder, anyone could have put it there.
    struct stat status;
    if (fstat(lock, &status) == 0 && status.st_uid == geteuid()) {
      empty_temporary(temporary, target, replaced, count);
    }
    close(lock);
  }
  if (siblings) closedir(siblings);
  arena_free(&arena);
}

bool folder_writer_commit(FolderWriter *writer, const char *const *replaced, int count,
                          Error *error) {
  const char *parent = path_folder(&writer->arena, writer->target);
  folder_sync(writer->temporary);
  if (!parent) errno = ENOMEM;
  if (!parent ||
      renameat2(AT_FDCWD, writer->temporary, AT_FDCWD, writer->target, RENAME_EXCHANGE) != 0) {
    cannot("replace, in one step, the folder", writer->path, error);
    folder_writer_discard(writer);
    return false;
  }
  folder_sync(parent);
  // The temporary name is now the earlier folder's.
  empty_temporary(writer->temporary, writer->target, replaced, count);
  folder_writer_close(writer);
  return true;
}
