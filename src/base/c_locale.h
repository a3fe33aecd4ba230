// Text that is the same whatever the program's locale is.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"

// As vsnprintf and snprintf.
int c_format_list(char *text, size_t capacity, const char *format, va_list arguments);
__attribute__((format(printf, 3, 4))) int c_format(char *text, size_t capacity, const char *format,
                                                   ...);

// As strtof or strtod.
double c_read_real(const char *text, bool is_single, char **end);

static inline bool is_ascii_letter(char c) { return (unsigned)((c | 0x20) - 'a') < 26; }

// Only ASCII's letters have two cases here.
bool equal_ignoring_case(Bytes a, Bytes b);
