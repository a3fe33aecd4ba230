// Searching, counting, special functions and quantization.
#include "support/ops.h"

#include <math.h>

#define RUN(op, ...) run_op(op, TENSORS(__VA_ARGS__), NO_ATTRS)
#define DOUBLES(...) TENSOR(DT_DOUBLE, SHAPE(2), __VA_ARGS__)

static void searches_sorted_rows(void **state) {
  (void)state;
  const Tensor *sorted = FLOATS(SHAPE(2, 4), 0, 3, 9, 9, 1, 2, 3, 4),
               *values = FLOATS(SHAPE(2, 2), 9, -1, 2, NAN);
  assert_tensor_equal(RUN("LowerBound", sorted, values), INTS(SHAPE(2, 2), 2, 0, 1, 0));
  assert_tensor_equal(RUN("UpperBound", sorted, values), INTS(SHAPE(2, 2), 4, 0, 2, 4));
  assert_tensor_equal(run_op("Bucketize", TENSORS(values),
                             ATTRS(floats_attr("boundaries", (float[]){0, 2, 10}, 3))),
                      INTS(SHAPE(2, 2), 2, 0, 2, 3));
  const Tensor *rest =
      RUN("ListDiff", STRINGS(SHAPE(4), "b", "", "ab", "b"), STRINGS(SHAPE(2), "ab", ""));
  assert_tensor_equal(&rest[0], STRINGS(SHAPE(2), "b", "b"));
  assert_tensor_equal(&rest[1], INTS(SHAPE(2), 0, 3));
}

static void selects_what_sorting_would(void **state) {
  (void)state;
  for (int n = 0; n < 700; n += 233) {
    const Tensor *x = random_tensor(n % 2 ? DT_INT32 : DT_FLOAT, SHAPE(700));
    const Tensor *nth =
        run_op("NthElement", TENSORS(x, INTS(SCALAR, n)), ATTRS(bool_attr("reverse", true)));
    assert_true(tensor_real(nth, 0) == tensor_real(RUN("TopKV2", x, INTS(SCALAR, 700)), n));
  }
}

static void counts_and_unravels(void **state) {
  (void)state;
  const Tensor *values = INTS(SHAPE(2, 2), 1, 1, 0, 7), *weights = FLOATS(SHAPE(2, 2), 1, 2, 4, 8),
               *size = INTS(SCALAR, 2);
  assert_tensor_equal(RUN("Bincount", values, size, weights), FLOATS(SHAPE(2), 4, 3));
  assert_tensor_equal(RUN("DenseBincount", values, size, random_tensor(DT_INT32, SHAPE(0))),
                      INTS(SHAPE(2, 2), 0, 2, 1, 0));
  assert_op_fails("Bincount", TENSORS(INTS(SHAPE(4), 0, -1, 0, 0), size, weights), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "negative");
  assert_tensor_equal(RUN("HistogramFixedWidth", weights, FLOATS(SHAPE(2), 2, 5), INTS(SCALAR, 3)),
                      INTS(SHAPE(3), 2, 0, 2));
  assert_tensor_equal(RUN("UnravelIndex", INTS(SHAPE(3), 2, 5, 7), INTS(SHAPE(2), 3, 3)),
                      INTS(SHAPE(2, 3), 0, 1, 2, 2, 2, 1));
}

