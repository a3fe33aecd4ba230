// Reads an HDF5 dataset of numbers as float32.
#include "base/macros.h"
#include "formats/expansion.h"
#include "formats/gzip.h"
#include "formats/hdf5/structure.h"

#define REPACK "rewrite the file with 'h5repack -l CONTI -f NONE'"

enum { COMPACT, CONTIGUOUS, CHUNKED, VIRTUAL };
enum { DEFLATE = 1, SHUFFLE = 2, MOST_FILTERS = 2 };

typedef struct {
  Hdf5File *file;
  const Tensor *tensor;
  DType type;  // As it is stored.
  bool is_big_endian;
  Shape chunk;
  uint64_t filters[MOST_FILTERS], filter_count;  // In the order that they were applied.
  int64_t filled;                                // Elements that chunks have given.
} Dataset;

static void read_type(Dataset *dataset, Cursor datatype) {
  enum { INTEGER, FLOAT, IS_BIG_ENDIAN = 0x100, IS_SIGNED = 0x800 };
  static const DType types[][9] = {
      {[1] = DT_UINT8, [2] = DT_UINT16, [4] = DT_UINT32, [8] = DT_UINT64},
      {[1] = DT_INT8, [2] = DT_INT16, [4] = DT_INT32, [8] = DT_INT64},
      {[2] = DT_HALF, [4] = DT_FLOAT, [8] = DT_DOUBLE}};
  static const uint8_t exponent_bits[9] = {[2] = 5, [4] = 8, [8] = 11};
  const uint64_t bits = cursor_number(&datatype, 4), kind = bits & 0x0f;
  const uint64_t size = cursor_number(&datatype, 4);
  // All of its bits must be in use, from the first.
  const bool is_plain =
      kind <= FLOAT && size <= 8 && cursor_number(&datatype, 4) == 8 * size << 16 &&
      (kind == INTEGER || cursor_number(&datatype, 2) >> 8 == exponent_bits[size]);
  dataset->type = is_plain ? types[kind == FLOAT ? 2 : !!(bits & IS_SIGNED)][size] : DT_INVALID;
  dataset->is_big_endian = bits & IS_BIG_ENDIAN;
  if (!dataset->type)
    HDF5_FAIL(dataset->file, CODE_UNIMPLEMENTED, "it cannot be read as float32 numbers");
}

// An element's bytes are `spread` apart, which is 1 unless they were shuffled.
static void convert(const Dataset *dataset, const char *stored, size_t spread, int64_t count,
                    float *values) {
  const size_t size = dtype_size(dataset->type);
  if (dataset->type == DT_FLOAT && !dataset->is_big_endian && spread == 1) {
    memcpy(values, stored, (size_t)count * size);
    return;
  }
  _Alignas(8) char bytes[8];
  const Tensor element = {.type = dataset->type, .data = bytes};
  for (int64_t i = 0; i < count; i++, stored += spread == 1 ? size : 1) {
    for (size_t b = 0; b < size; b++)
      bytes[dataset->is_big_endian ? size - 1 - b : b] = stored[b * spread];
    values[i] = (float)tensor_real(&element, 0);
  }
}

static void read_filters(Dataset *dataset, Cursor pipeline) {
  const bool is_old = cursor_number(&pipeline, 1) == 1;
  const uint64_t count = cursor_number(&pipeline, 1);
  cursor_take(&pipeline, is_old ? 6 : 0);
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t filter = cursor_number(&pipeline, 2);
    if (!(filter == SHUFFLE && i == 0) && !(filter == DEFLATE && i + 1 == count)) {
      HDF5_FAIL(dataset->file, CODE_UNIMPLEMENTED, "it has filters other than gzip: " REPACK);
      return;
    }
    dataset->filters[dataset->filter_count++] = filter;
    const uint64_t name_size = is_old ? cursor_number(&pipeline, 2) : 0;
    const uint64_t values = cursor_number(&pipeline, 4) >> 16;
    cursor_take(&pipeline, name_size + 4 * (values + (is_old ? values % 2 : 0)));
  }
}

// A chunk at the edge is stored whole, and reaches past the tensor.
static void place_chunk(Dataset *dataset, const int64_t *corner, const char *stored,
                        bool is_shuffled) {
  const Shape *whole = &dataset->tensor->shape, *chunk = &dataset->chunk;
  const int last = whole->rank - 1;
  const int64_t count = shape_count(chunk), length = chunk->dims[last];
  const int64_t used = MIN(length, whole->dims[last] - corner[last]);
  const size_t step = is_shuffled ? 1 : dtype_size(dataset->type);
  for (int64_t row = 0; row < count / length; row++) {
    int64_t offset = corner[last], rest = row, stride = whole->dims[last];
    int axis = last - 1;
    for (; axis >= 0; rest /= chunk->dims[axis], stride *= whole->dims[axis--]) {
      const int64_t place = corner[axis] + rest % chunk->dims[axis];
      if (place >= whole->dims[axis]) break;
      offset += place * stride;
    }
    if (axis >= 0) continue;
    convert(dataset, stored + (size_t)(row * length) * step, is_shuffled ? (size_t)count : 1, used,
            (float *)dataset->tensor->data + offset);
    dataset->filled += used;
  }
}

