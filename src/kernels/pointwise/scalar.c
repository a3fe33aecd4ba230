// The element-wise loops that go one element at a time: the C library's functions, complex numbers,
// integer division and strings.
#include <tgmath.h>

#include "base/macros.h"
#include "base/pace.h"
#include "base/text.h"
#include "kernels/pointwise/double_math.h"
#include "kernels/pointwise/loops.h"
#include "kernels/pointwise/special.h"
#include "tensor/half.h"
#include "tensor/string_element.h"

#define FOR_EACH_LANE(count) for (int64_t i = 0; i < (count); i++)

#define ANALYTIC_CASES      \
  CASE(DO_SIN, sin(a));     \
  CASE(DO_COS, cos(a));     \
  CASE(DO_TAN, tan(a));     \
  CASE(DO_SINH, sinh(a));   \
  CASE(DO_COSH, cosh(a));   \
  CASE(DO_ASIN, asin(a));   \
  CASE(DO_ACOS, acos(a));   \
  CASE(DO_ATAN, atan(a));   \
  CASE(DO_ASINH, asinh(a)); \
  CASE(DO_ACOSH, acosh(a)); \
  CASE(DO_ATANH, atanh(a))

// Gives a truncated division's remainder the sign of the divisor.
#define FLOORED(remainder, divisor) \
  ((remainder) != 0 && ((remainder) < 0) != ((divisor) < 0) ? (remainder) + (divisor) : (remainder))

#define FLOAT_CASES(remainder)            \
  CASE(DO_NEXT_AFTER, nextafter(a, b));   \
  CASE(DO_TRUNCATE_MOD, remainder(a, b)); \
  CASE(DO_FLOOR_MOD, FLOORED(remainder(a, b), b))

// Like fmod, but several times as fast while the quotient is small enough for doubles to be exact.
ALWAYS_INLINE float float_remainder(float x, float y) {
  const double quotient = (double)x / y;
  if (!(fabs(quotient) < 0x1p27) || isinf(y)) return fmod(x, y);
  return copysign((float)(x - (int32_t)quotient * (double)y), x);
}

static Outcome float_scalars(LOOP_PARAMETERS) {
  typedef float T;
  switch (formula.operation) {
    FLOAT_CASES(float_remainder);
    CASE(DO_DROP_BITS,
         isnan(a) ? a : float_from_bits(float_bits(a) & UINT32_MAX << (int)formula.constant));
    default: return FORMULA_UNDEFINED;
  }
}

// For a function that takes hundreds of cycles. No op with an effect has one.
#define SLOW_CASE(operation, expression) \
  CASE(operation, keeps_going(&pace, 500) ? (expression) : NAN)

static Outcome double_scalars(LOOP_PARAMETERS) {
  typedef double T;
  Pace pace = {CYCLES_BETWEEN_LOOKS};  // Looks at once, since runs of widened elements are short.
  switch (formula.operation) {
    ANALYTIC_CASES;
    CASE(DO_POW, pow(a, b));
    CASE(DO_LOG1P, log1p(a));
    CASE(DO_XLOG1PY, a == 0 ? 0 : a * log1p(b));
    CASE(DO_SOFTPLUS, (a > 0 ? a : 0) + log1p(exp(-fabs(a))));
    CASE(DO_ATAN2, atan2(a, b));
    CASE(DO_ERF, erf(a));
    CASE(DO_ERFC, erfc(a));
    SLOW_CASE(DO_LGAMMA, log_gamma(a));
    SLOW_CASE(DO_DIGAMMA, digamma(a));
    SLOW_CASE(DO_POLYGAMMA, polygamma(a, b));
    SLOW_CASE(DO_ZETA, zeta(a, b));
    SLOW_CASE(DO_IGAMMA, incomplete_gamma(a, b, false));
    SLOW_CASE(DO_IGAMMAC, incomplete_gamma(a, b, true));
    SLOW_CASE(DO_BETAINC, incomplete_beta(a, b, c));
    SLOW_CASE(DO_BESSEL_I0E, scaled_bessel(0, a));
    SLOW_CASE(DO_BESSEL_I1E, scaled_bessel(1, a));
    SLOW_CASE(DO_ERFINV, inverse_erf(a));
    SLOW_CASE(DO_NDTRI, normal_quantile(a));
    FLOAT_CASES(fmod);
    CASE(DO_DROP_BITS,
         isnan(a) ? a : double_from_bits(double_bits(a) & UINT64_MAX << (int)formula.constant));
    CASE_GIVING(double complex, DO_COMPLEX, __builtin_complex(a, b));
    default: return FORMULA_UNDEFINED;
  }
}

// Both keep their accuracy near zero.
static double complex complex_expm1(double complex z) {
  const double half_sine = sin(cimag(z) / 2);
  return __builtin_complex(expm1(creal(z)) * cos(cimag(z)) - 2 * half_sine * half_sine,
                           exp(creal(z)) * sin(cimag(z)));
}

static double complex complex_log1p(double complex z) {
  const double complex sum = 1 + z;
  return sum == 1 ? z : fabs(z) > 0.5 ? log(sum) : log(sum) * (z / (sum - 1));
}

// Several times as fast as hypot, which only extreme sizes need.
ALWAYS_INLINE double magnitude(double complex z) {
  const double square = creal(z) * creal(z) + cimag(z) * cimag(z);
  return square > 0x1p-900 && square < 0x1p900 ? sqrt(square) : z == 0 ? 0 : fabs(z);
}

