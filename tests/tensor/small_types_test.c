// The 8-bit floats and 4-bit integers.
#include "support/ops.h"
#include "tensor/float8.h"

static void every_float8_survives_widening(void **state) {
  for (DType type = DT_FLOAT8_E5M2; type <= DT_FLOAT8_E4M3FN; type++) {
    for (int code = 0; code < 256; code++) {
      const double value = float8_to_double(type, code);
      if (!isnan(value)) assert_int_equal(float8_from_double(type, value), code);
    }
  }
}

static void float8_limits_and_rounding(void **state) {
  assert_true(float8_to_double(DT_FLOAT8_E5M2, 0x7b) == 57344);
  assert_true(float8_to_double(DT_FLOAT8_E5M2, 0x01) == 0x1p-16);
  assert_true(float8_to_double(DT_FLOAT8_E4M3FN, 0xfe) == -448);
  assert_true(float8_to_double(DT_FLOAT8_E4M3FN, 0x01) == 0x1p-9);
  assert_int_equal(float8_from_double(DT_FLOAT8_E5M2, 1e30), 0x7c);
  assert_int_equal(float8_from_double(DT_FLOAT8_E4M3FN, 464), 0x7e);
  assert_int_equal(float8_from_double(DT_FLOAT8_E4M3FN, 465), 0x7f);
}

static const Tensor *there_and_back(const Tensor *x, DType type, bool truncates) {
  const Tensor *narrow =
      run_op("Cast", TENSORS(x), ATTRS(type_attr("DstT", type), bool_attr("Truncate", truncates)));
  return run_op("Cast", TENSORS(narrow), ATTRS(type_attr("DstT", x->type)));
}

static void casts(void **state) {
  const Tensor *reals = FLOATS(SHAPE(3), 9, 11, -13.5), *integers = INTS(SHAPE(3), -8, 7, 9);
  assert_tensor_equal(there_and_back(reals, DT_FLOAT8_E5M2, false), FLOATS(SHAPE(3), 8, 12, -14));
  assert_tensor_equal(there_and_back(reals, DT_FLOAT8_E5M2, true), FLOATS(SHAPE(3), 8, 10, -12));
  assert_tensor_equal(there_and_back(integers, DT_INT4, false), INTS(SHAPE(3), -8, 7, -7));
  assert_tensor_equal(there_and_back(integers, DT_UINT4, false), INTS(SHAPE(3), 8, 7, 9));
  assert_false(dtype_is_valid(DT_FLOAT8_E4M3FN + 1));
}

TEST_MAIN(cmocka_unit_test(every_float8_survives_widening),
          cmocka_unit_test(float8_limits_and_rounding), cmocka_unit_test(casts))
