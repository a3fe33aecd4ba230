// The C library's text functions, with the calling thread briefly in the C locale.
#include "base/c_locale.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sync.h"

static locale_t c_locale;

static void create_c_locale(void) { c_locale = newlocale(LC_ALL_MASK, "C", NULL); }

// Gives the thread's locale, for the caller to put back.
static locale_t use_c_locale(void) {
  static Once once = ONCE_INITIALIZER;
  run_once(&once, create_c_locale);
  return uselocale(c_locale);
}

int c_format_list(char *text, size_t capacity, const char *format, va_list arguments) {
  locale_t previous = use_c_locale();
  const int length = vsnprintf(text, capacity, format, arguments);
  uselocale(previous);
  return length;
}

int c_format(char *text, size_t capacity, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = c_format_list(text, capacity, format, arguments);
  va_end(arguments);
  return length;
}

double c_read_real(const char *text, bool is_single, char **end) {
  locale_t previous = use_c_locale();
  const double value = is_single ? strtof(text, end) : strtod(text, end);
  uselocale(previous);
  return value;
}

bool equal_ignoring_case(Bytes a, Bytes b) {
  bool is_equal = a.size == b.size;
  for (size_t i = 0; is_equal && i < a.size; i++) {
    is_equal = (a.data[i] ^ b.data[i]) == 0 ||
               ((a.data[i] ^ b.data[i]) == 0x20 && is_ascii_letter(a.data[i]));
  }
  return is_equal;
}
