// Puts a checkpoint in the place of an earlier one, so that one of the two is always whole.
//
// A checkpoint is several files, but only one rename can be the moment of change: the index's. The
// shards' names include their number, which the index gives. So the new shards first go under names
// of a higher number, which the earlier index cannot mean. Then they are linked to their proper
// names, and the index changes once more.
#pragma once

#include "formats/checkpoint/index.h"

// All of it is in the index's arena.
typedef struct {
  CheckpointIndex *index;
  const char *prefix, *folder;
  int count, first_count;
  const char **first_names;  // Free names for the `count` shards.
} Publication;

// The index has its number of shards. Makes the folder if need be.
bool publication_open(Publication *publication, CheckpointIndex *index, const char *prefix,
                      Error *error);

// Moves the shards from `paths`, which may be their first names, and writes the index. After a
// failure, those that had their first names are gone and the others are where they were.
bool publication_finish(const Publication *publication, const char *const *paths, Error *error);
