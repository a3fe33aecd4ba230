// Sparse tensors: a matrix of indices with a row for each entry, their values, and a dense shape.
// Ragged ones have row splits, which say where each row's values begin and end.
#pragma once

#include "ops/text/elements.h"

// For `infer`: checks that these inputs make a sparse tensor, and gives its indices' shape.
// `values` is -1 when the op takes none.
bool input_sparse(OpCall *call, int indices, int values, int shape, Shape *matrix);

// Fails unless the shape has no negative dimension and every index is within it.
bool check_indices(OpCall *call, const Tensor *indices, const Tensor *shape);

static inline int64_t *index_row(const Tensor *indices, int64_t entry) {
  return (int64_t *)indices->data + entry * indices->shape.dims[1];
}

typedef struct {
  const int64_t *index;
  int64_t rank, position;
} Entry;

int compare_indices(const Entry *a, const Entry *b);

// The entries in row-major order, with equals in their given order. NULL after a failure.
Entry *sorted_entries(const Tensor *indices, Arena *arena, Error *error);

// Copies one value. Inputs and outputs have one type, which may be any.
static inline bool copy_value(OpCall *call, int output, int64_t to, int input, int64_t from) {
  return copy_elements(&call->outputs[output], to, call->inputs[input], from, 1, call->error);
}

// Fills allocated row splits, from a vector of sorted row ids or from a sparse tensor's indices.
bool splits_from_row_ids(OpCall *call, const Tensor *ids, const Tensor *splits);

// Fails unless row splits start at 0 and rise to at most `value_count`.
bool check_splits(OpCall *call, const Tensor *splits, int64_t value_count);

// Allocates a sparse tensor's indices and values, which are these two outputs.
bool allocate_entries(OpCall *call, int indices, int values, int64_t count, int64_t rank);

// For `infer`: three outputs from `first` on, `step` apart, make a sparse tensor of this rank.
void output_sparse(OpCall *call, int first, int step, int64_t rank);

// Fails unless an output of row splits has a type that holds this one.
bool check_split_fits(OpCall *call, int output, int64_t split);

// qsort, but it heeds the interrupt. Equal items may change places.
bool sort_items(void *items, int64_t count, size_t size, int (*compare)(const void *, const void *),
                Arena *arena, Error *error);
