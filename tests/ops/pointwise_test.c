// The element-wise ops.
#include "support/ops.h"

#include <math.h>

#include "base/macros.h"

#define assert_op_gives(type, inputs, ...) \
  assert_tensor_near(run_op(type, inputs, NO_ATTRS), __VA_ARGS__, 1e-6)
#define BOOLS(shape, ...) TENSOR(DT_BOOL, shape, __VA_ARGS__)

// The element of `tensor` that broadcasts to element `index` of `shape`.
static double broadcast_element(const Tensor *tensor, const Shape *shape, int64_t index) {
  int64_t at = 0, stride = 1;
  for (int back = 1; back <= tensor->shape.rank; back++) {
    const int64_t dim = tensor->shape.dims[tensor->shape.rank - back];
    if (dim <= 0 || shape->dims[shape->rank - back] <= 0) FAIL_TEST("the tensor is empty");
    at += index % shape->dims[shape->rank - back] % dim * stride;
    index /= shape->dims[shape->rank - back];
    stride *= dim;
  }
  return tensor_real(tensor, at);
}

static void broadcasting_matches_a_plain_loop(void **state) {
  const Shape cases[][3] = {
      {SHAPE(70001), SHAPE(70001), SHAPE(70001)},
      {SCALAR, SHAPE(5003), SHAPE(5003)},
      {SHAPE(3001, 3), SHAPE(3), SHAPE(3001, 3)},
      {SHAPE(9, 1), SHAPE(4500), SHAPE(9, 4500)},
      {SHAPE(3, 37, 29, 24), SHAPE(3, 1, 1, 24), SHAPE(3, 37, 29, 24)},
      {SHAPE(700, 1, 2), SHAPE(700, 3, 1), SHAPE(700, 3, 2)},
      {SHAPE(2, 1, 3, 1, 2, 1, 150), SHAPE(5, 1, 4, 1, 7, 1), SHAPE(2, 5, 3, 4, 2, 7, 150)},
      {SHAPE(1, 1), SCALAR, SHAPE(1, 1)},
      {SHAPE(0, 1), SHAPE(3), SHAPE(0, 3)},
  };
  const DType types[] = {DT_FLOAT, DT_INT8, DT_INT64};
  for (int c = 0; c < COUNT_OF(cases); c++) {
    for (int t = 0; t < COUNT_OF(types); t++) {
      const Tensor *a = random_tensor(types[t], cases[c][0]),
                   *b = random_tensor(types[t], cases[c][1]);
      const Tensor *difference = run_op("Sub", TENSORS(a, b), NO_ATTRS);
      const Shape *shape = &cases[c][2];
      assert_true(shape_equal(&difference->shape, shape));
      for (int64_t i = 0; i < shape_count(shape); i++) {
        const float expected =
            (float)(broadcast_element(a, shape, i) - broadcast_element(b, shape, i));
        if (tensor_real(difference, i) != expected) FAIL_TEST("case %d, element %ld", c, (long)i);
      }
    }
  }
  assert_op_fails("Mul", TENSORS(random_tensor(DT_FLOAT, SHAPE(2, 3)), FLOATS(SHAPE(2), 1, 2)),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "[2,3] and [2]");
}

static void results_too_large_for_the_caches(void **state) {
  enum { ROWS = 1601, COLUMNS = 1001 };
  const Tensor *column = random_tensor(DT_INT64, SHAPE(ROWS, 1)),
               *row = random_tensor(DT_INT64, SHAPE(COLUMNS));
  const int64_t *negated =
      run_op("Neg", TENSORS(run_op("Mul", TENSORS(column, row), NO_ATTRS)), NO_ATTRS)->data;
  for (int i = 0; i < ROWS * COLUMNS; i++) {
    if (negated[i] != -tensor_int(column, i / COLUMNS) * tensor_int(row, i % COLUMNS))
      FAIL_TEST("element %d", i);
  }
}

