// What clients such as tfjs-node rely on in ops.
#include "support/ops.h"

#include <math.h>

static void broadcast_args_passes_an_unknown_size_on(void **state) {
  assert_tensor_equal(
      run_op("BroadcastArgs", TENSORS(INTS(SHAPE(2), 5, -1), INTS(SHAPE(3), 2, 1, 1)), NO_ATTRS),
      INTS(SHAPE(3), 2, 5, -1));
  assert_op_fails("BroadcastArgs", TENSORS(INTS(SHAPE(1), -2), INTS(SHAPE(1), 1)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "at least -1");
}

static void einsum_errors_have_the_words_that_clients_look_for(void **state) {
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(2, 4));
  static const char *const cases[][2] = {
      {"ab,bc->ac", "dimension 4 at axis 0 of the input shaped [2,4]"},
      {"ab,ab", "Expecting exactly one"},
      {"ab,ab->a->a", "Expecting exactly one"},
      {"ab->a", "Expected 1 inputs but got: 2"}};
  for (int i = 0; i < 4; i++) {
    assert_op_fails("Einsum", TENSORS(x, x), ATTRS(string_attr("equation", cases[i][0])),
                    CODE_INVALID_ARGUMENT, cases[i][1]);
  }
}

static void exp_is_within_about_one_unit_in_the_last_place(void **state) {
  enum { COUNT = 4000 };
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(COUNT));
  for (int i = 0; i < COUNT; i++) ((float *)x->data)[i] *= 80;
  const float *y = run_op("Exp", TENSORS(x), NO_ATTRS)->data;
  for (int i = 0; i < COUNT; i++) {
    assert_true(fabs(y[i] - exp(tensor_real(x, i))) <= 1.1 * (nextafterf(y[i], INFINITY) - y[i]));
  }
}

enum { PIXELS = 2, CHANNELS = 19, RADIUS = 2 };

// The sum of dy * LRN(x), with a bias of 2, an alpha of 0.5 and a beta of 0.75.
static double weighted_response(const double *x, const Tensor *dy) {
  double total = 0;
  for (int i = 0; i < PIXELS * CHANNELS; i++) {
    double base = 2;
    for (int j = i - RADIUS; j <= i + RADIUS; j++) {
      if (j >= 0 && j / CHANNELS == i / CHANNELS) base += 0.5 * x[j] * x[j];
    }
    total += tensor_real(dy, i) * x[i] / pow(base, 0.75);
  }
  return total;
}

static void lrn_grad_matches_finite_differences(void **state) {
  const Shape shape = SHAPE(1, 1, PIXELS, CHANNELS);
  const Tensor *x = random_tensor(DT_FLOAT, shape), *dy = random_tensor(DT_FLOAT, shape);
  const Attrs attrs = ATTRS(int_attr("depth_radius", RADIUS), float_attr("bias", 2),
                            float_attr("alpha", 0.5F), float_attr("beta", 0.75F));
  double values[PIXELS * CHANNELS], slopes[PIXELS * CHANNELS];
  for (int i = 0; i < PIXELS * CHANNELS; i++) values[i] = tensor_real(x, i);
  const double before = weighted_response(values, dy), step = 1e-7;
  for (int i = 0; i < PIXELS * CHANNELS; i++) {
    values[i] += step;
    slopes[i] = (weighted_response(values, dy) - before) / step;
    values[i] -= step;
  }
  assert_tensor_near(run_op("LRNGrad", TENSORS(dy, x, run_op("LRN", TENSORS(x), attrs)), attrs),
                     test_tensor(DT_FLOAT, shape, slopes, sizeof slopes / sizeof *slopes), 1e-5);
}

TEST_MAIN(cmocka_unit_test(broadcast_args_passes_an_unknown_size_on),
          cmocka_unit_test(einsum_errors_have_the_words_that_clients_look_for),
          cmocka_unit_test(exp_is_within_about_one_unit_in_the_last_place),
          cmocka_unit_test(lrn_grad_matches_finite_differences))
