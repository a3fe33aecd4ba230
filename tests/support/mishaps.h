// Makes a chosen allocation or call to the file system go wrong. In a program whose name ends in
// "faults_test", the linker sends the library's calls here.
#pragma once

#include <beck/beck.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"

typedef enum {
  // At an allocation.
  MISHAP_NO_MEMORY,
  MISHAP_CANCEL,
  // At a call to the file system. A write that fails writes half first.
  MISHAP_FAIL_ONCE,
  MISHAP_FAIL_ON,  // So do all later ones.
  MISHAP_SHORT,    // A read or write is interrupted, and the next does half its work.
  MISHAP_KILL,     // Before a call that changes something.
  MISHAP_KIND_COUNT
} MishapKind;

static struct {
  MishapKind kind;
  long turn, turns_seen;
  bool is_armed, has_struck;
  beck_scope scope;  // To cancel.
  long bytes_in_use, counts[MISHAP_KIND_COUNT];
} mishap;

static void mishap_begin(MishapKind kind, long turn) {
  mishap.kind = kind;
  mishap.turn = turn;
  mishap.turns_seen = 0;
  mishap.is_armed = true;
  mishap.has_struck = false;
}

// Gives whether it came to pass.
static bool mishap_end(void) {
  mishap.is_armed = false;
  mishap.counts[mishap.kind] += mishap.has_struck;
  return mishap.has_struck;
}

static bool strikes(MishapKind kind) {
  if (!mishap.is_armed || mishap.kind != kind || mishap.turns_seen++ != mishap.turn) return false;
  return mishap.has_struck = true;
}

static bool has_struck(MishapKind kind) {
  return mishap.is_armed && mishap.kind == kind && mishap.has_struck;
}

static void *mishap_allocate(void *context, size_t size) {
  if (strikes(MISHAP_CANCEL)) beck_scope_cancel(mishap.scope);
  if (strikes(MISHAP_NO_MEMORY)) return NULL;
  mishap.bytes_in_use += (long)size;
  return malloc(size);
}

static void mishap_free(void *context, void *block, size_t size) {
  mishap.bytes_in_use -= (long)size;
  free(block);
}

__attribute__((constructor)) static void take_over_allocation(void) {
  if (!beck_set_allocator(&(beck_allocator){mishap_allocate, mishap_free, NULL})) abort();
}

__attribute__((destructor)) static void print_mishap_counts(void) {
  static const char *const names[] = {"failed allocations", "cancels",         "failed calls",
                                      "lasting failures",   "short transfers", "kills"};
  for (int i = 0; i < MISHAP_KIND_COUNT; i++) printf("%ld %s\n", mishap.counts[i], names[i]);
}

static bool fails(bool changes) {
  if (changes && strikes(MISHAP_KILL)) raise(SIGKILL);
  if (!strikes(MISHAP_FAIL_ONCE) && !strikes(MISHAP_FAIL_ON) && !has_struck(MISHAP_FAIL_ON))
    return false;
  errno = EIO;
  return true;
}

// How much of a read or write is to be done, or -1.
static ssize_t allowance(size_t size, bool changes) {
  const bool is_next = mishap.is_armed && mishap.turns_seen == mishap.turn;
  const bool is_torn = changes && is_next && size > 1 &&
                       (mishap.kind == MISHAP_FAIL_ONCE || mishap.kind == MISHAP_FAIL_ON);
  static bool was_torn;
  was_torn = is_torn && !was_torn;
  if (was_torn) return (ssize_t)size / 2;
  if (fails(changes)) return -1;
  if (!strikes(MISHAP_SHORT)) return (ssize_t)(has_struck(MISHAP_SHORT) ? size - size / 2 : size);
  errno = EINTR;
  return -1;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names.
#define WRAP(function, parameters, arguments, changes) \
  int __real_##function parameters;                    \
  int __wrap_##function parameters { return fails(changes) ? -1 : __real_##function arguments; }

WRAP(fstat, (int file, struct stat *status), (file, status), false)
WRAP(flock, (int file, int action), (file, action), false)
WRAP(mkdir, (const char *path, mode_t mode), (path, mode), true)
WRAP(rmdir, (const char *path), (path), true)
WRAP(remove, (const char *path), (path), true)
WRAP(unlink, (const char *path), (path), true)
WRAP(link, (const char *from, const char *to), (from, to), true)
WRAP(rename, (const char *from, const char *to), (from, to), true)
WRAP(linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags),
     true)
WRAP(renameat2, (int a, const char *from, int b, const char *to, unsigned flags),
     (a, from, b, to, flags), true)

// Only a power cut needs the real one, which is slow.
int __wrap_fsync(int file) { return fails(false) ? -1 : 0; }

int __real_open(const char *path, int flags, ...);
int __wrap_open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode =
      flags & O_WRONLY && flags & (O_CREAT | O_DIRECTORY) ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  return fails(flags & O_CREAT) ? -1 : __real_open(path, flags, mode);
}

ssize_t __real_read(int file, void *data, size_t size);
ssize_t __wrap_read(int file, void *data, size_t size) {
  const ssize_t allowed = allowance(size, false);
  return allowed < 0 ? -1 : __real_read(file, data, (size_t)allowed);
}

ssize_t __real_pread(int file, void *data, size_t size, off_t offset);
ssize_t __wrap_pread(int file, void *data, size_t size, off_t offset) {
  const ssize_t allowed = allowance(size, false);
  return allowed < 0 ? -1 : __real_pread(file, data, (size_t)allowed, offset);
}

ssize_t __real_write(int file, const void *data, size_t size);
ssize_t __wrap_write(int file, const void *data, size_t size) {
  const ssize_t allowed = allowance(size, true);
  return allowed < 0 ? -1 : __real_write(file, data, (size_t)allowed);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
