// Element-wise loops over floats and doubles.
#include "kernels/simd/vec_math.h"

#include <tgmath.h>

#include "kernels/pointwise/double_math.h"
#include "kernels/pointwise/loops.h"
#include "kernels/simd/lanes.h"

__typeof__(activation_map) SIMD_NAME(activation_map);

#define SELU_SCALE 1.0507009873554804934
#define SELU_SCALED_ALPHA 1.7580993408473768599

// Both pass on a NaN from either side.
#define larger(a, b) (((a) > (b)) | __builtin_isunordered(a, a) ? (a) : (b))
#define smaller(a, b) (((a) < (b)) | __builtin_isunordered(a, a) ? (a) : (b))
#define conjugate(a) (a)

#define REAL_CASES                                                              \
  FIELD_CASES;                                                                  \
  ORDER_CASES;                                                                  \
  CASE(DO_ABS, fabs(a));                                                        \
  CASE(DO_SIGN, a > 0 ? 1 : a < 0 ? -1 : a);                                    \
  CASE(DO_FLOOR, floor(a));                                                     \
  CASE(DO_CEIL, ceil(a));                                                       \
  CASE(DO_ROUND, rint(a));                                                      \
  CASE(DO_FLOOR_DIV, floor(a / b));                                             \
  CASE(DO_TRUNCATE, copysign(floor(fabs(a)), a));                               \
  CASE(DO_TRUNCATE_DIV, copysign(floor(fabs(a / b)), a / b));                   \
  CASE(DO_SOFTSIGN, a / (1 + fabs(a)));                                         \
  CASE(DO_SOFTSIGN_GRAD, a / ((1 + fabs(b)) * (1 + fabs(b))));                  \
  CASE(DO_LEAKY_RELU_GRAD, b > 0 ? a : (a)*formula.constant);                   \
  CASE(DO_ELU_GRAD, b < 0 ? (a) * (b + 1) : a);                                 \
  CASE(DO_SELU_GRAD, (a) * (b < 0 ? b + (T)SELU_SCALED_ALPHA : (T)SELU_SCALE)); \
  TEST_CASE(DO_IS_NAN, __builtin_isunordered(a, a));                            \
  TEST_CASE(DO_IS_INF, fabs(a) == INFINITY);                                    \
  TEST_CASE(DO_IS_FINITE, fabs(a) < INFINITY)

// Like CASE, with a, b and c as vectors.
#define VEC_CASE(operation, expression)                                                      \
  case operation:                                                                            \
    FOR_EACH_VECTOR(count, {                                                                 \
      __attribute__((unused)) const Vec a = vec_load_some((const float *)first + i, lanes),  \
                                        b = vec_load_some((const float *)second + i, lanes), \
                                        c = vec_load_some((const float *)third + i, lanes);  \
      vec_store_some((float *)result + i, expression, lanes);                                \
    });                                                                                      \
    return FORMULA_DONE

ALWAYS_INLINE Vec blend(Vec share, Vec b, Vec c) { return vec_fma(share, b, (1 - share) * c); }

ALWAYS_INLINE Vec inverse_tanh(Vec x) {
  const Vec size = vec_abs(x);
  return vec_select(size > 1, vec_splat(NAN),
                    vec_copysign(vec_log1p(2 * size / (1 - size)) / 2, x));
}

ALWAYS_INLINE Vec sinusoid(Vec x, Operation operation) {
  Vec sine, cosine;
  vec_sincos(x, &sine, &cosine);
  Vec y = operation == DO_SIN ? sine : operation == DO_COS ? cosine : sine / cosine;
  const Vec is_far = vec_select(vec_abs(x) > VEC_SINCOS_LIMIT, vec_splat(1), vec_splat(0));
  if (__builtin_expect(vec_sum(is_far) == 0, 1)) return y;
  for (int i = 0; i < LANES; i++) {
    if (is_far[i] != 0)
      y[i] = operation == DO_SIN ? sinf(x[i]) : operation == DO_COS ? cosf(x[i]) : tanf(x[i]);
  }
  return y;
}

// Both go by way of e^(|x| / 2), which is finite wherever they are.
ALWAYS_INLINE Vec hyperbolic_cosine(Vec x) {
  const Vec root = vec_exp(vec_abs(x) * 0.5F), half = root * 0.5F * root;
  return half + 0.25F / half;
}

ALWAYS_INLINE Vec hyperbolic_sine(Vec x) { return vec_tanh(x) * hyperbolic_cosine(x); }

