// A checkpoint's index: where each tensor lies in the shards. A zeroed one is empty.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "formats/file_set.h"
#include "proto/bundle.pb-c.h"

typedef struct {
  Bytes key;
  Pb__BundleEntryProto *entry;  // A tensor stored in parts has only a type, a shape and slices.
} IndexRow;

typedef struct {
  Arena arena;  // Holds it all: free this.
  int shard_count;
  Array(IndexRow) rows;
  Map entries;
} CheckpointIndex;

// Adds the rows of PREFIX.index, with its shards numbered after those that the index has.
bool index_read(CheckpointIndex *index, const FileSet *files, const char *prefix, Error *error);

// Borrows the key and the entry. A key may come twice only to list more parts of one tensor.
bool index_add(CheckpointIndex *index, Bytes key, Pb__BundleEntryProto *entry, Error *error);

// The file's bytes, in the index's arena.
bool index_serialize(CheckpointIndex *index, Bytes *contents, Error *error);

// Both give NULL when out of memory.
const char *index_path(Arena *arena, const char *prefix);
const char *shard_path(Arena *arena, const char *prefix, int shard, int shard_count);