static void read_chunk(void *context, Cursor key, uint64_t address) {
  Dataset *dataset = context;
  Hdf5File *file = dataset->file;
  Cursor rest = cursor_at(file, address, "");
  Bytes stored = cursor_take(&rest, cursor_number(&key, 4)).rest;
  const uint64_t skipped_filters = cursor_number(&key, 4);
  int64_t corner[MAX_RANK] = {0};
  for (int i = 0; i < dataset->chunk.rank; i++) {
    corner[i] = (int64_t)cursor_number(&key, 8);
    hdf5_expect(file, corner[i] >= 0 && corner[i] < dataset->tensor->shape.dims[i] &&
                          corner[i] % dataset->chunk.dims[i] == 0);
  }
  const size_t size = (size_t)shape_count(&dataset->chunk) * dtype_size(dataset->type);
  Arena arena = {0};
  bool is_shuffled = false;
  hdf5_spend(file, stored.size);
  if (!file->has_failed) file->has_failed = !may_go_on(file->error);  // A small chunk may expand.
  for (uint64_t i = 0; i < dataset->filter_count && !file->has_failed; i++) {
    if (skipped_filters >> i & 1) continue;
    is_shuffled |= dataset->filters[i] == SHUFFLE;
    if (dataset->filters[i] == DEFLATE)
      file->has_failed = !expansion_spend(&file->expansion, size, file->error) ||
                         !gzip_expand(stored, &arena, &stored, file->error);
  }
  if (hdf5_expect(file, stored.size == size))
    place_chunk(dataset, corner, stored.data, is_shuffled);
  arena_free(&arena);
}

static void read_chunks(Dataset *dataset, Cursor layout, Cursor filters) {
  Hdf5File *file = dataset->file;
  const int rank = dataset->chunk.rank = dataset->tensor->shape.rank;
  hdf5_expect(file, rank > 0 && cursor_number(&layout, 1) == (uint64_t)rank + 1);
  const uint64_t tree = cursor_number(&layout, 8);
  for (int i = 0; i < rank; i++) dataset->chunk.dims[i] = (int64_t)cursor_number(&layout, 4);
  if (filters.rest.data) read_filters(dataset, filters);
  if (!hdf5_expect(
          file, shape_check_size(&dataset->chunk, &(Error){0}) && shape_count(&dataset->chunk) > 0))
    return;
  memset(dataset->tensor->data, 0, tensor_size(dataset->tensor));  // A chunk may come twice.
  hdf5_visit_leaves(file, tree, 8 + 8 * ((size_t)rank + 1), read_chunk, dataset);
  hdf5_expect(file, dataset->filled == tensor_count(dataset->tensor));
}

static void read_in_one_run(const Dataset *dataset, Cursor data) {
  enum { PIECE_COUNT = 1 << 20 };
  const int64_t total = tensor_count(dataset->tensor);
  for (int64_t done = 0; done < total; done += PIECE_COUNT) {
    const int64_t count = MIN(total - done, PIECE_COUNT);
    const Bytes stored = cursor_take(&data, (size_t)count * dtype_size(dataset->type)).rest;
    if (!hdf5_spend(dataset->file, stored.size)) return;
    convert(dataset, stored.data, 1, count, (float *)dataset->tensor->data + done);
  }
}

static void read_dataset(Dataset *dataset, const Hdf5Object *object) {
  Hdf5File *file = dataset->file;
  const Tensor *tensor = dataset->tensor;
  const Shape shape = hdf5_read_shape(hdf5_find_message(file, object, MESSAGE_DATASPACE));
  if (!shape_equal(&shape, &tensor->shape)) {
    HDF5_FAIL(file, CODE_INVALID_ARGUMENT, "it has shape %s, but must have %s",
              shape_text(&shape).text, shape_text(&tensor->shape).text);
  }
  read_type(dataset, hdf5_find_message(file, object, MESSAGE_DATATYPE));
  Cursor layout = hdf5_find_message(file, object, MESSAGE_LAYOUT);
  const uint64_t version = cursor_number(&layout, 1), kind = cursor_number(&layout, 1);
  if (kind == VIRTUAL || hdf5_find_message(file, object, MESSAGE_EXTERNAL_FILES).rest.data)
    HDF5_FAIL(file, CODE_INVALID_ARGUMENT, "its data is in other files, which are not opened");
  if (version != 3 && (version != 4 || kind == CHUNKED))
    HDF5_FAIL(file, CODE_UNIMPLEMENTED, "it is laid out as Keras does not: " REPACK);
  if (file->has_failed || !tensor_count(tensor)) return;
  if (kind == CHUNKED) {
    read_chunks(dataset, layout, hdf5_find_message(file, object, MESSAGE_FILTERS));
    return;
  }
  Cursor data = kind == COMPACT ? layout : cursor_at(file, cursor_number(&layout, 8), "");
  if (kind == COMPACT) cursor_take(&data, 2);
  read_in_one_run(dataset, data);
}

bool hdf5_read_floats(Hdf5File *file, const char *path, const Tensor *tensor, Error *error) {
  const Hdf5Object *object = hdf5_begin(file, path, error);
  if (object) read_dataset(&(Dataset){.file = file, .tensor = tensor}, object);
  if (file->has_failed) error_add_context(error, "dataset '%s'", path);
  return !file->has_failed;
}
