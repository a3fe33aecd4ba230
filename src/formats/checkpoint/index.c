// A checkpoint's index is a table: a header under the empty key, then an entry for each tensor.
#include "formats/checkpoint/index.h"

#include "base/memory.h"
#include "base/pace.h"
#include "base/path_resolve.h"
#include "formats/table.h"
#include "formats/tensor_proto.h"

enum { FORMAT_VERSION = 1, MAX_SHARDS = 99999 };

const char *index_path(Arena *arena, const char *prefix) {
  return arena_format(arena, "%s.index", prefix);
}

const char *shard_path(Arena *arena, const char *prefix, int shard, int shard_count) {
  return arena_format(arena, "%s.data-%05d-of-%05d", prefix, shard, shard_count);
}

static bool add_slices(Pb__BundleEntryProto *entry, const Pb__BundleEntryProto *more, Bytes key,
                       Arena *arena, Error *error) {
  Shape shape, other_shape;
  if (!shape_from_proto(&shape, entry->shape, error) ||
      !shape_from_proto(&other_shape, more->shape, error)) {
    return false;
  }
  if (!entry->n_slices || !more->n_slices || entry->dtype != more->dtype ||
      !shape_equal(&shape, &other_shape)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "two tensors are named '%.*s'", (int)key.size,
                key.data);
  }
  Pb__TensorSliceProto **slices =
      ARENA_NEW(arena, Pb__TensorSliceProto *, entry->n_slices + more->n_slices);
  if (!slices) return out_of_memory(error);
  for (size_t i = 0; i < entry->n_slices; i++) slices[i] = entry->slices[i];
  for (size_t i = 0; i < more->n_slices; i++) slices[entry->n_slices++] = more->slices[i];
  entry->slices = slices;
  return true;
}

bool index_add(CheckpointIndex *index, Bytes key, Pb__BundleEntryProto *entry, Error *error) {
  Pb__BundleEntryProto *present = map_get(&index->entries, key);
  if (present) return add_slices(present, entry, key, &index->arena, error);
  return (ARRAY_PUSH(&index->arena, &index->rows, (IndexRow){key, entry}) &&
          map_put(&index->entries, &index->arena, key, entry)) ||
         out_of_memory(error);
}

static bool check_header(const Pb__BundleHeaderProto *header, int shards_so_far, Error *error) {
  if (header->endianness != PB__BUNDLE_HEADER_PROTO__ENDIANNESS__LITTLE) {
    return FAIL(error, CODE_UNIMPLEMENTED, "it was written on a big-endian machine");
  }
  if (header->version && header->version->min_consumer > FORMAT_VERSION) {
    return FAIL(error, CODE_UNIMPLEMENTED, "it needs a reader of version %d, and Beck's is %d",
                header->version->min_consumer, FORMAT_VERSION);
  }
  return (header->num_shards >= 0 && header->num_shards <= MAX_SHARDS - shards_so_far) ||
         FAIL(error, CODE_DATA_LOSS, "it claims to have %d shards", header->num_shards);
}

static bool parse_index(CheckpointIndex *index, Bytes contents, Error *error) {
  Arena *arena = &index->arena;
  TableRows rows = {0};
  if (!table_parse(contents, arena, &rows, error)) return false;
  if (!rows.count || rows.items[0].key.size) return FAIL(error, CODE_DATA_LOSS, "it has no header");
  const Pb__BundleHeaderProto *header =
      message_unpack(&pb__bundle_header_proto__descriptor, rows.items[0].value, arena, error);
  if (!header || !check_header(header, index->shard_count, error)) return false;
  Pace pace = {0};
  for (int i = 1; i < rows.count; i++) {
    if (!may_go_on_after(&pace, 1000, error)) return false;
    Pb__BundleEntryProto *entry =
        message_unpack(&pb__bundle_entry_proto__descriptor, rows.items[i].value, arena, error);
    if (!entry) return false;
    if (!entry->n_slices) {
      if (entry->shard_id < 0 || entry->shard_id >= header->num_shards) {
        return FAIL(error, CODE_DATA_LOSS, "it puts '%s' in shard %d of %d", rows.items[i].key.data,
                    entry->shard_id, header->num_shards);
      }
      entry->shard_id += index->shard_count;
    }
    if (!index_add(index, rows.items[i].key, entry, error)) return false;
  }
  index->shard_count += header->num_shards;
  return true;
}

bool index_read(CheckpointIndex *index, const FileSet *files, const char *prefix, Error *error) {
  const char *path = index_path(&index->arena, prefix);
  if (!path) return out_of_memory(error);
  Bytes contents;
  if (!files && !path_check_regular(path, error)) return false;
  if (!file_set_read_all(files, path, &index->arena, &contents, error)) {
    if (error->code == CODE_NOT_FOUND && file_set_has(files, prefix)) {
      error_append(error,
                   " (name a checkpoint without its .index or .data ending; the single "
                   "files from before TensorFlow 0.12 cannot be read)");
    }
    return false;
  }
  if (parse_index(index, contents, error)) return true;
  error_add_context(error, "the checkpoint index '%s'", path);
  return false;
}

static bool add_row(TableRows *rows, Bytes key, const ProtobufCMessage *message, Arena *arena) {
  uint8_t *value = arena_alloc_raw(arena, protobuf_c_message_get_packed_size(message) + 1);
  if (!value) return false;
  const size_t size = protobuf_c_message_pack(message, value);
  return ARRAY_PUSH(arena, rows, (TableRow){key, {(const char *)value, size}});
}

bool index_serialize(CheckpointIndex *index, Bytes *contents, Error *error) {
  Pb__VersionDef version = PB__VERSION_DEF__INIT;
  version.producer = FORMAT_VERSION;
  Pb__BundleHeaderProto header = PB__BUNDLE_HEADER_PROTO__INIT;
  header.num_shards = index->shard_count;
  header.version = &version;
  TableRows rows = {0};
  bool ok = add_row(&rows, bytes_of(""), &header.base, &index->arena);
  for (int i = 0; ok && i < index->rows.count; i++) {
    ok = add_row(&rows, index->rows.items[i].key, &index->rows.items[i].entry->base, &index->arena);
  }
  Text text = {0};
  ok = ok && table_serialize(&rows, &text, error);
  *contents = (Bytes){text.data, text.size};
  return (arena_defer(&index->arena, mem_free, text.data) && ok) || out_of_memory(error);
}
