// Files and folders. Paths are UTF-8. Every error message names the path.
#pragma once

#include <stdint.h>

#include "base/array.h"

// Reports errno as "cannot <action> '<path>': <reason>", and gives false.
bool file_fail(const char *action, const char *path, Error *error);

typedef enum { PATH_MISSING, PATH_FILE, PATH_FOLDER } PathKind;

PathKind path_kind(const char *path);

// Whether both paths lead to one regular file.
bool is_same_file(const char *first, const char *second);

// "folder/name", or just one of them if the other is empty. NULL when out of memory.
char *path_join(Arena *arena, const char *folder, const char *name);

// All before the last separator, or "" if there is none. NULL when out of memory.
char *path_folder(Arena *arena, const char *path);

// All after the last separator.
const char *path_name(const char *path);

// A path that names the same file from any working folder.
char *path_absolute(Arena *arena, const char *path, Error *error);

// Makes the folder and those above it, unless they exist.
bool folder_create(const char *path, Error *error);

typedef Array(const char *) FolderNames;

// Appends the names in a folder that do not start with a dot, in no order. False on any failure.
bool folder_list(const char *path, Arena *arena, FolderNames *names);

// Does nothing unless the folder exists and is empty.
void folder_remove_if_empty(const char *path);

// Has the folder's list of files reach the disk, where the file system can.
void folder_sync(const char *path);

// Replaces `to` if it exists.
bool file_rename(const char *from, const char *to, Error *error);
bool file_remove(const char *path, Error *error);

// Gives the file a second name, which must be free.
bool file_link(const char *from, const char *to, Error *error);

// The whole file, or all that a pipe gives, aligned to 8 bytes and with a NUL after it.
bool file_read_all(const char *path, Arena *arena, Bytes *contents, Error *error);

// A file open for reading, from any number of threads.
typedef struct {
  const char *path;  // Borrowed.
  int64_t size;
  int descriptor;
} File;

bool file_open(File *file, const char *path, Error *error);
void file_close(File *file);

// Fails with CODE_DATA_LOSS if the file ends first.
bool file_read_at(const File *file, int64_t offset, void *buffer, size_t size, Error *error);

// Removes a file, or a folder with all that is in it, as far as it can. Follows no links.
void path_remove_all(const char *path);
