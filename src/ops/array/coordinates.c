// Indices that each name one slice of a tensor.
#include "ops/array/coordinates.h"

#include "base/macros.h"

ALWAYS_INLINE void find_typed_slices(const Coordinates *coordinates, DType type, int64_t first,
                                     int64_t count, int64_t *restrict slices) {
  const Tensor indices = {.type = type, .data = coordinates->indices->data};
  const int64_t depth = coordinates->depth;
  for (int64_t i = 0; i < count; i++) {
    uint64_t slice = 0;
    bool is_inside = true;
    for (int64_t axis = 0; axis < depth; axis++) {
      const uint64_t index = (uint64_t)index_at(&indices, (first + i) * depth + axis);
      is_inside &= index < (uint64_t)coordinates->dims[axis];
      slice = slice * (uint64_t)coordinates->dims[axis] + index;
    }
    slices[i] = is_inside ? (int64_t)slice : -1;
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
