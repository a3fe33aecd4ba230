// Reads tensors from a checkpoint, straight into their storage and on several threads.
#include "base/interrupt.h"
#include "base/macros.h"
#include "base/parallel.h"
#include "formats/checkpoint.h"
#include "formats/checkpoint/index.h"
#include "formats/checkpoint/part.h"
#include "formats/checkpoint/string_tensor.h"
#include "formats/crc32c.h"
#include "formats/tensor_proto.h"

enum {
  PIECE_SIZE = 256 << 10,  // A piece is still in the cache when it is checked and compared.
  BYTES_PER_THREAD = 1 << 20,
};

// Where a tensor's bytes lie.
typedef struct Source {
  Bytes name;
  const SetFile *shard;
  const Pb__BundleEntryProto *entry;
  Tensor *tensor;
  // Keras stores each weight twice. Later tensors with the size and checksum of this one are only
  // compared with it, and then share its storage.
  struct Source *next_twin;
  atomic_bool differs;
  uint32_t checksum;
} Source;

typedef struct {
  Source *source;
  size_t begin, size;
  uint32_t checksum;
} Piece;

typedef struct {
  CheckpointIndex index;
  const FileSet *files;
  const char *prefix;
  SetFile **shards;  // Opened on first need.
  Map by_contents;
  Array(Source *) sources;
  Array(Piece) pieces;
  int64_t total_size;
  atomic_bool failed;
  Error *error;
} Reader;

static void close_shard(void *shard) { set_file_close(shard); }

static const SetFile *open_shard(Reader *reader, int number) {
  if (reader->shards[number]) return reader->shards[number];
  Arena *arena = &reader->index.arena;
  const char *path = shard_path(arena, reader->prefix, number, reader->index.shard_count);
  SetFile *shard = ARENA_NEW(arena, SetFile, 1);
  if (path && shard && !set_file_open(shard, reader->files, path, reader->error)) return NULL;
  if (!path || !shard || !arena_defer(arena, close_shard, shard)) {
    out_of_memory(reader->error);
    return NULL;
  }
  return reader->shards[number] = shard;
}

// Checks that the entry describes a tensor of this type and shape, and that its bytes exist.
static bool locate(Reader *reader, Source *source) {
  const Pb__BundleEntryProto *entry = source->entry;
  const Tensor *tensor = source->tensor;
  if (entry->n_slices || (tensor->type == DT_STRING ? entry->size < tensor_count(tensor)
                                                    : (size_t)entry->size != tensor_size(tensor))) {
    return FAIL(reader->error, CODE_DATA_LOSS, "%lld bytes are stored for %s %s",
                (long long)entry->size, dtype_name(tensor->type), shape_text(&tensor->shape).text);
  }
  source->shard = open_shard(reader, entry->shard_id);
  if (!source->shard) return false;
  const File *file = &source->shard->file;
  if (entry->offset < 0 || entry->offset > file->size - entry->size) {
    return FAIL(reader->error, CODE_DATA_LOSS,
                "'%s' is truncated: it has %lld bytes, and the tensor's %lld start at %lld",
                file->path, (long long)file->size, (long long)entry->size,
                (long long)entry->offset);
  }
  return true;
}

static bool verify(const Source *source, uint32_t masked_checksum, Error *error) {
  return crc32c_agree(source->entry->crc32c, masked_checksum) ||
         FAIL(error, CODE_DATA_LOSS, "'%s' is corrupt: the tensor does not match its checksum",
              source->shard->file.path);
}

static bool read_strings(const Source *source, Error *error) {
  Arena arena = {0};
  const size_t size = (size_t)source->entry->size;
  char *stored = arena_alloc_raw(&arena, size + 1);
  uint32_t checksum;
  const bool ok = (stored || out_of_memory(error)) &&
                  set_file_read_at(source->shard, source->entry->offset, stored, size, error) &&
                  strings_decode((Bytes){stored, size}, source->tensor, &checksum, error) &&
                  verify(source, checksum, error);
  arena_free(&arena);
  return ok;
}

static bool read_piece(Piece *piece, Error *error) {
  const Source *source = piece->source;
  char *data = (char *)source->tensor->data + piece->begin;
  const int64_t offset = source->entry->offset + (int64_t)piece->begin;
  if (!may_go_on(error) || !set_file_read_at(source->shard, offset, data, piece->size, error))
    return false;
  piece->checksum = crc32c_extend(0, data, piece->size);
  for (Source *twin = source->next_twin; twin; twin = twin->next_twin) {
    if (!may_go_on(error)) return false;
    char buffer[32 << 10];
    for (size_t done = 0; done < piece->size; done += sizeof buffer) {
      const size_t size = MIN(sizeof buffer, piece->size - done);
      const int64_t twin_offset = twin->entry->offset + (int64_t)(piece->begin + done);
      if (!set_file_read_at(twin->shard, twin_offset, buffer, size, error)) return false;
      if (memcmp(buffer, data + done, size) != 0) twin->differs = true;
    }
  }
  return true;
}

