// Writes files and folders so that a failure or a crash never leaves half of one.
#pragma once

#include "base/file.h"

// Writes a file that gets its name last, so that `path` holds either its old contents or all of the
// new ones. A device or a pipe is written directly.
typedef struct {
  const char *path;  // Borrowed.
  const char *target, *temporary;
  Arena arena;
  int descriptor;
  bool is_nameless;
} FileWriter;

// After success, file_writer_commit or file_writer_discard must follow.
bool file_writer_open(FileWriter *writer, const char *path, Error *error);
bool file_writer_append(FileWriter *writer, Bytes bytes, Error *error);
bool file_writer_commit(FileWriter *writer, Error *error);
void file_writer_discard(FileWriter *writer);

// The same in one call.
bool file_write_all(const char *path, Bytes contents, Error *error);

// Adds all the bytes or none to the end of the file, which is made if need be.
bool file_append(const char *path, Bytes bytes, Error *error);

// Fills a folder under a temporary name, which then takes the place of one that exists in one step.
typedef struct {
  const char *path;  // Borrowed.
  const char *target, *temporary;
  Arena arena;
  int lock;
} FolderWriter;

// After success, folder_writer_commit or folder_writer_discard must follow.
bool folder_writer_open(FolderWriter *writer, const char *path, Error *error);
void folder_writer_discard(FolderWriter *writer);

// Of what the earlier folder held, the `replaced` names are removed and the rest moves over.
bool folder_writer_commit(FolderWriter *writer, const char *const *replaced, int count,
                          Error *error);

// Tidies up, in the same way, after writers of this folder whose process died.
void folder_writer_recover(const char *path, const char *const *replaced, int count);
