// A lookup table: dense rows of entries, and an index with linear probing.
#include "ops/text/hash_table.h"

#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "formats/fingerprint.h"
#include "ops/text/elements.h"

typedef struct TableSlot {
  uint32_t hash, entry;  // One more than the row, or 0 in a free slot.
} Slot;

enum { FEWEST_ROWS = 8, MOST_ROWS = 1 << 30 };

static void destroy(Object *object) {
  HashTable *table = (HashTable *)object;
  tensor_release(&table->marks[0]);
  tensor_release(&table->marks[1]);
  tensor_release(&table->keys);
  tensor_release(&table->values);
  mem_free(table->slots);
  mutex_destroy(&table->lock);
  mem_free(table);
}

static bool takes_objects(const Object *object) {
  return dtype_in(((const HashTable *)object)->spec.value_type, DTYPES_OBJECT);
}

const ObjectKind hash_table_kind = {"table", destroy, takes_objects};

Object *hash_table_create(const void *spec) {
  HashTable *table = MEM_NEW(HashTable, 1);
  if (!table) return NULL;
  object_init(&table->object, &hash_table_kind);
  mutex_init(&table->lock);
  table->spec = *(const TableSpec *)spec;
  table->is_ready = table->spec.is_mutable;
  Error error;
  for (int i = 0; table->spec.bucket_count && i < COUNT_OF(table->marks); i++) {
    if (tensor_keep(&table->marks[i], table->spec.marks[i], NULL, &error)) continue;
    destroy(&table->object);
    return NULL;
  }
  return &table->object;
}

static uint32_t slot_mask(const HashTable *table) {
  return (uint32_t)(2 * table->keys.shape.dims[0] - 1);
}

static int64_t row_width(const HashTable *table) { return shape_count(&table->spec.value_shape); }

// The key's slot, or the free one where it belongs, and its hash.
static inline Slot *find_slot(const HashTable *table, const Tensor *keys, int64_t index,
                              uint32_t *hash) {
  const bool is_text = keys->type == DT_STRING;
  const Bytes text = is_text ? string_at(keys, index) : (Bytes){0};
  const int64_t number = is_text ? 0 : index_at(keys, index);
  *hash = (uint32_t)(is_text ? murmur_hash(text) : fingerprint_join(0, (uint64_t)number));
  for (uint32_t at = *hash, mask = slot_mask(table);; at++) {
    Slot *slot = &table->slots[at & mask];
    if (!slot->entry) return slot;
    if (slot->hash == *hash &&
        (is_text ? bytes_equal(text, string_at(&table->keys, slot->entry - 1))
                 : number == index_at(&table->keys, slot->entry - 1)))
      return slot;
  }
}

// The key's row, or -1.
static int64_t find_row(const HashTable *table, const Tensor *keys, int64_t index) {
  uint32_t hash;
  return table->count ? (int64_t)find_slot(table, keys, index, &hash)->entry - 1 : -1;
}

// New tensors of `rows` rows, which start with the entries. Neither has storage on failure.
static bool copy_entries(const HashTable *table, int64_t rows, Tensor *keys, Tensor *values,
                         Error *error) {
  Shape shape = SHAPE(rows);
  for (int i = 0; i < table->spec.value_shape.rank; i++) {
    if (!shape_append(&shape, table->spec.value_shape.dims[i], error)) return false;
  }
  if (tensor_create(keys, table->spec.key_type, &SHAPE(rows), error) &&
      tensor_create(values, table->spec.value_type, &shape, error) &&
      (!table->count ||
       (copy_elements(keys, 0, &table->keys, 0, table->count, error) &&
        copy_elements(values, 0, &table->values, 0, table->count * row_width(table), error)))) {
    return true;
  }
  tensor_release(keys);
  tensor_release(values);
  return false;
}

