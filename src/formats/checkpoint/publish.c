// Replaces a checkpoint's files.
#include "formats/checkpoint/publish.h"

#include "base/file_writer.h"

// NULL when out of memory.
static const char **name_shards(const Publication *publication, int claimed_count) {
  Arena *arena = &publication->index->arena;
  const char **names = ARENA_NEW(arena, const char *, claimed_count);
  for (int i = 0; names && i < claimed_count; i++) {
    names[i] = shard_path(arena, publication->prefix, i, claimed_count);
    if (!names[i]) return NULL;
  }
  return names;
}

bool publication_open(Publication *publication, CheckpointIndex *index, const char *prefix,
                      Error *error) {
  const int count = index->shard_count;
  *publication =
      (Publication){index, prefix, path_folder(&index->arena, prefix), count, count, NULL};
  for (;; publication->first_count++) {
    publication->first_names = name_shards(publication, publication->first_count);
    if (!publication->first_names || !publication->folder) return out_of_memory(error);
    if (!count || path_kind(publication->first_names[0]) == PATH_MISSING) break;
  }
  return folder_create(publication->folder, error);
}

static bool write_index(const Publication *publication, int claimed_count, Error *error) {
  CheckpointIndex *index = publication->index;
  const char *path = index_path(&index->arena, publication->prefix);
  Bytes contents;
  if (!path) return out_of_memory(error);
  index->shard_count = claimed_count;
  folder_sync(publication->folder);
  if (!index_serialize(index, &contents, error) || !file_write_all(path, contents, error))
    return false;
  folder_sync(publication->folder);
  return true;
}

// Gives whether there were any.
static bool remove_shards(const Publication *publication, int claimed_count) {
  const char **names = name_shards(publication, claimed_count);
  Error ignored;
  bool has_removed = false;
  for (int i = 0; names && i < claimed_count; i++) has_removed |= file_remove(names[i], &ignored);
  return has_removed;
}

// The new checkpoint is whole already, and stays as it is if any of this fails.
static void take_proper_names(const Publication *publication) {
  for (int count = publication->count; count < publication->first_count; count++)
    remove_shards(publication, count);
  const char **names = name_shards(publication, publication->count);
  Error ignored;
  for (int i = 0; i < publication->count; i++) {
    if (!names || !file_link(publication->first_names[i], names[i], &ignored)) return;
  }
  if (write_index(publication, publication->count, &ignored))
    remove_shards(publication, publication->first_count);
}

bool publication_finish(const Publication *publication, const char *const *paths, Error *error) {
  const char *const *names = publication->first_names;
  const int count = publication->count, first_count = publication->first_count;
  int placed = 0;  // Empty shards make up the higher number.
  while (placed < first_count && (placed < count ? file_rename(paths[placed], names[placed], error)
                                                 : file_append(names[placed], bytes_of(""), error)))
    placed++;
  if (placed < first_count || !write_index(publication, first_count, error)) {
    Error ignored;
    for (int i = 0; i < placed; i++) {
      (void)(paths == names || i >= count ? file_remove(names[i], &ignored)
                                          : file_rename(names[i], paths[i], &ignored));
    }
    return false;
  }
  // An earlier save that was cut short left its shards under a higher number.
  for (int higher = first_count + 1; remove_shards(publication, higher);) higher++;
  if (first_count > count) take_proper_names(publication);
  return true;
}
