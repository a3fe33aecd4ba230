// The random ops. The seeded numbers are what TensorFlow 2.19.1 gives.
#include "support/ops.h"

#include <math.h>

#include "base/macros.h"

#define SEED INTS(SHAPE(2), 1, 2)

static const Tensor *length(int count) { return INTS(SHAPE(1), count); }

static const Tensor *stateless(const char *type, DType dtype, int count) {
  return run_op(type, TENSORS(length(count), SEED), ATTRS(type_attr("dtype", dtype)));
}

static void stateless_ops_give_known_numbers(void **state) {
  assert_tensor_equal(stateless("StatelessRandomUniform", DT_FLOAT, 3),
                      FLOATS(SHAPE(3), 0.8440604, 0.19204533, 0.9962232));
  assert_tensor_equal(stateless("StatelessRandomUniform", DT_HALF, 3),
                      TENSOR(DT_HALF, SHAPE(3), 0.543, 0.2354, 0.06055));
  assert_tensor_near(stateless("StatelessRandomNormal", DT_FLOAT, 3),
                     FLOATS(SHAPE(3), 0.5441101, 0.20738031, 0.07356432), 1e-6);
  assert_tensor_near(
      stateless("StatelessTruncatedNormal", DT_DOUBLE, 3),
      TENSOR(DT_DOUBLE, SHAPE(3), -0.1423118100189212, 0.7406072461585091, -0.552387756244845),
      1e-14);
  assert_tensor_equal(
      run_op("StatelessRandomUniformInt",
             TENSORS(length(5), SEED, INTS(SCALAR, -10), INTS(SCALAR, 10)), NO_ATTRS),
      INTS(SHAPE(5), -10, -1, 4, 9, -3));
  assert_tensor_equal(
      run_op("StatelessMultinomial",
             TENSORS(FLOATS(SHAPE(2, 3), 0, 1, 0, 1, -INFINITY, 1), INTS(SCALAR, 5), SEED),
             NO_ATTRS),
      TENSOR(DT_INT64, SHAPE(2, 5), 1, 2, 0, 2, 1, 2, 2, 0, 2, 2));
}

static void a_key_and_counter_stand_for_their_seed(void **state) {
  const Tensor *start = run_op("StatelessRandomGetKeyCounterAlg", TENSORS(SEED), NO_ATTRS);
  assert_tensor_equal(run_op("StatelessRandomNormalV2",
                             TENSORS(length(1500), &start[0], &start[1], &start[2]), NO_ATTRS),
                      stateless("StatelessRandomNormal", DT_FLOAT, 1500));
  assert_op_fails("StatelessRandomNormalV2",
                  TENSORS(length(1), &start[0], &start[1], INTS(SCALAR, 2)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "Philox");
  assert_op_fails("StatelessRandomNormalV2", TENSORS(length(1), &start[0], &start[0], &start[2]),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "counter");
}

static void stateful_ops_move_along_their_stream(void **state) {
  const Attrs seeded =
      ATTRS(int_attr("seed", 7), int_attr("seed2", 11), type_attr("dtype", DT_FLOAT));
  assert_tensor_equal(run_op("RandomUniform", TENSORS(length(2)), seeded),
                      FLOATS(SHAPE(2), 0.023186326, 0.09948754));
  assert_tensor_equal(run_op("RandomUniform", TENSORS(length(2)), seeded),
                      FLOATS(SHAPE(2), 0.589026, 0.44732094));
  assert_tensor_equal(run_op("RandomShuffle", TENSORS(INTS(SHAPE(6), 0, 1, 2, 3, 4, 5)), seeded),
                      INTS(SHAPE(6), 5, 0, 1, 3, 2, 4));
}

static void unseeded_draws_have_the_right_moments(void **state) {
  static const struct {
    const char *type;
    double mean, variance, bound;
  } cases[] = {{"RandomUniform", 0.5, 1.0 / 12, 1},
               {"RandomStandardNormal", 0, 1, 6},
               {"TruncatedNormal", 0, 0.77374, 2}};
  enum { COUNT = 200001 };
  for (int c = 0; c < 2 * COUNT_OF(cases); c++) {
    const Tensor *drawn = run_op(cases[c / 2].type, TENSORS(length(COUNT)),
                                 ATTRS(type_attr("dtype", c % 2 ? DT_DOUBLE : DT_FLOAT)));
    double sum = 0, squares = 0;
    for (int i = 0; i < COUNT; i++) {
      const double x = tensor_real(drawn, i), deviation = x - cases[c / 2].mean;
      if (!(fabs(x) < cases[c / 2].bound)) FAIL_TEST("%s drew %g", cases[c / 2].type, x);
      sum += deviation;
      squares += deviation * deviation;
    }
    // Both bounds are over eight standard errors.
    assert_true(fabs(sum / COUNT) < 0.02 &&
                fabs(squares / COUNT / cases[c / 2].variance - 1) < 0.03);
  }
}

static void bad_arguments_are_refused(void **state) {
  const Tensor *three = INTS(SCALAR, 3);
  assert_op_fails("RandomUniformInt", TENSORS(length(1), three, three), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "below maxval");
  assert_op_fails("StatelessRandomUniform", TENSORS(length(1), length(1)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "'seed' must have shape [2], but has [1]");
  assert_op_fails("Multinomial", TENSORS(random_tensor(DT_FLOAT, SHAPE(2, 0)), three), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "0 classes");
}

TEST_MAIN(cmocka_unit_test(stateless_ops_give_known_numbers),
          cmocka_unit_test(a_key_and_counter_stand_for_their_seed),
          cmocka_unit_test(stateful_ops_move_along_their_stream),
          cmocka_unit_test(unseeded_draws_have_the_right_moments),
          cmocka_unit_test(bad_arguments_are_refused))