static bool read_at_once(Source source, Error *error) {
  if (!tensor_allocate(source.tensor, NULL, error)) return false;
  if (source.tensor->type == DT_STRING) return read_strings(&source, error);
  source.next_twin = NULL;
  uint32_t checksum = 0;
  for (size_t begin = 0, size = (size_t)source.entry->size; begin < size; begin += PIECE_SIZE) {
    Piece piece = {&source, begin, MIN(PIECE_SIZE, size - begin), 0};
    if (!read_piece(&piece, error)) return false;
    checksum = crc32c_join(checksum, piece.checksum, piece.size);
  }
  return verify(&source, crc32c_mask(checksum), error);
}

static bool schedule(Reader *reader, Source *source) {
  Arena *arena = &reader->index.arena;
  const size_t size = (size_t)source->entry->size;
  const uint64_t summary[] = {size, source->entry->crc32c};
  const Bytes key = {arena_copy(arena, summary, sizeof summary), sizeof summary};
  if (!key.data) return out_of_memory(reader->error);
  reader->total_size += source->entry->size;
  Source *first = map_get(&reader->by_contents, key);
  if (first) {
    source->next_twin = first->next_twin;
    first->next_twin = source;
    return true;
  }
  bool ok = map_put(&reader->by_contents, arena, key, source) &&
            ARRAY_PUSH(arena, &reader->sources, source);
  for (size_t begin = 0; ok && begin < size; begin += PIECE_SIZE) {
    const Piece piece = {source, begin, MIN(PIECE_SIZE, size - begin), 0};
    ok = ARRAY_PUSH(arena, &reader->pieces, piece);
  }
  return ok ? tensor_allocate(source->tensor, NULL, reader->error) : out_of_memory(reader->error);
}

// Reads the tensor now, or has run_schedule read it.
static bool request(Reader *reader, Bytes name, const Pb__BundleEntryProto *entry, Tensor *tensor) {
  Source *source = ARENA_NEW(&reader->index.arena, Source, 1);
  if (!source) return out_of_memory(reader->error);
  *source = (Source){.name = name, .entry = entry, .tensor = tensor};
  if (!locate(reader, source)) return false;
  return tensor->type == DT_STRING ? read_at_once(*source, reader->error)
                                   : schedule(reader, source);
}

typedef struct {
  Part part;
  const Pb__BundleEntryProto *entry;
} StoredPart;

static bool find_part(Reader *reader, Bytes name, const Pb__BundleEntryProto *whole, size_t index,
                      const Shape *shape, StoredPart *stored) {
  *stored = (StoredPart){part_covering(shape), whole};
  if (!whole->n_slices) return true;
  Bytes key;
  if (!part_from_proto(&stored->part, shape, whole->slices[index], reader->error)) return false;
  if (!part_key(&stored->part, name, &reader->index.arena, &key)) {
    return out_of_memory(reader->error);
  }
  stored->entry = map_get(&reader->index.entries, key);
  return stored->entry || FAIL(reader->error, CODE_DATA_LOSS, "one of its slices is missing");
}

static bool copy_from_part(Reader *reader, const StoredPart *stored, const Part *wanted,
                           Tensor *tensor) {
  Tensor elements = {.type = tensor->type, .shape = part_shape(&stored->part)};
  Source source = {.entry = stored->entry, .tensor = &elements};
  bool ok = locate(reader, &source) && read_at_once(source, reader->error);
  if (ok && !tensor->data) {
    ok = tensor_allocate(tensor, NULL, reader->error);
    if (ok) memset(tensor->data, 0, tensor_size(tensor));
  }
  ok = ok && (part_copy(&stored->part, &elements, wanted, tensor) || out_of_memory(reader->error));
  tensor_release(&elements);
  return ok;
}

// The stored parts need not be cut as the wanted one is.
static bool gather_parts(Reader *reader, Bytes name, const Pb__BundleEntryProto *whole,
                         const Part *wanted, Tensor *tensor) {
  int64_t missing = tensor_count(tensor);
  if (!missing) return tensor_allocate(tensor, NULL, reader->error);
  for (size_t i = 0; missing > 0 && i < MAX(whole->n_slices, 1); i++) {
    StoredPart stored;
    if (!may_go_on(reader->error) || !find_part(reader, name, whole, i, &wanted->whole, &stored))
      return false;
    const Part overlap = parts_overlap(&stored.part, wanted);
    const Shape overlap_shape = part_shape(&overlap), stored_shape = part_shape(&stored.part);
    if (!tensor->data && shape_equal(&overlap_shape, &tensor->shape) &&
        shape_equal(&stored_shape, &tensor->shape)) {
      return request(reader, name, stored.entry, tensor);
    }
    if (!shape_count(&overlap_shape)) continue;
    if (!copy_from_part(reader, &stored, wanted, tensor)) return false;
    missing -= shape_count(&overlap_shape);
  }
  return !missing || FAIL(reader->error, CODE_INVALID_ARGUMENT,
                          "the stored slices do not cover the one asked for");
}