static void divisions_round_as_documented(void **state) {
  const DType types[] = {DT_INT32, DT_INT64, DT_FLOAT, DT_DOUBLE, DT_HALF};
  for (int i = 0; i < COUNT_OF(types); i++) {
    const DType type = types[i];
    const Tensors inputs =
        TENSORS(TENSOR(type, SHAPE(5), 7, -7, 7, -7, 6), TENSOR(type, SHAPE(5), 2, 2, -2, -2, -3));
    assert_op_gives("FloorDiv", inputs, TENSOR(type, SHAPE(5), 3, -4, -4, 3, -2));
    assert_op_gives("TruncateDiv", inputs, TENSOR(type, SHAPE(5), 3, -3, -3, 3, -2));
    assert_op_gives("FloorMod", inputs, TENSOR(type, SHAPE(5), 1, 1, -1, -1, 0));
    assert_op_gives("TruncateMod", inputs, TENSOR(type, SHAPE(5), 1, -1, 1, -1, 0));
  }
  // The exact quotient of these two halves is 49.99.
  assert_op_gives("FloorDiv", TENSORS(TENSOR(DT_HALF, SCALAR, 0.5), TENSOR(DT_HALF, SCALAR, 0.01)),
                  TENSOR(DT_HALF, SCALAR, 50));
}

static void integers_wrap_and_report_bad_operands(void **state) {
  const Tensor *lowest = INTS(SCALAR, INT32_MIN), *minus_one = INTS(SCALAR, -1);
  assert_op_gives("Div", TENSORS(lowest, minus_one), lowest);
  assert_op_gives("FloorMod", TENSORS(lowest, minus_one), INTS(SCALAR, 0));
  assert_op_gives("Abs", TENSORS(lowest), lowest);
  assert_op_gives("AddV2", TENSORS(lowest, minus_one), INTS(SCALAR, INT32_MAX));
  assert_op_gives("Square", TENSORS(TENSOR(DT_UINT8, SCALAR, 20)), TENSOR(DT_UINT8, SCALAR, 144));
  assert_op_gives("Pow", TENSORS(INTS(SHAPE(3), 3, -2, 0), INTS(SHAPE(3), 4, 5, 0)),
                  INTS(SHAPE(3), 81, -32, 1));
  assert_op_fails("Pow", TENSORS(lowest, minus_one), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "negative power");
  const DType types[] = {DT_UINT8, DT_INT32, DT_INT64, DT_UINT64};
  for (int i = 0; i < COUNT_OF(types); i++) {
    assert_op_fails(
        "FloorDiv",
        TENSORS(random_tensor(types[i], SHAPE(20000, 2)), TENSOR(types[i], SHAPE(2), 1, 0)),
        NO_ATTRS, CODE_INVALID_ARGUMENT, "division by zero");
  }
}

static void bit_operations_know_their_width(void **state) {
  const Tensor *shifts = TENSOR(DT_INT8, SHAPE(3), -1, 2, 100), *five = TENSOR(DT_INT8, SCALAR, -5);
  assert_op_gives("LeftShift", TENSORS(five, shifts), TENSOR(DT_INT8, SHAPE(3), -5, -20, -128));
  assert_op_gives("RightShift", TENSORS(five, shifts), TENSOR(DT_INT8, SHAPE(3), -5, -2, -1));
  assert_op_gives("PopulationCount", TENSORS(five), TENSOR(DT_UINT8, SCALAR, 7));
  const Tensor *one = TENSOR(DT_UINT64, SCALAR, 1),
               *huge = run_op("Invert", TENSORS(one), NO_ATTRS);
  assert_op_gives("Less", TENSORS(one, huge), BOOLS(SCALAR, 1));
  assert_op_gives("RightShift", TENSORS(huge, huge), one);
}

static void nan_comes_through_extremes_and_not_safe_products(void **state) {
  const Tensor *x = FLOATS(SHAPE(3), NAN, 1, INFINITY), *y = FLOATS(SHAPE(3), 0, NAN, 0);
  const char *const extremes[] = {"Maximum", "Minimum"};
  for (int i = 0; i < 2; i++) {
    assert_op_gives("IsNan", TENSORS(run_op(extremes[i], TENSORS(x, y), NO_ATTRS)),
                    BOOLS(SHAPE(3), 1, 1, 0));
  }
  assert_op_gives("IsFinite", TENSORS(run_op("MulNoNan", TENSORS(x, y), NO_ATTRS)),
                  BOOLS(SHAPE(3), 1, 0, 1));
  assert_op_gives("Xlogy", TENSORS(FLOATS(SHAPE(2), 0, 2), FLOATS(SHAPE(2), 0, M_E)),
                  FLOATS(SHAPE(2), 0, 2));
  const Attrs message = ATTRS(string_attr("message", "loss"));
  assert_op_fails("CheckNumerics", TENSORS(y), message, CODE_INVALID_ARGUMENT,
                  "loss: the tensor has NaN");
  assert_tensor_equal(run_op("CheckNumerics", TENSORS(FLOATS(SCALAR, 3)), message),
                      FLOATS(SCALAR, 3));
}