// In doubles, because the exponent magnifies the logarithm's error.
ALWAYS_INLINE float power(float base, float exponent) {
  const double x = base, y = exponent, half = y / 2;
  const double size = ((y == 0) | (fabs(x) == 1)) ? 1 : double_exp(y * double_log(fabs(x)));
  const double of_whole = floor(half) == half ? size : copysign(size, x);
  const double of_negative = isnan(y) ? y : x == -INFINITY ? size : NAN;
  return (float)(floor(y) == y ? of_whole : x < 0 ? of_negative : size);
}

// NOLINTBEGIN(bugprone-branch-clone): it takes all `omp simd` loops for the same.

Outcome SIMD_NAME(float_loops)(LOOP_PARAMETERS) {
  typedef float T;
  if (formula.operation < ACTIVATION_COUNT) {
    const Activation activation = {formula.operation, formula.constant};
    SIMD_NAME(activation_map)(result, first, count, activation);
    return FORMULA_DONE;
  }
  switch (formula.operation) {
    REAL_CASES;
    CASE(DO_POW, power(a, b));
    VEC_CASE(DO_RSQRT, vec_rsqrt(a));
    VEC_CASE(DO_EXP, vec_exp(a));
    VEC_CASE(DO_EXPM1, vec_expm1(a));
    VEC_CASE(DO_LOG, vec_log(a));
    VEC_CASE(DO_LOG1P, vec_log1p(a));
    VEC_CASE(DO_XLOGY, vec_select(a == 0, a, a * vec_log(b)));
    VEC_CASE(DO_XLOG1PY, vec_select(a == 0, a, a * vec_log1p(b)));
    VEC_CASE(DO_ERF, vec_erf(a));
    VEC_CASE(DO_ERFC, vec_erfc(a));
    VEC_CASE(DO_SIN, sinusoid(a, DO_SIN));
    VEC_CASE(DO_COS, sinusoid(a, DO_COS));
    VEC_CASE(DO_TAN, sinusoid(a, DO_TAN));
    VEC_CASE(DO_ASIN, vec_asin(a));
    VEC_CASE(DO_ACOS, vec_acos(a));
    VEC_CASE(DO_ATAN, vec_atan2(a, vec_splat(1)));
    VEC_CASE(DO_ATAN2, vec_atan2(a, b));
    VEC_CASE(DO_ATANH, inverse_tanh(a));
    VEC_CASE(DO_SINH, hyperbolic_sine(a));
    VEC_CASE(DO_COSH, hyperbolic_cosine(a));
    VEC_CASE(DO_GATED_TANH, vec_sigmoid(a) * vec_tanh(b));
    VEC_CASE(DO_GATED_SUM, vec_fma(vec_sigmoid(a), b, c));
    VEC_CASE(DO_GATED_BLEND, blend(vec_sigmoid(a), b, c));
    VEC_CASE(DO_SOFTPLUS, vec_softplus(a));
    VEC_CASE(DO_SOFTPLUS_GRAD, a * vec_sigmoid(b));
    VEC_CASE(DO_SELU, vec_elu(a) * vec_select(a < 0, vec_splat((T)SELU_SCALED_ALPHA),
                                              vec_splat((T)SELU_SCALE)));
    default: return FORMULA_UNDEFINED;
  }
}

Outcome SIMD_NAME(double_loops)(LOOP_PARAMETERS) {
  typedef double T;
  switch (formula.operation) {
    REAL_CASES;
    CASE(DO_RSQRT, 1 / sqrt(a));
    CASE(DO_RELU, a < 0 ? 0 : a);
    CASE(DO_RELU6, a < 0 ? 0 : a > 6 ? 6 : a);
    CASE(DO_LEAKY_RELU, a > 0 ? a : a * formula.constant);
    CASE(DO_ELU, a < 0 ? double_expm1(a) : a);
    CASE(DO_SELU, a < 0 ? SELU_SCALED_ALPHA * double_expm1(a) : SELU_SCALE * a);
    CASE(DO_SIGMOID, 1 / (1 + double_exp(-a)));
    CASE(DO_TANH, double_tanh(a));
    CASE(DO_SOFTPLUS_GRAD, a / (1 + double_exp(-b)));
    CASE(DO_EXP, double_exp(a));
    CASE(DO_EXPM1, double_expm1(a));
    CASE(DO_LOG, double_log(a));
    CASE(DO_XLOGY, a == 0 ? 0 : a * double_log(b));
    default: return FORMULA_UNDEFINED;
  }
}

// NOLINTEND(bugprone-branch-clone)
