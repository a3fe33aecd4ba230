// Files and folders that are filled under a temporary name, through POSIX and Linux.
#include "base/file_writer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/macros.h"
#include "base/process.h"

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
    // The umask may have taken bits that the earlier file had.
    if (exists && writer->descriptor >= 0) (void)fchmod(writer->descriptor, status.st_mode & 0777);
  }
  if (writer->descriptor >= 0) return true;
  file_fail("write", path, error);
  arena_free(&writer->arena);
  return false;
}

// The disk starts on each large piece while the next is copied, which shortens the commit's wait.
bool file_writer_append(FileWriter *writer, Bytes bytes, Error *error) {
  enum { PIECE = 2 << 20 };
  for (size_t done = 0; done < bytes.size;) {
    if (done >= PIECE && !may_go_on(error)) return false;
    const ssize_t put = write(writer->descriptor, bytes.data + done, MIN(bytes.size - done, PIECE));
    if (put < 0 && errno != EINTR) return file_fail("write", writer->path, error);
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
    file_fail("write", writer->path, error);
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
  if (writer.descriptor < 0) return file_fail("write", path, error);
  const off_t size = lseek(writer.descriptor, 0, SEEK_END);
  const bool ok = file_writer_append(&writer, bytes, error);
  if (!ok && ftruncate(writer.descriptor, size) != 0)
    error_append(error, ", and a part was written");
  close(writer.descriptor);
  return ok;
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
    if (writer->lock >= 0) {
      (void)fchmod(writer->lock, status.st_mode & 07777);  // In spite of the umask.
      return true;
    }
    const int number = errno;
    rmdir(writer->temporary);
    errno = number;
  }
  file_fail("make a folder beside", path, error);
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
    file_fail("replace, in one step, the folder", writer->path, error);
    folder_writer_discard(writer);
    return false;
  }
  folder_sync(parent);
  // The temporary name is now the earlier folder's.
  empty_temporary(writer->temporary, writer->target, replaced, count);
  folder_writer_close(writer);
  return true;
}