static void subnormal_numbers_are_zero_only_inside_ops(void **state) {
  assert_op_gives("Equal", TENSORS(FLOATS(SHAPE(2), 1e-40, 1e-37), FLOATS(SCALAR, 0)),
                  BOOLS(SHAPE(2), 1, 0));
  const volatile float tiny = 1e-40F;
  assert_true(tiny * 2 > 0);
}

static void gradients_match_differences(void **state) {
  static const struct {
    const char *forward, *gradient;
    bool takes_output, takes_it_first, needs_positive;
  } ops[] = {
      {"Relu", "ReluGrad", false, false, false},
      {"Relu6", "Relu6Grad", false, false, false},
      {"LeakyRelu", "LeakyReluGrad", false, false, false},
      {"Softplus", "SoftplusGrad", false, false, false},
      {"Softsign", "SoftsignGrad", false, false, false},
      {"Elu", "EluGrad", true, false, false},
      {"Selu", "SeluGrad", true, false, false},
      {"Sigmoid", "SigmoidGrad", true, true, false},
      {"Tanh", "TanhGrad", true, true, false},
      {"Reciprocal", "ReciprocalGrad", true, true, false},
      {"Sqrt", "SqrtGrad", true, true, true},
      {"Rsqrt", "RsqrtGrad", true, true, true},
  };
  const Tensor *step = TENSOR(DT_DOUBLE, SCALAR, 1e-7), *scale = TENSOR(DT_DOUBLE, SCALAR, 3e7);
  const Tensor *upstream = TENSOR(DT_DOUBLE, SHAPE(3), 3, 3, 3);
  for (int i = 0; i < COUNT_OF(ops); i++) {
    const Tensor *x = TENSOR(DT_DOUBLE, SHAPE(3), ops[i].needs_positive ? 2 : -1.5, 0.75, 7);
    const Tensor *y = run_op(ops[i].forward, TENSORS(x), NO_ATTRS);
    const Tensor *next =
        run_op(ops[i].forward, TENSORS(run_op("AddV2", TENSORS(x, step), NO_ATTRS)), NO_ATTRS);
    const Tensor *slope =
        run_op("Mul", TENSORS(run_op("Sub", TENSORS(next, y), NO_ATTRS), scale), NO_ATTRS);
    const Tensor *known = ops[i].takes_output ? y : x;
    assert_op_gives(ops[i].gradient,
                    ops[i].takes_it_first ? TENSORS(known, upstream) : TENSORS(upstream, known),
                    slope);
  }
  assert_op_fails("TanhGrad", TENSORS(upstream, step), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "must have that of");
}

static void strings_compare_join_and_select(void **state) {
  const char *const long_text = "a text too long to be stored in place";
  const Tensor *words = STRINGS(SHAPE(2), "", long_text),
               *other = STRINGS(SHAPE(2, 1), long_text, "b");
  assert_op_gives("Equal", TENSORS(words, other), BOOLS(SHAPE(2, 2), 0, 1, 0, 0));
  assert_op_gives("Add", TENSORS(words, STRINGS(SCALAR, "!")),
                  STRINGS(SHAPE(2), "!", "a text too long to be stored in place!"));
  assert_op_gives("SelectV2", TENSORS(BOOLS(SHAPE(2), 1, 0), words, other),
                  STRINGS(SHAPE(2, 2), "", long_text, "", "b"));
  assert_op_gives("ToBool", TENSORS(STRINGS(SCALAR, "")), BOOLS(SCALAR, 0));
  assert_op_gives("ToBool", TENSORS(words), BOOLS(SCALAR, 1));
  assert_op_fails("Cast", TENSORS(words), ATTRS(type_attr("DstT", DT_FLOAT)), CODE_UNIMPLEMENTED,
                  "string to float32");
}

