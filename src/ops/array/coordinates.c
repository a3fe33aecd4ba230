// Indices that each name one slice of a tensor.
#include "ops/array/coordinates.h"

bool coordinates_check(const Coordinates *coordinates, Error *error) {
  const Coordinates all = *coordinates;
  int64_t position = 0;
  while (position < all.count && slice_at(&all, position) >= 0) position++;
  if (position == all.count) return true;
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
