// Checks and orders the entries of sparse tensors.
#include "ops/sparse/entries.h"

#include <stdlib.h>

bool input_sparse(OpCall *call, int indices, int values, int shape, Shape *matrix) {
  Shape count = SHAPE(UNKNOWN), rank;
  if (!input_of_rank(call, indices, 2, matrix) || !input_of_rank(call, shape, 1, &rank) ||
      (values >= 0 && !input_of_rank(call, values, 1, &count)))
    return false;
  const Shape wanted = SHAPE(count.dims[0], rank.dims[0]);
  REQUIRE(call, shape_merge(matrix, &wanted), "the indices must have shape %s, but have %s",
          shape_text(&wanted).text, shape_text(matrix).text);
  return true;
}

bool check_indices(OpCall *call, const Tensor *indices, const Tensor *shape) {
  const int64_t *dims = shape->data, rank = tensor_count(shape);
  for (int64_t axis = 0; axis < rank; axis++) {
    REQUIRE(call, dims[axis] >= 0, "the dense shape has the negative dimension %" PRId64,
            dims[axis]);
    for (int64_t entry = 0; entry < indices->shape.dims[0]; entry++) {
      const int64_t index = index_row(indices, entry)[axis];
      REQUIRE(call, index >= 0 && index < dims[axis],
              "entry %" PRId64 " has the index %" PRId64 ", which is not in [0, %" PRId64 ")",
              entry, index, dims[axis]);
    }
  }
  return true;
}

int compare_indices(const Entry *a, const Entry *b) {
  for (int64_t i = 0; i < a->rank; i++) {
    if (a->index[i] != b->index[i]) return a->index[i] < b->index[i] ? -1 : 1;
  }
  return 0;
}

static int compare_entries(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  const int order = compare_indices(a, b);
  return order ? order : (a->position > b->position) - (a->position < b->position);
}

Entry *sorted_entries(const Tensor *indices, Arena *arena, Error *error) {
  const int64_t count = indices->shape.dims[0];
  Entry *entries = ARENA_NEW(arena, Entry, count);
  if (!entries) return out_of_memory(error), NULL;
  bool is_sorted = true;
  for (int64_t i = 0; i < count; i++) {
    entries[i] = (Entry){index_row(indices, i), indices->shape.dims[1], i};
    is_sorted = is_sorted && (!i || compare_indices(&entries[i - 1], &entries[i]) <= 0);
  }
  if (!is_sorted) qsort(entries, (size_t)count, sizeof *entries, compare_entries);
  return entries;
}

bool run_with_arena(OpCall *call, bool (*run)(OpCall *call, Arena *arena)) {
  int64_t buffer[512];
  Arena arena = arena_over(buffer, sizeof buffer);
  const bool ok = run(call, &arena);
  arena_free(&arena);
  return ok;
}

bool splits_from_row_ids(OpCall *call, const Tensor *ids, const Tensor *splits) {
  const int64_t count = ids->shape.dims[0], stride = shape_product(&ids->shape, 1, ids->shape.rank),
                rows = tensor_count(splits) - 1;
  for (int64_t i = 0, row = 0; i <= count; i++) {
    const int64_t id = i < count ? index_at(ids, i * stride) : rows;
    REQUIRE(call, i == count || (id >= MAX(row - 1, 0) && id < rows),
            "rows must be sorted and in [0, %" PRId64 "), but entry %" PRId64 " is in row %" PRId64,
            rows, i, id);
    while (row <= id) set_index(splits, row++, i);
  }
  return true;
}