static void ops_with_their_own_shape_rules(void **state) {
  const Tensor *x = INTS(SHAPE(2, 2), 1, 2, 3, 4), *y = INTS(SHAPE(2, 2), 5, 6, 7, 8),
               *bias = INTS(SHAPE(2), 10, 20);
  assert_op_gives("Select", TENSORS(BOOLS(SHAPE(2), 1, 0), x, y), INTS(SHAPE(2, 2), 1, 2, 7, 8));
  assert_op_fails("Select", TENSORS(BOOLS(SHAPE(3), 1, 0, 1), x, y), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "each row");
  assert_op_gives("BiasAdd", TENSORS(x, bias), INTS(SHAPE(2, 2), 11, 22, 13, 24));
  assert_tensor_equal(run_op("BiasAdd", TENSORS(INTS(SHAPE(1, 2, 2), 1, 2, 3, 4), bias),
                             ATTRS(string_attr("data_format", "NCHW"))),
                      INTS(SHAPE(1, 2, 2), 11, 12, 23, 24));
  assert_op_fails("BiasAdd", TENSORS(x, INTS(SHAPE(1), 1)), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "2 channels");
  assert_op_gives("AddN", TENSORS(x, y, x), INTS(SHAPE(2, 2), 7, 10, 13, 16));
  assert_op_fails("AddN", TENSORS(x, bias), NO_ATTRS, CODE_INVALID_ARGUMENT, "[2]");
  assert_op_gives("ClipByValue", TENSORS(x, INTS(SCALAR, 2), INTS(SCALAR, 3)),
                  INTS(SHAPE(2, 2), 2, 2, 3, 3));
  assert_tensor_equal(run_op("NotEqual", TENSORS(x, INTS(SHAPE(3), 1, 2, 3)),
                             ATTRS(bool_attr("incompatible_shape_error", false))),
                      BOOLS(SCALAR, 1));
}

static void casts_round_or_truncate(void **state) {
  const Tensor *x = FLOATS(SHAPE(2), 1.006, -1.006);
  const Attr type = type_attr("DstT", DT_BFLOAT16);
  assert_tensor_equal(run_op("Cast", TENSORS(x), ATTRS(type)),
                      TENSOR(DT_BFLOAT16, SHAPE(2), 1.0078125, -1.0078125));
  assert_tensor_equal(run_op("Cast", TENSORS(x), ATTRS(type, bool_attr("Truncate", true))),
                      TENSOR(DT_BFLOAT16, SHAPE(2), 1, -1));
}

static void complex_numbers(void **state) {
  const Tensor *z = run_op("Complex", TENSORS(FLOATS(SHAPE(2), 3, 0), FLOATS(SCALAR, 4)), NO_ATTRS);
  const Tensor *square = run_op("Mul", TENSORS(z, z), NO_ATTRS);
  assert_op_gives("Real", TENSORS(square), FLOATS(SHAPE(2), -7, -16));
  assert_op_gives("Imag", TENSORS(run_op("Conj", TENSORS(square), NO_ATTRS)),
                  FLOATS(SHAPE(2), -24, 0));
  assert_op_gives("ComplexAbs", TENSORS(z), FLOATS(SHAPE(2), 5, 4));
  assert_op_gives("Angle", TENSORS(z), FLOATS(SHAPE(2), atan2(4, 3), M_PI_2));
  assert_op_fails("FloorDiv", TENSORS(z, z), NO_ATTRS, CODE_UNIMPLEMENTED, "complex64");
}

TEST_MAIN(cmocka_unit_test(broadcasting_matches_a_plain_loop),
          cmocka_unit_test(results_too_large_for_the_caches),
          cmocka_unit_test(divisions_round_as_documented),
          cmocka_unit_test(integers_wrap_and_report_bad_operands),
          cmocka_unit_test(bit_operations_know_their_width),
          cmocka_unit_test(nan_comes_through_extremes_and_not_safe_products),
          cmocka_unit_test(subnormal_numbers_are_zero_only_inside_ops),
          cmocka_unit_test(gradients_match_differences),
          cmocka_unit_test(strings_compare_join_and_select),
          cmocka_unit_test(ops_with_their_own_shape_rules),
          cmocka_unit_test(casts_round_or_truncate), cmocka_unit_test(complex_numbers))
