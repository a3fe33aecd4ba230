// Numbers to and from text, with a point before the fraction whatever the program's locale is.
#pragma once

#include <stdint.h>

#include "base/text.h"

// Each reads all of `text`, and is false when that is not a number. A real number may be "inf",
// "nan" or hexadecimal, and is rounded once: to float32 if `is_single`.
bool decimal_to_real(Bytes text, bool is_single, double *value);
bool decimal_to_integer(Bytes text, bool *is_negative, uint64_t *magnitude);

void text_append_integer(Text *text, int64_t value);

// `format` is printf's, with one conversion of a double.
void text_append_real(Text *text, const char *format, double value);
