// Checks that several of this folder's ops make.
#include "ops/reduction/common.h"

#include <inttypes.h>

bool input_as_axis(OpCall *call, int index, int rank, int *axis) {
  Shape scalar;
  if (!input_of_rank(call, index, 0, &scalar)) return false;
  const Tensor *value = input_value(call, index);
  *axis = UNKNOWN;
  return !value || resolve_axis(call, tensor_int(value, 0), rank, axis);
}

bool input_as_count(OpCall *call, int index, int64_t *count) {
  Shape scalar;
  if (!input_of_rank(call, index, 0, &scalar)) return false;
  const Tensor *value = input_value(call, index);
  *count = value ? tensor_int(value, 0) : UNKNOWN;
  REQUIRE(call, !value || *count >= 0, "'%s' must not be negative, but is %" PRId64,
          call->def->inputs[index].name, *count);
  return true;
}

bool check_indices_fit(OpCall *call, DType type, int64_t count) {
  const int bits = 8 * (int)dtype_size(type) - dtype_in(type, DTYPES_SIGNED);
  REQUIRE(call, bits >= 63 || count <= (int64_t)1 << bits,
          "%" PRId64 " elements need a wider index type than %s", count, dtype_name(type));
  return true;
}
