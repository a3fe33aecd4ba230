// Named files in memory, for a model that exists only as bytes. A NULL FileSet stands for the disk.
#pragma once

#include "base/file.h"

typedef struct {
  const char *path;  // Within the model's folder: "variables/variables.index".
  Bytes contents;
} NamedFile;

// Borrows all that it points to.
typedef struct FileSet {
  const NamedFile *files;
  int count;
} FileSet;

bool file_set_has(const FileSet *files, const char *path);

// The contents are in the arena, or are the set's own.
bool file_set_read_all(const FileSet *files, const char *path, Arena *arena, Bytes *contents,
                       Error *error);

// An open file of a set, for any number of threads.
typedef struct {
  File file;           // Its path and size are always set.
  const char *memory;  // NULL for a file on disk.
} SetFile;

bool set_file_open(SetFile *file, const FileSet *files, const char *path, Error *error);
void set_file_close(SetFile *file);

// Fails with CODE_DATA_LOSS if the file ends first.
bool set_file_read_at(const SetFile *file, int64_t offset, void *buffer, size_t size, Error *error);
