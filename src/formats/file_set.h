// A model's files: named ones in memory, or those on disk within a fence. A NULL FileSet stands for
// the whole disk.
#pragma once

#include "base/file.h"
#include "formats/fence.h"

typedef struct {
  const char *path;  // Within the model's folder: "variables/variables.index".
  Bytes contents;
} NamedFile;

// Borrows all that it points to.
typedef struct FileSet {
  const NamedFile *files;
  int count;
  const Fence *fence;  // NULL for files in memory.
} FileSet;

static inline bool is_in_memory(const FileSet *files) { return files && !files->fence; }

// A file beyond the fence counts, so that reading it says what is wrong.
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
