// Formulas and conversions, against the C library.
#include "support/test.h"

#include <float.h>
#include <math.h>

#include "base/macros.h"
#include "kernels/convert.h"
#include "kernels/pointwise/formula.h"

enum { COUNT = 4099 };

static double relu(double x) { return x < 0 ? 0 : x; }
static double relu6(double x) { return x < 0 ? 0 : x > 6 ? 6 : x; }
static double rsqrt_of(double x) { return 1 / sqrt(x); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double swish(double x) { return x * sigmoid(x); }
static double elu(double x) { return x < 0 ? expm1(x) : x; }
static double softplus(double x) { return x > 40 ? x : log1p(exp(x)); }
static double gelu(double x) { return x / 2 * erfc(-x * M_SQRT1_2); }
static double hard_swish(double x) { return x * (relu6(x + 3) / 6); }
static double gelu_tanh(double x) {
  return x * sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
}

// The specials, and then sizes from 1e-12 to 1e6 with most between 0 and 100, of both signs.
static void fill_arguments(double *x) {
  static const double specials[] = {0,         -0.0,  1,       -1,       NAN,   INFINITY,
                                    -INFINITY, 1e-40, FLT_MAX, -FLT_MAX, 88.72, 88.8,
                                    89.3,      709.7, -708,    710};
  for (int i = 0; i < COUNT; i++) {
    const double share = (double)i / COUNT;
    const double size = i % 4 < 2 ? pow(10, 18 * share - 12) : 100 * share * share;
    x[i] = i < COUNT_OF(specials) ? specials[i] : i % 2 ? -size : size;
  }
}

static bool is_near(double actual, double expected, double relative, double absolute) {
  if (isnan(expected)) return isnan(actual);
  if (isinf(expected)) return actual == expected;
  return fabs(actual - expected) <= relative * fabs(expected) + absolute;
}

typedef struct {
  int operation;
  double (*reference)(double);
  double relative, absolute;
} Function;

static void check_function(const Function *function, DType type) {
  static double x[COUNT], y[COUNT], typed[COUNT];
  fill_arguments(x);
  convert_elements(type, typed, DT_DOUBLE, x, COUNT);
  convert_elements(DT_DOUBLE, x, type, typed, COUNT);
  const Formula formula = {function->operation, type, type, 0};
  assert_int_equal(formula_apply(formula, typed, typed, typed, typed, COUNT), FORMULA_DONE);
  convert_elements(DT_DOUBLE, y, type, typed, COUNT);
  for (int i = 0; i < COUNT; i++) {
    if (function->reference == gelu && x[i] == -INFINITY) continue;  // The reference is inf * 0.
    if (function->reference == rsqrt_of && fpclassify((float)x[i]) == FP_SUBNORMAL) continue;
    const double exact = function->reference(x[i]);
    const double expected = type == DT_FLOAT && fabs(exact) > FLT_MAX ? exact * INFINITY : exact;
    if (!is_near(y[i], expected, function->relative, function->absolute)) {
      FAIL_TEST("operation %d of %.9g is %.17g, not %.17g", function->operation, x[i], y[i],
                expected);
    }
  }
}

static void float_functions_have_small_relative_errors(void **state) {
  const double tiny = 2e-38;
  const Function functions[] = {
      {DO_EXP, exp, 3e-7, tiny},
      {DO_EXPM1, expm1, 3e-7, 0},
      {DO_LOG, log, 3e-7, 0},
      {DO_LOG1P, log1p, 3e-7, 0},
      {DO_TANH, tanh, 4e-7, 1e-44},
      {DO_SIGMOID, sigmoid, 4e-7, tiny},
      {DO_ERF, erf, 8e-7, 1e-44},
      {DO_ERFC, erfc, 5e-6, tiny},
      {DO_SIN, sin, 4e-7, 0},
      {DO_COS, cos, 4e-7, 0},
      {DO_TAN, tan, 6e-7, 0},
      {DO_SINH, sinh, 1e-6, 1e-44},
      {DO_COSH, cosh, 8e-7, 0},
      {DO_ATAN, atan, 3e-7, 0},
      {DO_RSQRT, rsqrt_of, 1.3e-7, 0},
      {DO_ASIN, asin, 4e-7, 0},
      {DO_ACOS, acos, 4e-7, 0},
      {DO_ATANH, atanh, 4e-7, 0},
      {DO_ASINH, asinh, 1e-7, 0},
      {DO_SOFTPLUS, softplus, 5e-7, tiny},
      {DO_ELU, elu, 3e-7, 1e-44},
      {DO_RELU, relu, 0, 0},
      {DO_RELU6, relu6, 0, 0},
      {DO_FLOOR, floor, 0, 0},
      {DO_ROUND, rint, 0, 0},
      {ACTIVATION_SWISH, swish, 5e-7, 1e-36},
      {ACTIVATION_GELU, gelu, 5e-7, 1e-7},
      {ACTIVATION_GELU_TANH, gelu_tanh, 5e-7, 1e-7},
      {ACTIVATION_HARD_SWISH, hard_swish, 3e-7, 1e-44},
  };
  for (int i = 0; i < COUNT_OF(functions); i++) check_function(&functions[i], DT_FLOAT);
}

static void double_functions_have_small_relative_errors(void **state) {
  const Function functions[] = {
      {DO_EXP, exp, 5e-16, 4e-308}, {DO_EXPM1, expm1, 8e-16, 0},          {DO_LOG, log, 5e-16, 0},
      {DO_TANH, tanh, 1e-15, 0},    {DO_SIGMOID, sigmoid, 1e-15, 4e-308}, {DO_ELU, elu, 8e-16, 0}};
  for (int i = 0; i < COUNT_OF(functions); i++) check_function(&functions[i], DT_DOUBLE);
}

static void check_binary(Operation operation, float (*reference)(float, float), double relative) {
  static const float values[] = {0,     -0.0F,  1,      -1,       2,         -2,     3,
                                 -3,    0.5F,   -0.5F,  1.0001F,  7.25F,     -80.5F, 1e5F,
                                 1e30F, -1e30F, 1e-40F, INFINITY, -INFINITY, NAN};
  enum { SIDE = COUNT_OF(values) };
  for (int i = 0; i < SIDE; i++) {
    float firsts[SIDE], results[SIDE];
    for (int k = 0; k < SIDE; k++) firsts[k] = values[i];
    formula_apply((Formula){operation, DT_FLOAT, DT_FLOAT, 0}, results, firsts, values, firsts,
                  SIDE);
    for (int k = 0; k < SIDE; k++) {
      const float expected = reference(values[i], values[k]);
      if (!is_near(results[k], expected, relative, 2e-45)) {
        FAIL_TEST("%g and %g give %g, not %g", values[i], values[k], results[k], expected);
      }
    }
  }
}

static void binary_functions_follow_the_c_library(void **state) {
  check_binary(DO_POW, powf, 2e-7);
  check_binary(DO_TRUNCATE_MOD, fmodf, 0);
  check_binary(DO_ATAN2, atan2f, 3e-7);
}

// Every bit pattern, and a run that ends within a vector.
static void halves_are_floats_rounded_once(void **state) {
  (void)state;
  enum { HALVES = (1 << 16) + 3 };
  static uint16_t a[HALVES], b[HALVES], actual[HALVES + 1], expected[HALVES];
  static float x[HALVES], y[HALVES];
  for (unsigned i = 0; i < HALVES; i++) a[i] = (uint16_t)(i + 15000), b[i] = (uint16_t)(i * 40503);
  const Operation operations[] = {DO_ADD, DO_SUB, DO_MUL, DO_DIV, DO_RELU, DO_TANH, DO_SIGMOID};
  for (int k = 0; k < COUNT_OF(operations); k++) {
    convert_elements(DT_FLOAT, x, DT_HALF, a, HALVES);
    convert_elements(DT_FLOAT, y, DT_HALF, b, HALVES);
    formula_apply(formula_of(operations[k], DT_FLOAT), x, x, y, x, HALVES);
    convert_elements(DT_HALF, expected, DT_FLOAT, x, HALVES);
    formula_apply(formula_of(operations[k], DT_HALF), actual, a, b, a, HALVES);
    for (int i = 0; i < HALVES; i++) {
      assert_true(isnan(x[i]) ? (actual[i] & 0x7fff) > 0x7c00 : actual[i] == expected[i]);
    }
    assert_int_equal(actual[HALVES], 0);
  }
}

static void every_pair_of_types_converts(void **state) {
  static const DType types[] = {DT_INT8,   DT_UINT8,  DT_INT16,     DT_UINT16,    DT_INT32,
                                DT_UINT32, DT_INT64,  DT_UINT64,    DT_HALF,      DT_BFLOAT16,
                                DT_FLOAT,  DT_DOUBLE, DT_COMPLEX64, DT_COMPLEX128};
  enum { LENGTH = 601 };
  double values[LENGTH], back[LENGTH], first[2 * LENGTH], second[2 * LENGTH];
  for (int i = 0; i < LENGTH; i++) values[i] = i % 127;
  for (int from = 0; from < COUNT_OF(types); from++) {
    convert_elements(types[from], first, DT_DOUBLE, values, LENGTH);
    for (int to = 0; to < COUNT_OF(types); to++) {
      convert_elements(types[to], second, types[from], first, LENGTH);
      convert_elements(DT_DOUBLE, back, types[to], second, LENGTH);
      assert_memory_equal(back, values, sizeof values);
    }
  }
}

static void conversions_at_the_edges(void **state) {
  const float floats[] = {-1.9F, 0.25F, 300.7F, NAN, 3e9F, 1e19F};
  int32_t ints[6];
  convert_elements(DT_INT32, ints, DT_FLOAT, floats, 6);
  assert_memory_equal(ints, ((int32_t[]){-1, 0, 300, INT32_MIN, INT32_MIN, INT32_MIN}),
                      sizeof ints);
  uint8_t bytes[3];
  convert_elements(DT_UINT8, bytes, DT_FLOAT, floats, 3);
  assert_memory_equal(bytes, ((uint8_t[]){255, 0, 44}), 3);
  convert_elements(DT_BOOL, bytes, DT_INT64, (int64_t[]){0, INT64_C(1) << 40, -1}, 3);
  assert_memory_equal(bytes, ((uint8_t[]){0, 1, 1}), 3);
  uint64_t large[2];
  convert_elements(DT_UINT64, large, DT_FLOAT, floats + 4, 2);
  assert_true(large[0] == 3000000000 && large[1] == (uint64_t)1e19F);
}

TEST_MAIN(cmocka_unit_test(float_functions_have_small_relative_errors),
          cmocka_unit_test(double_functions_have_small_relative_errors),
          cmocka_unit_test(binary_functions_follow_the_c_library),
          cmocka_unit_test(halves_are_floats_rounded_once),
          cmocka_unit_test(every_pair_of_types_converts),
          cmocka_unit_test(conversions_at_the_edges))
