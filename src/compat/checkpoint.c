// Reading a checkpoint tensor by tensor.
#include "formats/checkpoint.h"

#include "compat/internal.h"
#include "formats/checkpoint/index.h"
#include "formats/tensor_proto.h"

struct TF_CheckpointReader {
  CheckpointIndex index;
  const char *prefix;
  Array(const char *) names;
};

static bool open_reader(TF_CheckpointReader *reader, const char *prefix, Error *error) {
  Arena *arena = &reader->index.arena;
  reader->prefix = path_absolute(arena, prefix, error);
  if (!reader->prefix || !index_read(&reader->index, NULL, prefix, error)) return false;
  for (int i = 0; i < reader->index.rows.count; i++) {
    const Bytes key = reader->index.rows.items[i].key;
    if (key.size == 0 || key.data[0] == '\0') continue;  // A part of a partitioned tensor.
    const char *name = arena_text(arena, key);
    if (!name || !ARRAY_PUSH(arena, &reader->names, name)) return out_of_memory(error);
  }
  return true;
}

TF_CheckpointReader *TF_NewCheckpointReader(const char *prefix, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, prefix, NULL);
  TF_CheckpointReader *reader = MEM_NEW(TF_CheckpointReader, 1);
  if (!reader) return out_of_memory(status), NULL;
  if (open_reader(reader, prefix, status)) return reader;
  TF_DeleteCheckpointReader(reader);
  return NULL;
}

void TF_DeleteCheckpointReader(TF_CheckpointReader *reader) {
  if (reader) arena_free(&reader->index.arena);
  mem_free(reader);
}

static const Pb__BundleEntryProto *find_entry(const TF_CheckpointReader *reader, const char *name) {
  return map_get(&reader->index.entries, bytes_of(name));
}

int TF_CheckpointReaderHasTensor(TF_CheckpointReader *reader, const char *name) {
  return find_entry(reader, name) != NULL;
}

int TF_CheckpointReaderSize(TF_CheckpointReader *reader) { return reader->names.count; }

const char *TF_CheckpointReaderGetVariable(TF_CheckpointReader *reader, int index) {
  return index >= 0 && index < reader->names.count ? reader->names.items[index] : NULL;
}

DType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader *reader, const char *name) {
  const Pb__BundleEntryProto *entry = find_entry(reader, name);
  return entry ? dtype_from_proto(entry->dtype) : DT_INVALID;
}

static bool find_shape(const TF_CheckpointReader *reader, const char *name, Shape *shape,
                       Error *error) {
  const Pb__BundleEntryProto *entry = find_entry(reader, name);
  if (!entry) return FAIL(error, CODE_NOT_FOUND, "the checkpoint has no tensor '%s'", name);
  return shape_from_proto(shape, entry->shape, error);
}

int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader *reader, const char *name) {
  Shape shape;
  Error error;
  return find_shape(reader, name, &shape, &error) ? shape.rank : UNKNOWN;
}

void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader *reader, const char *name,
                                         int64_t *dims, int rank, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, reader && name, );
  Shape shape;
  if (find_shape(reader, name, &shape, status)) shape_to_abi(&shape, name, dims, rank, status);
}

TF_Tensor *TF_CheckpointReaderGetTensor(TF_CheckpointReader *reader, const char *name,
                                        TF_Status *status) {
  REQUIRE_ARGUMENTS(status, reader && name, NULL);
  const CheckpointKey key = {.name = bytes_of(name)};
  Tensor tensor = {0};
  return checkpoint_read(NULL, reader->prefix, &key, &tensor, 1, 1, status)
             ? tensor_hand_over(&tensor, status)
             : NULL;
}
