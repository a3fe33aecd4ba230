// Writes and merges checkpoints.
#include "base/file_writer.h"
#include "base/interrupt.h"
#include "base/macros.h"
#include "formats/checkpoint.h"
#include "formats/checkpoint/index.h"
#include "formats/checkpoint/part.h"
#include "formats/checkpoint/publish.h"
#include "formats/checkpoint/string_tensor.h"
#include "formats/crc32c.h"
#include "formats/tensor_proto.h"

typedef struct {
  CheckpointIndex index;
  FileWriter shard;
  int64_t offset;
} Writer;

// NULL when out of memory.
static Pb__BundleEntryProto *create_entry(DType type, const Shape *shape, Arena *arena) {
  Pb__BundleEntryProto *entry = message_create(&pb__bundle_entry_proto__descriptor, arena);
  if (!entry) return NULL;
  entry->dtype = (Pb__DataType)type;
  entry->shape = shape_to_proto(shape, arena);
  return entry->shape ? entry : NULL;
}

// Each piece is still in the cache when it is written. `checksum` may be NULL.
static bool write_pieces(Writer *writer, Bytes bytes, uint32_t *checksum, Error *error) {
  enum { PIECE_SIZE = 2 << 20 };
  uint32_t crc = 0;
  for (size_t done = 0; done < bytes.size; done += PIECE_SIZE) {
    const Bytes piece = {bytes.data + done, MIN(bytes.size - done, PIECE_SIZE)};
    if (checksum) crc = crc32c_extend(crc, piece.data, piece.size);
    if (!may_go_on(error) || !file_writer_append(&writer->shard, piece, error)) return false;
  }
  if (checksum) *checksum = crc32c_mask(crc);
  return true;
}

static bool write_elements(Writer *writer, Bytes key, const Tensor *tensor, Error *error) {
  Pb__BundleEntryProto *entry = create_entry(tensor->type, &tensor->shape, &writer->index.arena);
  if (!entry) return out_of_memory(error);
  Text strings = {0};
  Bytes bytes = {tensor->data, tensor_size(tensor)};
  if (tensor->type == DT_STRING) {
    entry->crc32c = strings_encode(tensor, &strings);
    bytes = (Bytes){strings.data, strings.size};
  }
  entry->offset = writer->offset;
  entry->size = (int64_t)bytes.size;
  writer->offset += entry->size;
  const bool ok =
      (!strings.failed || out_of_memory(error)) && index_add(&writer->index, key, entry, error) &&
      write_pieces(writer, bytes, tensor->type == DT_STRING ? NULL : &entry->crc32c, error);
  text_free(&strings);
  return ok;
}

static bool write_part(Writer *writer, Bytes name, const Part *part, const Tensor *tensor,
                       Error *error) {
  Arena *arena = &writer->index.arena;
  Pb__BundleEntryProto *whole = create_entry(tensor->type, &part->whole, arena);
  Pb__TensorSliceProto *slice = part_to_proto(part, arena);
  Bytes key;
  if (!whole || !slice || !part_key(part, name, arena, &key)) return out_of_memory(error);
  whole->n_slices = 1;
  whole->slices = arena_copy(arena, (const void *)&slice, sizeof slice);
  if (!whole->slices) return out_of_memory(error);
  return index_add(&writer->index, name, whole, error) &&
         write_elements(writer, key, tensor, error);
}

static bool write_tensor(Writer *writer, const CheckpointKey *key, const Tensor *tensor,
                         Error *error) {
  if (!key->name.size) return FAIL(error, CODE_INVALID_ARGUMENT, "a tensor needs a name");
  if (dtype_in(tensor->type, DTYPES_OBJECT)) {
    return FAIL(error, CODE_UNIMPLEMENTED, "Beck cannot save a %s", dtype_name(tensor->type));
  }
  Part part = part_covering(&tensor->shape);
  if (key->part.size && !part_parse(&part, key->part, error)) return false;
  const Shape shape = part_shape(&part);
  if (!shape_equal(&shape, &tensor->shape)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "its slice has shape %s, but the tensor %s",
                shape_text(&shape).text, shape_text(&tensor->shape).text);
  }
  return shape_equal(&shape, &part.whole) ? write_elements(writer, key->name, tensor, error)
                                          : write_part(writer, key->name, &part, tensor, error);
}

static bool write_files(Writer *writer, const char *prefix, const CheckpointKey *keys,
                        const Tensor *const *tensors, int count, Error *error) {
  Publication publication;
  if (!publication_open(&publication, &writer->index, prefix, error) ||
      !file_writer_open(&writer->shard, publication.first_names[0], error)) {
    return false;
  }
  for (int i = 0; i < count; i++) {
    if (write_tensor(writer, &keys[i], tensors[i], error)) continue;
    error_add_context(error, "saving '%.*s'", (int)keys[i].name.size, keys[i].name.data);
    file_writer_discard(&writer->shard);
    return false;
  }
  return file_writer_commit(&writer->shard, error) &&
         publication_finish(&publication, publication.first_names, error);
}

bool checkpoint_write(const char *prefix, const CheckpointKey *keys, const Tensor *const *tensors,
                      int count, Error *error) {
  Writer writer = {.index.shard_count = 1};
  const char *folder = path_folder(&writer.index.arena, prefix);
  const bool makes_folder = folder && path_kind(folder) == PATH_MISSING;
  const bool ok =
      folder ? write_files(&writer, prefix, keys, tensors, count, error) : out_of_memory(error);
  if (!ok && makes_folder) folder_remove_if_empty(folder);
  arena_free(&writer.index.arena);
  return ok;
}

typedef struct {
  CheckpointIndex index;
  Array(const char *) old_shards, old_indexes;
} Merger;

static bool add_checkpoint(Merger *merger, const char *prefix, const char *merged_prefix,
                           Error *error) {
  Arena *arena = &merger->index.arena;
  const int first = merger->index.shard_count;
  if (!index_read(&merger->index, NULL, prefix, error)) return false;
  for (int count = merger->index.shard_count - first, shard = 0; shard < count; shard++) {
    const char *path = shard_path(arena, prefix, shard, count);
    if (!path || !ARRAY_PUSH(arena, &merger->old_shards, path)) return out_of_memory(error);
  }
  if (same_text(prefix, merged_prefix)) return true;
  const char *path = index_path(arena, prefix);
  return (path && ARRAY_PUSH(arena, &merger->old_indexes, path)) || out_of_memory(error);
}

static bool merge_files(Merger *merger, const char *merged_prefix, Error *error) {
  Publication publication;
  bool ok = publication_open(&publication, &merger->index, merged_prefix, error) &&
            publication_finish(&publication, merger->old_shards.items, error);
  for (int i = 0; ok && i < merger->old_indexes.count; i++) {
    ok = file_remove(merger->old_indexes.items[i], error);
  }
  return ok;
}

bool checkpoint_merge(const char *const *prefixes, int count, const char *merged_prefix,
                      Error *error) {
  Merger merger = {0};
  bool ok = true;
  for (int i = 0; ok && i < count; i++) {
    ok = add_checkpoint(&merger, prefixes[i], merged_prefix, error);
  }
  ok = ok && merge_files(&merger, merged_prefix, error);
  arena_free(&merger.index.arena);
  return ok;
}