static void special_functions_have_their_known_values(void **state) {
  (void)state;
  const double euler = 0.5772156649015329, pi_squared = M_PI * M_PI;
  assert_tensor_near(RUN("Digamma", DOUBLES(1, -0.5)), DOUBLES(-euler, 2 - euler - 2 * M_LN2),
                     1e-14);
  assert_tensor_near(RUN("Polygamma", DOUBLES(1, 1), DOUBLES(1, 0.5)),
                     DOUBLES(pi_squared / 6, pi_squared / 2), 1e-14);
  assert_tensor_near(RUN("Zeta", DOUBLES(4, 2), DOUBLES(1, 2)),
                     DOUBLES(pi_squared * pi_squared / 90, pi_squared / 6 - 1), 1e-14);
  // Far below zero, the halves from -q down to 1/2 add a second series, less its tail of 1/q.
  assert_tensor_near(RUN("Zeta", DOUBLES(2, 2), DOUBLES(-0.5, 0.5 - 1e7)),
                     DOUBLES(4 + pi_squared / 2, pi_squared - 1e-7), 1e-14);
  assert_tensor_near(
      RUN("Zeta", DOUBLES(3, 5), DOUBLES(-1.25, -0.25)),
      RUN("Sub", RUN("Zeta", DOUBLES(3, 5), DOUBLES(0.75, 0.75)), DOUBLES(64 + 0.512, 1024)),
      1e-14);
  assert_tensor_near(RUN("Erfinv", DOUBLES(erf(0.25), erf(-1.5))), DOUBLES(0.25, -1.5), 1e-14);
  assert_tensor_near(RUN("Ndtri", DOUBLES(0.5, erfc(30 / M_SQRT2) / 2)), DOUBLES(0, -30), 1e-14);
}

static void rounds_to_levels(void **state) {
  (void)state;
  const Attrs two_bits = ATTRS(int_attr("num_bits", 2));
  const Tensor *x = FLOATS(SHAPE(2, 2), -5, 0.9, 0.6, 7), *low = FLOATS(SCALAR, -0.9),
               *high = FLOATS(SCALAR, 2.1);
  assert_tensor_near(run_op("FakeQuantWithMinMaxVars", TENSORS(x, low, high), two_bits),
                     FLOATS(SHAPE(2, 2), -1, 1, 1, 2), 1e-6);
  assert_tensor_equal(run_op("FakeQuantWithMinMaxVarsPerChannel",
                             TENSORS(x, FLOATS(SHAPE(2), -1, 0), FLOATS(SHAPE(2), 2, 6)), two_bits),
                      FLOATS(SHAPE(2, 2), -1, 0, 1, 6));
  const Tensor *gradients =
      run_op("FakeQuantWithMinMaxVarsGradient",
             TENSORS(FLOATS(SHAPE(2, 2), 1, 2, 3, 4), x, low, high), two_bits);
  assert_tensor_equal(&gradients[0], FLOATS(SHAPE(2, 2), 0, 2, 3, 0));
  assert_tensor_equal(&gradients[1], FLOATS(SCALAR, 1));
  assert_tensor_equal(&gradients[2], FLOATS(SCALAR, 4));
  assert_tensor_near(run_op("QuantizeAndDequantize", TENSORS(x), two_bits),
                     FLOATS(SHAPE(2, 2), -7, 0, 0, 7), 1e-6);
  const Tensor *levels = run_op("Bitcast", TENSORS(TENSOR(DT_UINT8, SHAPE(2), 0, 255)),
                                ATTRS(type_attr("type", DT_QUINT8)));
  assert_tensor_near(RUN("Dequantize", levels, low, high), FLOATS(SHAPE(2), -0.9, 2.1), 1e-6);
}

// TensorFlow divides by the step here. Multiplying by its inverse sends some halves the other way.
static void fake_quantizing_breaks_ties_by_division(void **state) {
  const float step = 4.0F / 255;
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(255)),
               *expected = random_tensor(DT_FLOAT, x->shape);
  for (int i = 0; i < 255; i++) {
    const float half = ((float *)x->data)[i] = ((float)i + 0.5F) * step;
    ((float *)expected->data)[i] = floorf(half / step + 0.5F) * step;
  }
  assert_tensor_equal(RUN("FakeQuantWithMinMaxVars", x, FLOATS(SCALAR, 0), FLOATS(SCALAR, 4)),
                      expected);
}

TEST_MAIN(cmocka_unit_test(fake_quantizing_breaks_ties_by_division),
          cmocka_unit_test(searches_sorted_rows), cmocka_unit_test(selects_what_sorting_would),
          cmocka_unit_test(counts_and_unravels),
          cmocka_unit_test(special_functions_have_their_known_values),
          cmocka_unit_test(rounds_to_levels))
