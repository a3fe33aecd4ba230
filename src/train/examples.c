// Reads one feature from each of many tf.Example records.
#include "train/examples.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "formats/message.h"
#include "proto/example.pb-c.h"
#include "tensor/string_element.h"

static bool fail_missing(const Pb__Example *example, Error *error) {
  error_set(error, CODE_NOT_FOUND, "there is no such feature");
  const char *separator = "; the record has";
  for (size_t part = 0; part < example->n_features; part++) {
    for (size_t i = 0; i < example->features[part]->n_feature; i++, separator = ",") {
      const Bytes key = field_bytes(example->features[part]->feature[i]->key);
      error_append(error, "%s '%.*s'", separator, (int)key.size, key.data);
    }
  }
  return false;
}

// Of several with the name, the last counts. NULL after an error.
static const Pb__Feature *find_feature(Bytes record, Bytes name, Arena *arena, Error *error) {
  const Pb__Example *example = message_unpack(&pb__example__descriptor, record, arena, error);
  if (!example) return NULL;
  const Pb__Features__Entry *found = NULL;
  for (size_t part = 0; part < example->n_features; part++) {
    for (size_t i = 0; i < example->features[part]->n_feature; i++) {
      const Pb__Features__Entry *entry = example->features[part]->feature[i];
      if (bytes_equal(field_bytes(entry->key), name)) found = entry;
    }
  }
  if (!found) return fail_missing(example, error), NULL;
  return message_unpack(&pb__feature__descriptor, field_bytes(found->value), arena, error);
}

// `row` has one record's type and shape.
static bool check_count(const Tensor *row, size_t count, size_t wanted, const char *unit,
                        Error *error) {
  return count == wanted ||
         FAIL(error, CODE_INVALID_ARGUMENT, "it has %zu %s, but %s %s takes %zu", count, unit,
              dtype_name(row->type), shape_text(&row->shape).text, wanted);
}

static bool copy_numbers(const Tensor *row, DType type, const void *numbers, size_t count,
                         Error *error) {
  if (type != row->type)
    return FAIL(error, CODE_INVALID_ARGUMENT, "it holds %s, not %s", dtype_name(type),
                dtype_name(row->type));
  if (!check_count(row, count, (size_t)tensor_count(row), "values", error)) return false;
  if (count) memcpy(row->data, numbers, tensor_size(row));
  return true;
}

static bool copy_bytes_list(const Tensor *row, const Pb__Feature__BytesList *list, Error *error) {
  if (row->type == DT_STRING) {
    bool ok = check_count(row, list->n_value, (size_t)tensor_count(row), "values", error);
    for (size_t i = 0; ok && i < list->n_value; i++)
      ok = string_set((String *)row->data + i, field_bytes(list->value[i])) || out_of_memory(error);
    return ok;
  }
  if (list->n_value != 1)
    return FAIL(error, CODE_INVALID_ARGUMENT, "it holds %zu strings, not %s", list->n_value,
                dtype_name(row->type));
  const Bytes raw = field_bytes(list->value[0]);
  if (!check_count(row, raw.size, tensor_size(row), "bytes", error)) return false;
  memcpy(row->data, raw.data, raw.size);
  for (size_t i = 0; row->type == DT_BOOL && i < raw.size; i++)
    ((bool *)row->data)[i] = raw.data[i];
  return true;
}

static bool copy_feature(const Tensor *row, const Pb__Feature *feature, Error *error) {
  switch (feature->kind_case) {
    case PB__FEATURE__KIND_BYTES_LIST: return copy_bytes_list(row, feature->bytes_list, error);
    case PB__FEATURE__KIND_FLOAT_LIST:
      return copy_numbers(row, DT_FLOAT, feature->float_list->value, feature->float_list->n_value,
                          error);
    case PB__FEATURE__KIND_INT64_LIST:
      return copy_numbers(row, DT_INT64, feature->int64_list->value, feature->int64_list->n_value,
                          error);
    default: return copy_numbers(row, row->type, "", 0, error);
  }
}

typedef struct {
  const String *records;
  const char *name;
  Tensor first_row;
  atomic_bool has_failed;
} Stacker;

static bool read_record(const Stacker *stacker, int64_t index, Error *error) {
  int64_t memory[1024];
  Arena arena = arena_over(memory, sizeof memory);
  Tensor row = stacker->first_row;
  row.data = (char *)row.data + (size_t)index * tensor_size(&row);
  const Pb__Feature *feature =
      find_feature(string_bytes(&stacker->records[index]), bytes_of(stacker->name), &arena, error);
  const bool ok = feature && copy_feature(&row, feature, error);
  arena_free(&arena);
  if (!ok) error_add_context(error, "the feature '%s' of record %" PRId64, stacker->name, index);
  return ok;
}

static void read_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Stacker *stacker = context;
  Error error;
  for (int64_t i = begin; i < end && !stacker->has_failed; i++) {
    if (!read_record(stacker, i, &error)) stacker->has_failed = true;
  }
}

bool examples_stack(const Tensor *records, const char *name, DType type, const Shape *shape,
                    int threads, Tensor *stacked, Error *error) {
  enum { CYCLES_PER_RECORD = 1000 };
  if (records->type != DT_STRING)
    return FAIL(error, CODE_INVALID_ARGUMENT, "records are strings, not %s",
                dtype_name(records->type));
  if (dtype_in(type, DTYPES_OBJECT))
    return FAIL(error, CODE_INVALID_ARGUMENT, "a feature cannot be a %s", dtype_name(type));
  const int64_t count = tensor_count(records);
  Shape whole = SHAPE(count);
  for (int i = 0; i < shape->rank; i++) {
    if (!shape_append(&whole, shape->dims[i], error)) return false;
  }
  if (!tensor_create(stacked, type, &whole, error)) return false;
  Stacker stacker = {records->data, name, {type, stacked->data, NULL, *shape}, false};
  parallel_ranges(threads, count, CYCLES_PER_RECORD, read_range, &stacker);
  // A second pass finds the first record that is wrong, whichever thread met one.
  for (int64_t i = 0; stacker.has_failed && i < count; i++) {
    if (read_record(&stacker, i, error)) continue;
    tensor_release(stacked);
    return false;
  }
  return true;
}
