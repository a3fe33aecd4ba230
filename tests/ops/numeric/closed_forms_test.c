// Numeric ops against values that can be worked out by hand.
#include "support/ops.h"

#include <math.h>

#define DOUBLES(shape, ...) TENSOR(DT_DOUBLE, shape, __VA_ARGS__)

static void incomplete_functions_match_their_simple_cases(void **state) {
  const Tensor *two = DOUBLES(SCALAR, 2), *x = DOUBLES(SHAPE(3), 0, 0.5, 9);
  const double near = 1.5 * exp(-0.5), far = 10 * exp(-9);  // (1 + x) e^-x
  assert_tensor_near(run_op("Igammac", TENSORS(two, x), NO_ATTRS), DOUBLES(SHAPE(3), 1, near, far),
                     1e-14);
  assert_tensor_near(run_op("Igamma", TENSORS(two, x), NO_ATTRS),
                     DOUBLES(SHAPE(3), 0, 1 - near, 1 - far), 1e-14);
  assert_tensor_near(
      run_op("Betainc", TENSORS(two, two, DOUBLES(SHAPE(3), 0.25, 0.75, 1)), NO_ATTRS),
      DOUBLES(SHAPE(3), 5.0 / 32, 27.0 / 32, 1), 1e-14);  // 3x^2 - 2x^3
}

// The mean of e^(x cos t - |x|) cos(order t) over a circle.
static double bessel_integral(int order, double x) {
  enum { POINTS = 200 };
  double sum = 0;
  for (int i = 0; i < POINTS; i++) {
    const double t = 2 * M_PI * i / POINTS;
    sum += exp(x * cos(t) - fabs(x)) * cos(order * t);
  }
  return sum / POINTS;
}

static void bessel_functions_match_their_integrals(void **state) {
  for (int order = 0; order < 2; order++) {
    assert_tensor_near(run_op(order ? "BesselI1e" : "BesselI0e",
                              TENSORS(DOUBLES(SHAPE(3), 0.5, -19, 25)), NO_ATTRS),
                       DOUBLES(SHAPE(3), bessel_integral(order, 0.5), bessel_integral(order, -19),
                               bessel_integral(order, 25)),
                       1e-13);
  }
}

static void lu_pivots_on_the_largest_row(void **state) {
  const Tensor *factors =
      run_op("Lu", TENSORS(FLOATS(SHAPE(3, 3), 0, 1, 1, 2, 0, 3, 4, 0, 2)), NO_ATTRS);
  assert_tensor_equal(&factors[0], FLOATS(SHAPE(3, 3), 4, 0, 2, 0, 1, 1, 0.5, 0, 2));
  assert_tensor_equal(&factors[1], INTS(SHAPE(3), 2, 0, 1));
  assert_op_fails("Lu", TENSORS(FLOATS(SHAPE(1, 1), 0)), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "not invertible");
}

static void ctc_loss_sums_over_alignments(void **state) {
  // Two steps of even odds. "aa", "a-" and "-a" spell "a", so each step is "a" in two of three.
  const Tensor *logits = DOUBLES(SHAPE(2, 1, 2), 0, 0, 0, 0), *index = LONGS(SHAPE(1, 2), 0, 0);
  const Tensors sample = TENSORS(logits, index, INTS(SHAPE(1), 0), INTS(SHAPE(1), 2));
  const Tensor *results = run_op("CTCLoss", sample, NO_ATTRS);
  assert_tensor_near(&results[0], DOUBLES(SHAPE(1), -log(0.75)), 1e-14);
  assert_tensor_near(&results[1], DOUBLES(SHAPE(2, 1, 2), -1.0 / 6, 1.0 / 6, -1.0 / 6, 1.0 / 6),
                     1e-14);
  assert_tensor_near(run_op("CTCLoss", sample, ATTRS(bool_attr("ctc_merge_repeated", false))),
                     DOUBLES(SHAPE(1), -log(0.5)), 1e-14);
  assert_op_fails("CTCLoss", TENSORS(logits, index, INTS(SHAPE(1), -1), INTS(SHAPE(1), 2)),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "in [0, 1)");
  assert_op_fails("CTCLoss", TENSORS(logits, index, INTS(SHAPE(1), 0), INTS(SHAPE(1), 0)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "only 0 steps");
}

static void rows_are_changed_at_indices_that_wrap(void **state) {
  const Tensor *x = INTS(SHAPE(3, 1), 1, 2, 3);
  assert_tensor_equal(
      run_op("InplaceAdd", TENSORS(x, INTS(SHAPE(2), -1, 3), INTS(SHAPE(2, 1), 10, 20)), NO_ATTRS),
      INTS(SHAPE(3, 1), 21, 2, 13));
  assert_tensor_equal(x, INTS(SHAPE(3, 1), 1, 2, 3));
}

TEST_MAIN(cmocka_unit_test(incomplete_functions_match_their_simple_cases),
          cmocka_unit_test(bessel_functions_match_their_integrals),
          cmocka_unit_test(lu_pivots_on_the_largest_row),
          cmocka_unit_test(ctc_loss_sums_over_alignments),
          cmocka_unit_test(rows_are_changed_at_indices_that_wrap))