static bool reserve(HashTable *table, int64_t count, Error *error) {
  if (count <= table->keys.shape.dims[0]) return true;
  if (count > MOST_ROWS)
    return FAIL(error, CODE_RESOURCE_EXHAUSTED, "a table holds at most %d keys", MOST_ROWS);
  int64_t rows = FEWEST_ROWS;
  while (rows < count) rows *= 2;
  Tensor keys = {0}, values = {0};
  Slot *slots = MEM_NEW(Slot, 2 * rows);
  if (!(slots ? copy_entries(table, rows, &keys, &values, error) : out_of_memory(error))) {
    mem_free(slots);
    return false;
  }
  tensor_release(&table->keys);
  tensor_release(&table->values);
  mem_free(table->slots);
  table->keys = keys;
  table->values = values;
  table->slots = slots;
  for (int64_t row = 0; row < table->count; row++) {
    uint32_t hash;
    Slot *slot = find_slot(table, &keys, row, &hash);
    *slot = (Slot){hash, (uint32_t)row + 1};
  }
  return true;
}

// A table that is not mutable has scalar values.
static bool has_value(const HashTable *table, int64_t row, const Tensor *values, int64_t index) {
  return row >= 0 && bytes_equal(element_bytes(&table->values, row), element_bytes(values, index));
}

static bool refuse_second_value(const Tensor *keys, int64_t index, Error *error) {
  if (keys->type != DT_STRING) {
    return FAIL(error, CODE_FAILED_PRECONDITION, "the key %" PRId64 " has two different values",
                index_at(keys, index));
  }
  const Bytes key = string_at(keys, index);
  return FAIL(error, CODE_FAILED_PRECONDITION, "the key '%.*s' has two different values",
              QUOTED(key));
}

static bool insert(HashTable *table, const Tensor *keys, const Tensor *values, Error *error) {
  const int64_t count = tensor_count(keys), width = row_width(table);
  if (!reserve(table, table->count + count, error)) return false;
  Pace pace = {0};
  for (int64_t i = 0; i < count; i++) {
    uint32_t hash;
    Slot *slot = find_slot(table, keys, i, &hash);
    // Keys can be chosen to collide. A table that is not ready is seen by no one, so it may stop.
    const int64_t probes = ((uint32_t)(slot - table->slots) - hash) & slot_mask(table);
    if (!table->is_ready && !may_go_on_after(&pace, 100 + 4 * probes, error)) return false;
    const int64_t row = slot->entry ? (int64_t)slot->entry - 1 : table->count;
    if (slot->entry && !table->spec.is_mutable && !has_value(table, row, values, i))
      return refuse_second_value(keys, i, error);
    if (!copy_elements(&table->values, row * width, values, i * width, width, error)) return false;
    if (slot->entry) continue;
    if (!copy_elements(&table->keys, row, keys, i, 1, error)) return false;
    *slot = (Slot){hash, (uint32_t)++table->count};
  }
  return true;
}

bool hash_table_insert(HashTable *table, const Tensor *keys, const Tensor *values, Error *error) {
  mutex_lock(&table->lock);
  const bool ok = insert(table, keys, values, error);
  mutex_unlock(&table->lock);
  return ok;
}

static bool check_same_entries(const HashTable *table, const Tensor *keys, const Tensor *values,
                               Error *error) {
  bool is_same = tensor_count(keys) >= table->count;
  for (int64_t i = 0; is_same && i < tensor_count(keys); i++)
    is_same = has_value(table, find_row(table, keys, i), values, i);
  return is_same || FAIL(error, CODE_FAILED_PRECONDITION,
                         "the table is already initialized, with other entries");
}

// Room is made first, so that the old entries stay if there is none.
static bool replace_entries(HashTable *table, const Tensor *keys, const Tensor *values,
                            Error *error) {
  if (!reserve(table, tensor_count(keys), error)) return false;
  if (table->count) memset(table->slots, 0, ((size_t)slot_mask(table) + 1) * sizeof(Slot));
  table->count = 0;
  return insert(table, keys, values, error);
}

