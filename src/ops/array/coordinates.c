// Indices that each name one slice of a tensor.
#include "ops/array/coordinates.h"

#include "base/macros.h"

// Axis by axis, so that the inner loop is long. A slice that is outside stays negative.
ALWAYS_INLINE void find_typed_slices(const Coordinates *coordinates, DType type, int64_t first,
                                     int64_t count, int64_t *slices) {
  const Tensor indices = {.type = type, .data = coordinates->indices->data};
  const int64_t depth = coordinates->depth;
  memset(slices, 0, (size_t)count * sizeof *slices);
  for (int64_t axis = 0; axis < depth; axis++) {
    const int64_t dim = coordinates->dims[axis];
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
      const int64_t index = index_at(&indices, (first + i) * depth + axis);
      slices[i] = (uint64_t)index < (uint64_t)dim ? slices[i] * dim + index : -1;
    }
  }
}

int64_t find_slices(const Coordinates *coordinates, int64_t first, int64_t end, int64_t *slices) {
  const int64_t count = MIN(end - first, SLICE_BATCH);
  const DType type = coordinates->indices->type;
  if (type == DT_INT32) {
    find_typed_slices(coordinates, DT_INT32, first, count, slices);
  } else if (type == DT_INT64) {
    find_typed_slices(coordinates, DT_INT64, first, count, slices);
  } else {
    find_typed_slices(coordinates, type, first, count, slices);
  }
  return count;
}

static int64_t first_outside(const Coordinates *coordinates) {
  int64_t slices[SLICE_BATCH];
  for (int64_t first = 0; first < coordinates->count; first += SLICE_BATCH) {
    const int64_t count = find_slices(coordinates, first, coordinates->count, slices);
    for (int64_t i = 0; i < count; i++) {
      if (slices[i] < 0) return first + i;
    }
  }
  return -1;
}

bool coordinates_check(const Coordinates *coordinates, Error *error) {
  const Coordinates all = *coordinates;
  const int64_t position = first_outside(coordinates);
  if (position < 0) return true;
  error_set(error, CODE_INVALID_ARGUMENT, "indices[%" PRId64 "] = ", position);
  for (int i = 0; i < all.depth; i++) {
    error_append(error, "%s%" PRId64, i ? ", " : "",
                 index_at(all.indices, position * all.depth + i));
  }
  for (int i = 0; i < all.depth; i++) {
    error_append(error, "%s[0, %" PRId64 ")", i ? ", " : " is not in ", all.dims[i]);
  }
  return false;
}

bool read_bad_indices_policy(OpCall *call, bool *ignores_bad_indices) {
  const Attr *policy = op_attr(call, "bad_indices_policy");
  *ignores_bad_indices = false;
  if (!policy || policy->string.size == 0) return true;
  *ignores_bad_indices = bytes_equal(policy->string, bytes_of("IGNORE"));
  REQUIRE(call,
          *ignores_bad_indices || bytes_equal(policy->string, bytes_of("ERROR")) ||
              bytes_equal(policy->string, bytes_of("DEFAULT")),
          "'bad_indices_policy' is '%.*s', but must be '', 'DEFAULT', 'ERROR' or 'IGNORE'",
          (int)policy->string.size, policy->string.data);
  return true;
}
