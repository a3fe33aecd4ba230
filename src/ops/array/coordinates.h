// Indices that each name one slice of a tensor, by their coordinates on its first axes.
#pragma once

#include "ops/array/operands.h"

typedef struct {
  const Tensor *indices;
  const int64_t *dims;  // Of the axes that they index.
  int depth;            // How many of those there are.
  int64_t count;
} Coordinates;

enum { SLICE_BATCH = 256 };

// Gives the numbers of the slices that the indices from `first` on name, negative for those out of
// range. Stops before `end`, or after SLICE_BATCH of them, and tells how many it gave.
int64_t find_slices(const Coordinates *coordinates, int64_t first, int64_t end, int64_t *slices);

// Fails, and names the first, if any is out of range.
bool coordinates_check(const Coordinates *coordinates, Error *error);

// For `infer`: reads the attribute `bad_indices_policy`, which the op need not have.
bool read_bad_indices_policy(OpCall *call, bool *ignores_bad_indices);
