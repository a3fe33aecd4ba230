// Sorts by the keys of order.h, and finds the largest elements of rows.
#pragma once

#include "tensor/dtype.h"

typedef struct {
  uint64_t key;
  int64_t index;
} Candidate;

// By falling key, and then by rising index. `spare` has room for as many. False, with the
// candidates undefined, when it was stopped: see base/pace.h.
bool sort_candidates(Candidate *candidates, Candidate *spare, int64_t count);

// The k largest of each row. Sorted ones fall, with the first of equals first.
typedef struct {
  DType type, index_type;
  int64_t rows, width, k;
  bool is_sorted;
} TopK;

size_t top_k_scratch_size(const TopK *problem, int threads);
void top_k(const TopK *problem, void *values, void *indices, const void *input, void *scratch,
           int threads);
