// Numbers to and from text, with a point before the fraction whatever the program's locale is.
#pragma once

#include <stdint.h>

#include "base/text.h"

// For exponents from 0 to 22, whose powers a double holds exactly.
static inline double exact_power_of_ten(int exponent) {
  static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  return powers[exponent];
}

// Each reads all of `text`, and is false when that is not a number. A real number may be "inf",
// "nan" or hexadecimal, and is rounded once: to float32 if `is_single`.
bool decimal_to_real(Bytes text, bool is_single, double *value);
bool decimal_to_integer(Bytes text, bool *is_negative, uint64_t *magnitude);

void text_append_integer(Text *text, int64_t value);

// `format` is printf's, with one conversion of a double.
void text_append_real(Text *text, const char *format, double value);
