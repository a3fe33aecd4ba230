// Sparse tensors: a matrix of indices with a row for each entry, their values, and a dense shape.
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

// The entries in row-major order, with equals in their given order. NULL when out of memory.
Entry *sorted_entries(const Tensor *indices, Arena *arena, Error *error);

// Copies one value. Inputs and outputs have one type, which may be any.
static inline bool copy_value(OpCall *call, int output, int64_t to, int input, int64_t from) {
  return copy_elements(&call->outputs[output], to, call->inputs[input], from, 1, call->error);
}

// For a `run` that needs memory by the size of its data.
bool run_with_arena(OpCall *call, bool (*run)(OpCall *call, Arena *arena));

// A tensor that lives as long as the arena.
static inline bool arena_tensor(Arena *arena, Tensor *tensor, DType type, const Shape *shape,
                                Error *error) {
  return tensor_create(tensor, type, shape, error) &&
         (tensor_give_to(tensor, arena) || out_of_memory(error));
}

// Fills allocated row splits, from a vector of sorted row ids or from a sparse tensor's indices.
bool splits_from_row_ids(OpCall *call, const Tensor *ids, const Tensor *splits);