static bool not_found(const Reader *reader) {
  error_set(reader->error, CODE_NOT_FOUND, "the checkpoint has no such tensor");
  const char *separator = ", but has ";
  for (int i = 0; i < reader->index.rows.count; i++) {
    const char *name = reader->index.rows.items[i].key.data;
    if (!*name) continue;
    error_append(reader->error, "%s'%s'", separator, name);
    separator = ", ";
  }
  return false;
}

static bool request_key(Reader *reader, const CheckpointKey *key, Tensor *tensor) {
  Error *error = reader->error;
  const Pb__BundleEntryProto *entry = map_get(&reader->index.entries, key->name);
  if (!entry) return not_found(reader);
  const DType type = dtype_from_proto(entry->dtype);
  if (type == DT_INVALID || dtype_in(type, DTYPES_OBJECT)) {
    return FAIL(error, CODE_UNIMPLEMENTED, "its type is %s, which Beck cannot restore",
                dtype_name(type));
  }
  if (tensor->type && tensor->type != type) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "it is stored as %s, not %s", dtype_name(type),
                dtype_name(tensor->type));
  }
  Shape shape;
  if (!shape_from_proto(&shape, entry->shape, error)) return false;
  if (!shape_is_known(&shape)) return FAIL(error, CODE_DATA_LOSS, "it has no whole shape");
  Part wanted = part_covering(&shape);
  if (key->part.size && !part_parse(&wanted, key->part, error)) return false;
  if (!shape_equal(&wanted.whole, &shape)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "it is stored with shape %s, not %s",
                shape_text(&shape).text, shape_text(&wanted.whole).text);
  }
  tensor->type = type;
  tensor->shape = part_shape(&wanted);
  return key->part.size || entry->n_slices ? gather_parts(reader, key->name, entry, &wanted, tensor)
                                           : request(reader, key->name, entry, tensor);
}

static bool blame(const Reader *reader, Bytes name) {
  error_add_context(reader->error, "restoring '%.*s' from '%s'", (int)name.size, name.data,
                    reader->prefix);
  return false;
}

static void piece_task(void *context, int64_t index, int worker) {
  (void)worker;
  Reader *reader = context;
  Error error;
  if (reader->failed || read_piece(&reader->pieces.items[index], &error)) return;
  if (!atomic_exchange(&reader->failed, true)) *reader->error = error;
}

static bool finish_source(Reader *reader, const Source *source) {
  if (!verify(source, crc32c_mask(source->checksum), reader->error)) {
    return blame(reader, source->name);
  }
  for (Source *twin = source->next_twin; twin; twin = twin->next_twin) {
    if (!twin->differs) {
      twin->tensor->data = source->tensor->data;
      twin->tensor->storage = storage_retain(source->tensor->storage);
    } else if (!read_at_once(*twin, reader->error)) {
      return blame(reader, twin->name);
    }
  }
  return true;
}

static bool run_schedule(Reader *reader, int threads) {
  threads = (int)MIN(threads, reader->total_size / BYTES_PER_THREAD + 1);
  parallel_for(threads, reader->pieces.count, piece_task, reader);
  if (reader->failed) return false;
  for (int i = 0; i < reader->pieces.count; i++) {
    const Piece *piece = &reader->pieces.items[i];
    piece->source->checksum = crc32c_join(piece->source->checksum, piece->checksum, piece->size);
  }
  for (int i = 0; i < reader->sources.count; i++) {
    if (!finish_source(reader, reader->sources.items[i])) return false;
  }
  return true;
}

// Kernels load these as C's bool, which may hold nothing else.
static bool check_bools(const Tensor *tensor, Error *error) {
  uint8_t all_bits = 0;
  for (int64_t i = 0, count = tensor->type == DT_BOOL ? tensor_count(tensor) : 0; i < count; i++)
    all_bits |= ((const uint8_t *)tensor->data)[i];
  return all_bits <= 1 || FAIL(error, CODE_DATA_LOSS, "it has a bool that is neither 0 nor 1");
}

bool checkpoint_read(const FileSet *files, const char *prefix, const CheckpointKey *keys,
                     Tensor *tensors, int count, int threads, Error *error) {
  for (int i = 0; i < count; i++) tensors[i] = (Tensor){.type = tensors[i].type};
  Reader reader = {.files = files, .prefix = prefix, .error = error};
  bool ok = index_read(&reader.index, files, prefix, error);
  if (ok) reader.shards = ARENA_NEW(&reader.index.arena, SetFile *, reader.index.shard_count + 1);
  ok = ok && (reader.shards || out_of_memory(error));
  for (int i = 0; ok && i < count; i++) {
    ok = request_key(&reader, &keys[i], &tensors[i]) || blame(&reader, keys[i].name);
  }
  ok = ok && run_schedule(&reader, threads);
  for (int i = 0; ok && i < count; i++)
    ok = check_bools(&tensors[i], error) || blame(&reader, keys[i].name);
  arena_free(&reader.index.arena);
  for (int i = 0; !ok && i < count; i++) tensor_release(&tensors[i]);
  return ok;
}
