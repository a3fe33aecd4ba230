// Making, reading and printing tensors.
#include <stdio.h>

#include "api/checks.h"

static void every_numeric_type_holds_its_values(void **state) {
  const beck_scope s = scope_of(state);
  for (beck_type type = BECK_FLOAT32; type <= BECK_UINT4; type++) {
    if (type > BECK_FLOAT8_E4M3FN && type < BECK_INT4) continue;
    if (type == BECK_STRING || type == BECK_RESOURCE || type == BECK_VARIANT) continue;
    const bool is_complex = type == BECK_COMPLEX64 || type == BECK_COMPLEX128;
    char expected[64];
    snprintf(expected, sizeof expected, "%s [2] = [%s]", beck_type_name(type),
             type == BECK_BOOL ? "false, true"
             : is_complex      ? "0+0i, 1+0i"
                               : "0, 1");
    const beck_lease bytes = beck_tensor_lease(s, BECK_TENSOR(s, type, BECK_SHAPE(2), 0, 1), type);
    assert_prints(s, beck_tensor_create(s, type, BECK_SHAPE(2), bytes.data, bytes.size), expected);
  }
}

static void bad_values_are_named(void **state) {
  const beck_scope s = scope_of(state);
  float values[6] = {0};
  beck_tensor_create(s, (beck_type)374, BECK_SHAPE(6), values, sizeof values);
  assert_error(s, BECK_INVALID_ARGUMENT, "374 is not the code of a data type");
  beck_tensor_create(s, BECK_FLOAT32, BECK_SHAPE(2, 4), values, sizeof values);
  assert_error(s, BECK_INVALID_ARGUMENT, "float32 [2,4] takes 32 bytes, but 24 were given");
  beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(-1, 4));
  assert_error(s, BECK_INVALID_ARGUMENT, "[?,4]");
  beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(1LL << 40, 1LL << 40));
  assert_error(s, BECK_INVALID_ARGUMENT, "1099511627776");
  beck_zeros(s, BECK_FLOAT32, (beck_shape){.rank = 17});
  assert_error(s, BECK_INVALID_ARGUMENT, "17");
  BECK_TENSOR(s, BECK_UINT8, BECK_SHAPE(2), 255, 256);
  assert_error(s, BECK_INVALID_ARGUMENT, "uint8 cannot hold 256");
  BECK_TENSOR(s, BECK_INT4, BECK_SHAPE(2), -8, 8);
  assert_error(s, BECK_INVALID_ARGUMENT, "int4 cannot hold 8");
  BECK_TENSOR(s, BECK_FLOAT8_E4M3FN, BECK_SHAPE(2), 0.1, 1000);
  assert_error(s, BECK_INVALID_ARGUMENT, "float8_e4m3fn cannot hold 1000");
  BECK_TENSOR(s, BECK_UINT64, BECK_SCALAR, -1);
  assert_error(s, BECK_INVALID_ARGUMENT, "uint64 cannot hold -1");
  BECK_TENSOR(s, BECK_FLOAT16, BECK_SCALAR, 70000);
  assert_error(s, BECK_INVALID_ARGUMENT, "float16 cannot hold 70000");
  BECK_TENSOR(s, BECK_INT32, BECK_SHAPE(3), 1, 2);
  assert_error(s, BECK_INVALID_ARGUMENT, "has 3 elements, but 2 were given");
  beck_tensor_load(s, NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "the path is NULL");
}

static void reads_check_type_size_and_index(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor x = BECK_FLOATS(s, 1.5, 2);
  float values[3];
  assert_null(beck_tensor_data(s, x, BECK_INT32));
  assert_error(s, BECK_INVALID_ARGUMENT, "the tensor is float32, not int32");
  beck_tensor_read(s, x, BECK_FLOAT32, values, sizeof values);
  assert_error(s, BECK_INVALID_ARGUMENT, "has 8 bytes, but the room given is 12");
  beck_tensor_real(s, x, 2);
  assert_error(s, BECK_OUT_OF_RANGE, "no element 2");
  beck_tensor_int(s, x, 0);
  assert_error(s, BECK_INVALID_ARGUMENT, "int64 cannot hold 1.5");
  assert_true(beck_tensor_real(s, x, 0) == 1.5);
  assert_int_equal(beck_tensor_int(s, beck_int(s, INT64_MAX), 0), INT64_MAX);
}

static void strings_hold_any_bytes(void **state) {
  const beck_scope s = scope_of(state);
  const beck_bytes strings[] = {{"a\0b", 3}, {NULL, 0}, {"größe \"\x1b[2J\xff\n", 14}};
  const beck_tensor tensor = beck_tensor_from_strings(s, BECK_SHAPE(3), BECK_ALL(strings));
  assert_int_equal(beck_tensor_string(s, tensor, 0).size, 3);
  assert_prints(s, tensor, "string [3] = [\"a\\x00b\", \"\", \"größe \\\"\\x1b[2J\\xff\"]");
  beck_tensor_data(s, tensor, BECK_STRING);
  assert_error(s, BECK_INVALID_ARGUMENT, "use beck_tensor_string");
}

static void printing_aligns_and_abridges(void **state) {
  const beck_scope s = scope_of(state);
  assert_prints(s, BECK_FLOATS(s, 0.1, 1e-7, 16777216, NAN, -INFINITY),
                "float32 [5] = [0.1, 1e-07, 16777216, nan, -inf]");
  assert_prints(s, BECK_TENSOR(s, BECK_INT32, BECK_SHAPE(2, 2, 2), 1, 2, 3, 4, 5, 60, 7, 8),
                "int32 [2,2,2] =\n[[[ 1,  2],\n  [ 3,  4]],\n\n [[ 5, 60],\n  [ 7,  8]]]");
  assert_prints(s, beck_range(s, beck_int(s, 0), beck_int(s, 2000), beck_int(s, 1)),
                "int32 [2000] = [0, 1, 2, ..., 1997, 1998, 1999]");
  assert_prints(s, beck_zeros(s, BECK_BOOL, BECK_SHAPE(0, 4)), "bool [0,4] = []");
  assert_prints(s, BECK_TENSOR(s, BECK_FLOAT64, BECK_SCALAR, 0.1 + 0.2),
                "float64 [] = 0.30000000000000004");
}

static void npy_files_round_trip(void **state) {
  const beck_scope s = scope_of(state);
  const char *path = BUILD_DIR "/api_tensor_test.npy";
  beck_tensor_save(s, BECK_TENSOR(s, BECK_INT16, BECK_SHAPE(1, 2), -3, 4), path);
  assert_prints(s, beck_tensor_load(s, path), "int16 [1,2] =\n[[-3,  4]]");
  remove(path);
  beck_tensor_load(s, path);
  assert_error(s, BECK_NOT_FOUND, path);
}

TEST_MAIN(SCOPED(every_numeric_type_holds_its_values), SCOPED(bad_values_are_named),
          SCOPED(reads_check_type_size_and_index), SCOPED(strings_hold_any_bytes),
          SCOPED(printing_aligns_and_abridges), SCOPED(npy_files_round_trip))
