// The loops behind formula_apply. Each set serves a few types, and gives FORMULA_UNDEFINED, having
// written nothing, for what it leaves to another.
#pragma once

#include "base/macros.h"
#include "kernels/pointwise/formula.h"

#define LOOP_PARAMETERS                                                                    \
  Formula formula, void *result, const void *first, const void *second, const void *third, \
      int64_t count
#define LOOP_ARGUMENTS formula, result, first, second, third, count

typedef Outcome Loops(LOOP_PARAMETERS);

// Those that gain nothing from vectors.
Loops scalar_loops;

// A case of a switch on the operation, in a function with LOOP_PARAMETERS. The function names the
// operands' type T, and its file defines FOR_EACH_LANE.
#define CASE_GIVING(Result, operation, expression)                                           \
  case operation:                                                                            \
    FOR_EACH_LANE(count) {                                                                   \
      __attribute__((unused)) const T a = ((const T *)first)[i], b = ((const T *)second)[i], \
                                      c = ((const T *)third)[i];                             \
      ((Result *)result)[i] = (Result)(expression);                                          \
    }                                                                                        \
    return FORMULA_DONE
#define CASE(operation, expression) CASE_GIVING(T, operation, expression)
#define TEST_CASE(operation, expression) CASE_GIVING(uint8_t, operation, expression)

static inline bool divides(Operation operation) {
  return operation == DO_DIV || operation == DO_TRUNCATE_DIV || operation == DO_FLOOR_DIV ||
         operation == DO_TRUNCATE_MOD || operation == DO_FLOOR_MOD;
}

#define REFUSE_ZERO_DIVISORS                                            \
  do {                                                                  \
    if (!divides(formula.operation)) break;                             \
    for (int64_t i = 0; i < count; i++) {                               \
      if (((const T *)second)[i] == 0) return FORMULA_DIVISION_BY_ZERO; \
    }                                                                   \
  } while (0)

#define EQUALITY_CASES         \
  TEST_CASE(DO_EQUAL, a == b); \
  TEST_CASE(DO_NOT_EQUAL, a != b)

// For types with an order, given functions or macros `larger` and `smaller`.
#define ORDER_CASES                             \
  TEST_CASE(DO_LESS, a < b);                    \
  TEST_CASE(DO_LESS_EQUAL, a <= b);             \
  TEST_CASE(DO_GREATER, a > b);                 \
  TEST_CASE(DO_GREATER_EQUAL, a >= b);          \
  CASE(DO_MAXIMUM, larger(a, b));               \
  CASE(DO_MINIMUM, smaller(a, b));              \
  CASE(DO_CLIP, MAX(b, MIN(c, a)));             \
  CASE(DO_RELU_GRAD, (a) * (T)(b > 0 ? 1 : 0)); \
  CASE(DO_RELU6_GRAD, (a) * (T)(((b > 0) & (b < 6)) ? 1 : 0))

// For real and complex numbers, given `conjugate`.
#define FIELD_CASES                                                               \
  EQUALITY_CASES;                                                                 \
  CASE(DO_ADD, a + b);                                                            \
  CASE(DO_SUB, a - b);                                                            \
  CASE(DO_MUL, (a) * (b));                                                        \
  CASE(DO_DIV, a / b);                                                            \
  CASE(DO_NEG, -a);                                                               \
  CASE(DO_SQUARE, (a) * (a));                                                     \
  CASE(DO_SQUARED_DIFFERENCE, (a - b) * conjugate(a - b));                        \
  CASE(DO_RECIPROCAL, 1 / a);                                                     \
  CASE(DO_SQRT, sqrt(a));                                                         \
  CASE(DO_MUL_NO_NAN, b == 0 ? 0 : (a) * (b));                                    \
  CASE(DO_DIV_NO_NAN, b == 0 ? 0 : a / b);                                        \
  CASE(DO_XDIVY, a == 0 ? 0 : a / b);                                             \
  CASE(DO_SIGMOID_GRAD, (b) * (a) * (1 - a));                                     \
  CASE(DO_TANH_GRAD, (b) * (1 - (a) * (a)));                                      \
  CASE(DO_RECIPROCAL_GRAD, b == 0 ? 0 : -b * conjugate((a) * (a)));               \
  CASE(DO_SQRT_GRAD, b == 0 ? 0 : b / 2 / conjugate(a));                          \
  CASE(DO_RSQRT_GRAD, b == 0 ? 0 : -b / 2 * conjugate(a) * conjugate((a) * (a))); \
  TEST_CASE(DO_APPROXIMATE_EQUAL, fabs(a - b) < formula.constant)