static Outcome complex_scalars(LOOP_PARAMETERS) {
  typedef double complex T;
#define conjugate conj
  switch (formula.operation) {
    FIELD_CASES;
    ANALYTIC_CASES;
    CASE(DO_POW, b == 0 ? 1 : pow(a, b));
    CASE(DO_RSQRT, 1 / sqrt(a));
    CASE(DO_EXP, exp(a));
    CASE(DO_EXPM1, complex_expm1(a));
    CASE(DO_LOG, log(a));
    CASE(DO_LOG1P, complex_log1p(a));
    CASE(DO_XLOGY, a == 0 ? 0 : a * log(b));
    CASE(DO_XLOG1PY, a == 0 ? 0 : a * complex_log1p(b));
    CASE(DO_TANH, tanh(a));
    CASE(DO_SIGMOID, 1 / (1 + exp(-a)));
    CASE(DO_SIGN, a == 0 ? 0 : a / magnitude(a));
    CASE(DO_CONJ, conj(a));
    CASE_GIVING(double, DO_REAL, creal(a));
    CASE_GIVING(double, DO_IMAG, cimag(a));
    CASE_GIVING(double, DO_ABS, magnitude(a));
    CASE_GIVING(double, DO_ANGLE, carg(a));
    case DO_CLIP:  // These work on each part alone.
    case DO_DROP_BITS:
      formula.type = formula.result_type = DT_DOUBLE;
      return formula_apply(formula, result, first, second, third, 2 * count);
    default: return FORMULA_UNDEFINED;
  }
}

static uint64_t integer_power(uint64_t base, uint64_t exponent) {
  uint64_t product = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2) product *= base;
  }
  return product;
}

// Dividing the lowest integer by -1 would trap.
#define QUOTIENT (b == -1 ? (T)(0 - (uint64_t)a) : a / b)
#define REMAINDER (b == -1 ? 0 : a % b)

static Outcome int64_scalars(LOOP_PARAMETERS) {
  typedef int64_t T;
  if (formula.operation == DO_POW) {
    FOR_EACH_LANE(count) {
      if (((const T *)second)[i] < 0) return FORMULA_NEGATIVE_POWER;
    }
  }
  REFUSE_ZERO_DIVISORS;
  switch (formula.operation) {
    case DO_DIV:
      CASE(DO_TRUNCATE_DIV, QUOTIENT);
      CASE(DO_TRUNCATE_MOD, REMAINDER);
      CASE(DO_FLOOR_DIV, QUOTIENT - (REMAINDER != 0 && (a < 0) != (b < 0)));
      CASE(DO_FLOOR_MOD, FLOORED(REMAINDER, b));
      CASE(DO_POW, integer_power((uint64_t)a, (uint64_t)b));
    default: return FORMULA_UNDEFINED;
  }
}

static Outcome uint64_scalars(LOOP_PARAMETERS) {
  typedef uint64_t T;
  if (!divides(formula.operation)) return FORMULA_UNDEFINED;
  REFUSE_ZERO_DIVISORS;
  switch (formula.operation) {
    case DO_FLOOR_MOD: CASE(DO_TRUNCATE_MOD, a % b);
    default: CASE(DO_DIV, a / b);
  }
}

static Outcome count_bits(uint8_t *counts, const uint8_t *bytes, size_t size, int64_t count) {
  FOR_EACH_LANE(count) {
    int sum = 0;
    for (size_t byte = 0; byte < size; byte++) sum += __builtin_popcount(*bytes++);
    counts[i] = (uint8_t)sum;
  }
  return FORMULA_DONE;
}

static Outcome join_strings(String *joined, const String *a, const String *b, int64_t count) {
  Text text = {0};
  bool ok = true;
  for (int64_t i = 0; ok && i < count; i++) {
    text.size = 0;
    text_append(&text, string_bytes(&a[i]));
    text_append(&text, string_bytes(&b[i]));
    ok = !text.failed && string_set(&joined[i], (Bytes){text.data, text.size});
  }
  text_free(&text);
  return ok ? FORMULA_DONE : FORMULA_OUT_OF_MEMORY;
}

static Outcome string_scalars(LOOP_PARAMETERS) {
  typedef String T;
  switch (formula.operation) {
    TEST_CASE(DO_EQUAL, bytes_equal(string_bytes(&a), string_bytes(&b)));
    TEST_CASE(DO_NOT_EQUAL, !bytes_equal(string_bytes(&a), string_bytes(&b)));
    case DO_ADD: return join_strings(result, first, second, count);
    default: return FORMULA_UNDEFINED;
  }
}

Outcome scalar_loops(LOOP_PARAMETERS) {
  if (formula.operation == DO_POPULATION_COUNT) {
    return count_bits(result, first, dtype_size(formula.type), count);
  }
  switch (formula.type) {
    case DT_FLOAT: return float_scalars(LOOP_ARGUMENTS);
    case DT_DOUBLE: return double_scalars(LOOP_ARGUMENTS);
    case DT_COMPLEX128: return complex_scalars(LOOP_ARGUMENTS);
    case DT_INT64: return int64_scalars(LOOP_ARGUMENTS);
    case DT_UINT64: return uint64_scalars(LOOP_ARGUMENTS);
    case DT_STRING: return string_scalars(LOOP_ARGUMENTS);
    default: return FORMULA_UNDEFINED;
  }
}
