// One element-wise operation over contiguous runs, for every type.
#pragma once

#include "kernels/activation.h"
#include "tensor/dtype.h"

// The operands are a, b and c, in the order of the inputs of TensorFlow's op of the same name.
typedef enum {
  // Every ActivationKind is an operation too.
  DO_COPY = ACTIVATION_NONE,
  DO_RELU = ACTIVATION_RELU,
  DO_RELU6 = ACTIVATION_RELU6,
  DO_LEAKY_RELU = ACTIVATION_LEAKY_RELU,
  DO_ELU = ACTIVATION_ELU,
  DO_SIGMOID = ACTIVATION_SIGMOID,
  DO_TANH = ACTIVATION_TANH,

  // The rest of those that take tens of instructions.
  DO_SELU = ACTIVATION_COUNT,
  DO_SOFTPLUS,
  DO_SOFTPLUS_GRAD,
  DO_EXP,
  DO_EXPM1,
  DO_LOG,
  DO_LOG1P,
  DO_XLOGY,
  DO_XLOG1PY,
  DO_ERF,
  DO_ERFC,
  DO_SIN,
  DO_COS,
  DO_TAN,
  DO_SINH,
  DO_COSH,

  // Those that take about fifty. They are only for float32.
  DO_GATED_TANH,   // s tanh(b), where s is the sigmoid of a.
  DO_GATED_SUM,    // s b + c
  DO_GATED_BLEND,  // s b + (1 - s) c

  // Those that take about a hundred.
  DO_POW,
  DO_ASIN,
  DO_ACOS,
  DO_ATAN,
  DO_ATAN2,
  DO_ASINH,
  DO_ACOSH,
  DO_ATANH,
  DO_NEXT_AFTER,
  DO_FLOOR_MOD,
  DO_TRUNCATE_MOD,

  // Those that take hundreds, one element at a time.
  DO_LGAMMA,
  DO_DIGAMMA,
  DO_POLYGAMMA,
  DO_ZETA,
  DO_IGAMMA,
  DO_IGAMMAC,
  DO_BETAINC,
  DO_BESSEL_I0E,
  DO_BESSEL_I1E,
  DO_ERFINV,
  DO_NDTRI,

  // Those that take a few.
  DO_DIV,
  DO_FLOOR_DIV,
  DO_TRUNCATE_DIV,
  DO_DIV_NO_NAN,
  DO_XDIVY,
  DO_RECIPROCAL,
  DO_SQRT,
  DO_RSQRT,
  DO_SOFTSIGN,
  DO_SOFTSIGN_GRAD,
  DO_SQRT_GRAD,

  // Those that take about one.
  DO_ADD,
  DO_SUB,
  DO_MUL,
  DO_MUL_NO_NAN,
  DO_SQUARE,
  DO_SQUARED_DIFFERENCE,
  DO_NEG,
  DO_ABS,
  DO_SIGN,
  DO_MAXIMUM,
  DO_MINIMUM,
  DO_CLIP,
  DO_FLOOR,
  DO_CEIL,
  DO_TRUNCATE,
  DO_ROUND,
  DO_RELU_GRAD,
  DO_RELU6_GRAD,
  DO_LEAKY_RELU_GRAD,
  DO_ELU_GRAD,
  DO_SELU_GRAD,
  DO_SIGMOID_GRAD,
  DO_TANH_GRAD,
  DO_RECIPROCAL_GRAD,
  DO_RSQRT_GRAD,
  DO_EQUAL,
  DO_NOT_EQUAL,
  DO_APPROXIMATE_EQUAL,
  DO_LESS,
  DO_LESS_EQUAL,
  DO_GREATER,
  DO_GREATER_EQUAL,
  DO_IS_NAN,
  DO_IS_INF,
  DO_IS_FINITE,
  DO_AND,
  DO_OR,
  DO_XOR,
  DO_NOT,
  DO_LEFT_SHIFT,
  DO_RIGHT_SHIFT,
  DO_POPULATION_COUNT,
  DO_COMPLEX,
  DO_REAL,
  DO_IMAG,
  DO_ANGLE,
  DO_CONJ,
  DO_SELECT,  // a is bool. Copies elements as bytes.
  DO_CAST,
  DO_DROP_BITS,  // Zeroes the last `constant` bits of each floating-point number.
} Operation;

typedef struct {
  uint8_t operation;
  uint8_t type, result_type;  // DTypes.
  float constant;             // A slope, a tolerance, or the longest shift.
} Formula;

// One that takes no constant, and keeps the type.
static inline Formula formula_of(Operation operation, DType type) {
  return (Formula){(uint8_t)operation, (uint8_t)type, (uint8_t)type, 0};
}

typedef enum {
  FORMULA_DONE,
  FORMULA_UNDEFINED,  // The operation has no meaning for the type.
  FORMULA_DIVISION_BY_ZERO,
  FORMULA_NEGATIVE_POWER,
  FORMULA_OUT_OF_MEMORY,
} Outcome;

// Pass `a` again for each operand that the operation lacks. `result` may be an operand of its own
// type. Integers wrap. Strings in `result` must be valid or zeroed, unless they are selected.
Outcome formula_apply(Formula formula, void *result, const void *a, const void *b, const void *c,
                      int64_t count);

// In place, and far faster than the C library's function.
static inline void exponentiate_doubles(double *values, int64_t count) {
  formula_apply(formula_of(DO_EXP, DT_DOUBLE), values, values, values, values, count);
}

// Roughly the cycles that FORMULA_BLOCK elements take.
enum { FORMULA_BLOCK = 64 };
int64_t formula_cost(Formula formula);
