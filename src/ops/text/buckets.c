// Tables to and from the buckets of TensorFlow's dense tables.
#include "ops/text/buckets.h"

#include "base/pace.h"
#include "formats/fingerprint.h"
#include "ops/text/elements.h"

enum { EMPTY, DELETED };

static bool has_mark(const HashTable *table, const Tensor *keys, int64_t index, int mark) {
  return bytes_equal(element_bytes(keys, index), element_bytes(&table->marks[mark], 0));
}

static bool is_entry(const HashTable *table, const Tensor *keys, int64_t index) {
  return !has_mark(table, keys, index, EMPTY) && !has_mark(table, keys, index, DELETED);
}

bool buckets_check_keys(const HashTable *table, const Tensor *keys, Error *error) {
  for (int64_t i = 0; table->spec.bucket_count && i < tensor_count(keys); i++) {
    if (!is_entry(table, keys, i))
      return FAIL(error, CODE_INVALID_ARGUMENT,
                  "key %" PRId64 " is the table's empty_key or deleted_key", i);
  }
  return true;
}

// A key and its value.
static bool copy_entry(const Tensor target[2], int64_t to, const Tensor source[2], int64_t from,
                       int64_t width, Error *error) {
  return copy_elements(&target[0], to, &source[0], from, 1, error) &&
         copy_elements(&target[1], to * width, &source[1], from * width, width, error);
}

bool buckets_import(HashTable *table, const Tensor *keys, const Tensor *values, Error *error) {
  const int64_t buckets = tensor_count(keys), width = shape_count(&table->spec.value_shape);
  if (!shape_equal(&values->shape, &SHAPE(buckets, width))) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the values must have shape %s, but have %s",
                shape_text(&SHAPE(buckets, width)).text, shape_text(&values->shape).text);
  }
  int64_t count = 0;
  for (int64_t i = 0; i < buckets; i++) count += is_entry(table, keys, i);
  Tensor entries[2] = {0};
  bool ok = tensor_create(&entries[0], keys->type, &SHAPE(count), error) &&
            tensor_create(&entries[1], values->type, &SHAPE(count, width), error);
  for (int64_t i = 0, at = 0; ok && i < buckets; i++) {
    if (is_entry(table, keys, i))
      ok = copy_entry(entries, at++, (Tensor[]){*keys, *values}, i, width, error);
  }
  ok = ok && hash_table_import(table, &entries[0], &entries[1], error);
  tensor_release(&entries[0]);
  tensor_release(&entries[1]);
  return ok;
}

static bool fill_buckets(const HashTable *table, const Tensor entries[2], Tensor buckets[2],
                         Error *error) {
  const int64_t count = tensor_count(&entries[0]), width = shape_count(&table->spec.value_shape);
  int64_t size = table->spec.bucket_count;
  while ((double)count > (double)size * table->spec.most_load && size <= INT32_MAX) size *= 2;
  if (!tensor_create(&buckets[0], entries[0].type, &SHAPE(size, 1), error) ||
      !tensor_create(&buckets[1], entries[1].type, &SHAPE(size, width), error) ||
      !repeat_elements(&buckets[0], 0, size, &table->marks[EMPTY], error))
    return false;
  if (dtype_is_plain(buckets[1].type)) memset(buckets[1].data, 0, tensor_size(&buckets[1]));
  Pace pace = {0};
  for (int64_t i = 0; i < count; i++) {
    const uint64_t hash = entries[0].type == DT_STRING ? murmur_hash(string_at(&entries[0], i))
                                                       : (uint64_t)index_at(&entries[0], i);
    int64_t at = (int64_t)(hash % (uint64_t)size);
    for (int64_t step = 1; !has_mark(table, &buckets[0], at, EMPTY); step++) {
      if (!may_go_on_after(&pace, 50, error)) return false;
      at = (at + step) % size;
    }
    if (!copy_entry(buckets, at, entries, i, width, error)) return false;
  }
  return true;
}

bool buckets_export(HashTable *table, Tensor *keys, Tensor *values, Error *error) {
  Tensor entries[2] = {0}, buckets[2] = {0};
  const bool ok = hash_table_export(table, &entries[0], &entries[1], error) &&
                  fill_buckets(table, entries, buckets, error);
  for (int i = 0; i < 2; i++) {
    tensor_release(&entries[i]);
    if (!ok) tensor_release(&buckets[i]);
  }
  if (ok) *keys = buckets[0];
  if (ok) *values = buckets[1];
  return ok;
}
