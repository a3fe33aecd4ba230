// A lookup table from integers or strings to tensors of one shape. Thread-safe.
#pragma once

#include "tensor/object.h"
#include "tensor/tensor.h"

typedef struct {
  DType key_type, value_type;
  Shape value_shape;
  bool is_mutable;  // Otherwise it is filled once, and read without a lock from then on.

  // The rest is for a dense table: see buckets.h.
  int64_t bucket_count;  // At first: a power of two. 0 for other tables.
  float most_load;
  const Tensor *const *marks;  // Read only while the table is created.
} TableSpec;

typedef struct {
  Object object;
  TableSpec spec;
  Tensor marks[2];
  Mutex lock;
  atomic_bool is_ready;
  Tensor keys, values;  // Their first `count` rows are the entries.
  int64_t count;
  struct TableSlot *slots;  // Twice as many as there are rows, which is a power of two.
} HashTable;

extern const ObjectKind hash_table_kind;

// Takes a TableSpec. NULL when out of memory.
Object *hash_table_create(const void *spec);

// In all of these, the tensors have the table's types, and `values` has a row for each key.

// `fallback` has one row, or one for each key.
bool hash_table_find(HashTable *table, const Tensor *keys, const Tensor *fallback,
                     const Tensor *values, int threads, Error *error);

// Replaces a mutable table's entries. Another is filled, or must have these entries already.
bool hash_table_import(HashTable *table, const Tensor *keys, const Tensor *values, Error *error);

// Both are for mutable tables.
bool hash_table_insert(HashTable *table, const Tensor *keys, const Tensor *values, Error *error);
void hash_table_remove(HashTable *table, const Tensor *keys);

// Gives copies, with storage of their own.
bool hash_table_export(HashTable *table, Tensor *keys, Tensor *values, Error *error);

int64_t hash_table_size(HashTable *table);
