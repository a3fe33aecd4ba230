// Elementary functions of a double without branches or calls, so that loops over them vectorize.
// They follow vec_math.h, with Taylor series for polynomials.
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/macros.h"

#define DOUBLE_LN2_HIGH 0x1.62e42feep-1
#define DOUBLE_LN2_LOW 0x1.a39ef35793c76p-33

ALWAYS_INLINE uint64_t double_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

ALWAYS_INLINE double double_from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// Splits x into n ln 2 + r. Gives e^r - 1, and sets `half_scale` to 2^(n - 1).
ALWAYS_INLINE double double_reduce_exponent(double x, double *half_scale) {
  const double above = x < -708.5 ? -708.5 : x, bounded = above > 710 ? 710 : above;
  const double shifter = 0x1.8p52 + 1022, shifted = bounded * M_LOG2E + shifter;
  const double n = shifted - shifter, r = bounded - n * DOUBLE_LN2_HIGH - n * DOUBLE_LN2_LOW;
  *half_scale = double_from_bits(double_bits(shifted) << 52);
  const double r2 = r * r, r4 = r2 * r2;
  const double low = 1.0 / 2 + r * (1.0 / 6) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double middle = 1.0 / 720 + r * (1.0 / 5040) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double high =
      1.0 / 3628800 + r * (1.0 / 39916800) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
  return r + r2 * (low + r4 * (middle + r4 * high));
}

// Results below 4e-308 are 0.
ALWAYS_INLINE double double_exp(double x) {
  double half_scale;
  const double fraction = double_reduce_exponent(x, &half_scale);
  return (2 + 2 * fraction) * half_scale;
}

ALWAYS_INLINE double double_expm1(double x) {
  double half_scale;
  const double fraction = double_reduce_exponent(x, &half_scale);
  return 2 * (fraction * half_scale + (half_scale - 0.5));
}

ALWAYS_INLINE double double_tanh(double x) {
  const double below_one = double_expm1(-2 * fabs(x));
  return copysign(below_one / (below_one + 2), x);
}

ALWAYS_INLINE double double_log(double x) {
  const uint64_t root_half = 0x3fe6a09e667f3bcd, mantissa = 0xfffffffffffff;
  const uint64_t bits = double_bits(x < DBL_MIN ? x * 0x1p52 : x) + (double_bits(1) - root_half);
  const double n = double_from_bits(bits >> 52 | double_bits(0x1p52)) -
                   (x < DBL_MIN ? 0x1p52 + 1075 : 0x1p52 + 1023);
  // log(1 + f) = 2 atanh(s) = f - s (f - 2 s^2 (1/3 + s^2 / 5 + ...)).
  const double f = double_from_bits((bits & mantissa) + root_half) - 1, s = f / (2 + f);
  const double s2 = s * s, s4 = s2 * s2;
  const double even =
      2.0 / 3 + s4 * (2.0 / 7 + s4 * (2.0 / 11 + s4 * (2.0 / 15 + s4 * (2.0 / 19))));
  const double odd = 2.0 / 5 + s4 * (2.0 / 9 + s4 * (2.0 / 13 + s4 * (2.0 / 17 + s4 * (2.0 / 21))));
  const double finite =
      n * DOUBLE_LN2_HIGH + (f - (s * (f - s2 * even - s4 * odd) - n * DOUBLE_LN2_LOW));
  const double special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
  return ((x > 0) & (x < INFINITY)) ? finite : special;
}
