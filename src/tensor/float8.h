// The two 8-bit float types, held as their bits. Narrowing rounds to the nearest even.
#pragma once

#include <math.h>

#include "tensor/dtype.h"

// E5M2 follows IEEE 754. E4M3FN has no infinity, and NaN only where all bits are set.
static inline int float8_mantissa_bits(DType type) { return type == DT_FLOAT8_E5M2 ? 2 : 3; }
static inline int float8_lowest_exponent(DType type) { return type == DT_FLOAT8_E5M2 ? -14 : -6; }
static inline int float8_first_not_finite(DType type) {
  return type == DT_FLOAT8_E5M2 ? 0x7c : 0x7f;
}

static inline double float8_to_double(DType type, uint8_t value) {
  const int bits = float8_mantissa_bits(type), code = value & 0x7f;
  const double sign = value & 0x80 ? -1 : 1;
  if (code >= float8_first_not_finite(type)) return copysign(code == 0x7c ? INFINITY : NAN, sign);
  const int doublings = code >> bits ? (code >> bits) - 1 : 0;
  return sign * ldexp(code - (doublings << bits), float8_lowest_exponent(type) + doublings - bits);
}

static inline uint8_t float8_from_double(DType type, double value) {
  const int bits = float8_mantissa_bits(type), lowest = float8_lowest_exponent(type);
  const int sign = signbit(value) ? 0x80 : 0, limit = float8_first_not_finite(type);
  if (isnan(value)) return (uint8_t)(sign | limit | 2);
  const double magnitude = fmin(fabs(value), 0x1p20);
  const int exponent = ilogb(fmax(magnitude, ldexp(1, lowest)));
  // A mantissa that rounds up to 2 carries into the exponent.
  const int code = ((exponent - lowest) << bits) + (int)rint(ldexp(magnitude, bits - exponent));
  return (uint8_t)(sign | (code < limit ? code : limit));
}
