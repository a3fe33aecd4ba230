// TensorFlow's dense tables, which it imports and exports as their raw buckets. Two keys are set
// aside, to mark the buckets that are empty and those whose entries were deleted.
#pragma once

#include "ops/text/hash_table.h"

// Fails if a key is one of a dense table's marks.
bool buckets_check_keys(const HashTable *table, const Tensor *keys, Error *error);

// Both have a row for each bucket.
bool buckets_import(HashTable *table, const Tensor *keys, const Tensor *values, Error *error);

// Puts each entry in a bucket where TensorFlow will look for it.
bool buckets_export(HashTable *table, Tensor *keys, Tensor *values, Error *error);