bool hash_table_import(HashTable *table, const Tensor *keys, const Tensor *values, Error *error) {
  mutex_lock(&table->lock);
  const bool is_final = table->is_ready && !table->spec.is_mutable;
  const bool ok = is_final ? check_same_entries(table, keys, values, error)
                           : replace_entries(table, keys, values, error);
  if (ok) table->is_ready = true;
  mutex_unlock(&table->lock);
  return ok;
}

// Later slots move up, so that every key can still be reached from its hash.
static void free_slot(HashTable *table, const Slot *slot) {
  const uint32_t mask = slot_mask(table);
  uint32_t hole = (uint32_t)(slot - table->slots);
  for (uint32_t at = (hole + 1) & mask; table->slots[at].entry; at = (at + 1) & mask) {
    if (((at - table->slots[at].hash) & mask) < ((at - hole) & mask)) continue;
    table->slots[hole] = table->slots[at];
    hole = at;
  }
  table->slots[hole].entry = 0;
}

// As bytes, so that no memory is needed.
static void swap_rows(const Tensor *tensor, int64_t first, int64_t second, int64_t width) {
  char *a = element_at(tensor, first * width), *b = element_at(tensor, second * width);
  for (size_t i = 0; i < (size_t)width * dtype_size(tensor->type); i++) {
    const char byte = a[i];
    a[i] = b[i];
    b[i] = byte;
  }
}

void hash_table_remove(HashTable *table, const Tensor *keys) {
  mutex_lock(&table->lock);
  for (int64_t i = 0; table->count && i < tensor_count(keys); i++) {
    uint32_t hash;
    const Slot *slot = find_slot(table, keys, i, &hash);
    const uint32_t entry = slot->entry;
    if (!entry) continue;
    const int64_t last = --table->count;
    find_slot(table, &table->keys, last, &hash)->entry = entry;
    free_slot(table, slot);
    swap_rows(&table->keys, entry - 1, last, 1);
    swap_rows(&table->values, entry - 1, last, row_width(table));
  }
  mutex_unlock(&table->lock);
}

typedef struct {
  const HashTable *table;
  const Tensor *keys, *fallback, *values;
  atomic_bool failed;
} Lookup;

static void find_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Lookup *lookup = context;
  const HashTable *table = lookup->table;
  const int64_t width = row_width(table),
                step = tensor_count(lookup->fallback) == width ? 0 : width;
  const bool is_word = width == 1 && lookup->values->type == DT_INT64;
  for (int64_t i = begin; i < end; i++) {
    const int64_t row = find_row(table, lookup->keys, i);
    const void *value =
        row < 0 ? element_at(lookup->fallback, i * step) : element_at(&table->values, row * width);
    if (is_word) {
      ((int64_t *)lookup->values->data)[i] = *(const int64_t *)value;
    } else if (!elements_assign(lookup->values->type, element_at(lookup->values, i * width), value,
                                width)) {
      lookup->failed = true;
    }
  }
}

static bool check_ready(const HashTable *table, Error *error) {
  return table->is_ready || FAIL(error, CODE_FAILED_PRECONDITION,
                                 "the table is not initialized: run its initializer first");
}

bool hash_table_find(HashTable *table, const Tensor *keys, const Tensor *fallback,
                     const Tensor *values, int threads, Error *error) {
  if (!check_ready(table, error)) return false;
  Lookup lookup = {table, keys, fallback, values, false};
  if (table->spec.is_mutable) mutex_lock(&table->lock);
  parallel_ranges(threads, tensor_count(keys), 60, find_range, &lookup);
  if (table->spec.is_mutable) mutex_unlock(&table->lock);
  return !lookup.failed || out_of_memory(error);
}

bool hash_table_export(HashTable *table, Tensor *keys, Tensor *values, Error *error) {
  mutex_lock(&table->lock);
  const bool ok =
      check_ready(table, error) && copy_entries(table, table->count, keys, values, error);
  mutex_unlock(&table->lock);
  return ok;
}

int64_t hash_table_size(HashTable *table) {
  mutex_lock(&table->lock);
  const int64_t count = table->is_ready ? table->count : 0;
  mutex_unlock(&table->lock);
  return count;
}
