// One named feature of a batch of records, and the tensors that it becomes.
#pragma once

#include "formats/features.h"
#include "ops/family.h"

typedef struct {
  Bytes name;
  Feature *cells;  // One for each record, or for each step of each record.
  int64_t cell_count;
  int64_t *steps;  // Where each record's cells start and end. NULL unless it is a feature list.
  int64_t record_count;
  bool is_batched;  // Otherwise there is one record, and the outputs have no axis for it.
} Column;

// These allocate and fill the outputs that they are given the indexes of.
bool column_to_sparse(OpCall *call, const Column *column, int indices, int values, int shape);

// A feature list has the splits of its steps too.
bool column_to_ragged(OpCall *call, const Column *column, int values, int splits, int step_splits);

// `shape` is one cell's. If its first dimension is unknown, `fallback` pads the shorter cells;
// otherwise it stands for a missing one. A feature list has none, and is padded with zeros.
bool column_to_dense(OpCall *call, const Column *column, const Shape *shape, const Tensor *fallback,
                     int output);
