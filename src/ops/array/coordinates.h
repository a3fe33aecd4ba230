// Indices that each name one slice of a tensor, by their coordinates on its first axes.
#pragma once

#include "ops/array/operands.h"

typedef struct {
  const Tensor *indices;
  const int64_t *dims;  // Of the axes that they index.
  int depth;            // How many of those there are.
  int64_t count;
} Coordinates;

// The number of the slice that index `position` names, or -1 if it is out of range.
static inline int64_t slice_at(const Coordinates *coordinates, int64_t position) {
  int64_t slice = 0;
  for (int i = 0; i < coordinates->depth; i++) {
    const int64_t index = index_at(coordinates->indices, position * coordinates->depth + i);
    if (index < 0 || index >= coordinates->dims[i]) return -1;
    slice = slice * coordinates->dims[i] + index;
  }
  return slice;
}

// Fails, and names the first, if any is out of range.
bool coordinates_check(const Coordinates *coordinates, Error *error);

// For `infer`: reads the attribute `bad_indices_policy`, which the op need not have.
bool read_bad_indices_policy(OpCall *call, bool *ignores_bad_indices);
