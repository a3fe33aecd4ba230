// Checks, orders and allocates the parts of sparse and ragged tensors.
#include "ops/sparse/entries.h"

#include <stdlib.h>

#include "base/pace.h"

enum { MOST_SORTED_AT_ONCE = 1 << 15 };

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

typedef struct {
  size_t size;
  int (*compare)(const void *, const void *);
  Pace pace;
  Error *error;
} Sorter;

// Sorts the halves and merges them, with the first moved to `spare`.
static bool sort_part(Sorter *sorter, char *items, size_t count, char *spare) {
  enum { CYCLES_FOR_A_COMPARISON = 50 };
  const size_t size = sorter->size, half = count / 2;
  if (count <= MOST_SORTED_AT_ONCE) {
    qsort(items, count, size, sorter->compare);
    return true;
  }
  const char *first = spare, *first_end = spare + half * size, *end = items + count * size;
  char *second = items + half * size;
  if (!sort_part(sorter, items, half, spare) || !sort_part(sorter, second, count - half, spare))
    return false;
  memcpy(spare, items, half * size);
  for (; first < first_end; items += size) {
    if (!may_go_on_after(&sorter->pace, CYCLES_FOR_A_COMPARISON, sorter->error)) return false;
    if (second < end && sorter->compare(second, first) < 0) {
      memcpy(items, second, size);
      second += size;
    } else {
      memcpy(items, first, size);
      first += size;
    }
  }
  return true;
}

bool sort_items(void *items, int64_t count, size_t size, int (*compare)(const void *, const void *),
                Arena *arena, Error *error) {
  const bool merges = count > MOST_SORTED_AT_ONCE;
  char *spare = merges ? arena_alloc_raw(arena, (size_t)count / 2 * size) : items;
  if (!spare) return out_of_memory(error);
  return sort_part(&(Sorter){size, compare, .error = error}, items, (size_t)count, spare);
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
  return is_sorted || sort_items(entries, count, sizeof *entries, compare_entries, arena, error)
             ? entries
             : NULL;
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

bool check_splits(OpCall *call, const Tensor *splits, int64_t value_count) {
  REQUIRE(call, splits->shape.rank == 1 && tensor_count(splits) > 0 && index_at(splits, 0) == 0,
          "row splits must be a vector that starts with 0");
  for (int64_t i = 1; i < splits->shape.dims[0]; i++) {
    const int64_t previous = index_at(splits, i - 1), split = index_at(splits, i);
    REQUIRE(call, split >= previous && split <= value_count,
            "row split %" PRId64 " is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, i,
            split, previous, value_count);
  }
  return true;
}

bool allocate_entries(OpCall *call, int indices, int values, int64_t count, int64_t rank) {
  return output_allocate(call, indices, &SHAPE(count, rank)) &&
         output_allocate(call, values, &SHAPE(count));
}

void output_sparse(OpCall *call, int first, int step, int64_t rank) {
  call->outputs[first].shape = SHAPE(UNKNOWN, rank);
  call->outputs[first + step].shape = SHAPE(UNKNOWN);
  call->outputs[first + 2 * step].shape = SHAPE(rank);
}

bool check_split_fits(OpCall *call, int output, int64_t split) {
  REQUIRE(call, call->outputs[output].type == DT_INT64 || split <= INT32_MAX,
          "the row splits reach %" PRId64 ", so their type must be int64", split);
  return true;
}
