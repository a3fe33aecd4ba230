// Numbers to and from text, in the C locale.
#include "base/decimal.h"

#include "base/c_locale.h"

enum { LONGEST_NUMBER = 1023 };

static bool take_sign(Bytes *text) {
  if (!text->size || (*text->data != '-' && *text->data != '+')) return false;
  text->size--;
  return *text->data++ == '-';
}

// Few digits make an exact integer and an exact power of ten, whose quotient is rounded right.
static bool read_short_real(Bytes text, bool is_single, double *value) {
  const double sign = take_sign(&text) ? -1 : 1;
  if (text.size > 15) return false;
  int64_t digits = 0, scale = 0;
  for (size_t i = 0; i < text.size; i++) {
    if (text.data[i] == '.' && !scale) {
      scale = 1;
      continue;
    }
    if (text.data[i] < '0' || text.data[i] > '9') return false;
    digits = 10 * digits + (text.data[i] - '0');
    scale *= 10;
  }
  *value = sign * (double)digits / (double)(scale ? scale : 1);
  if (is_single) *value = (float)*value;
  return text.size > (scale > 0) && (!is_single || (digits < 1 << 24 && scale <= 10000000000));
}

bool decimal_to_real(Bytes text, bool is_single, double *value) {
  if (read_short_real(text, is_single, value)) return true;
  if (!text.size || text.size > LONGEST_NUMBER) return false;
  char copy[LONGEST_NUMBER + 1], *end;
  memcpy(copy, text.data, text.size);
  copy[text.size] = '\0';
  *value = c_read_real(copy, is_single, &end);
  return end == copy + text.size;
}

bool decimal_to_integer(Bytes text, bool *is_negative, uint64_t *magnitude) {
  *is_negative = take_sign(&text);
  *magnitude = 0;
  for (size_t i = 0; i < text.size; i++) {
    const unsigned digit = (unsigned)(text.data[i] - '0');
    if (digit > 9 || __builtin_mul_overflow(*magnitude, 10, magnitude) ||
        __builtin_add_overflow(*magnitude, digit, magnitude)) {
      return false;
    }
  }
  return text.size > 0;
}

void text_append_integer(Text *text, int64_t value) {
  char digits[20];
  size_t start = sizeof digits;
  uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
  do {
    digits[--start] = (char)('0' + rest % 10);
    rest /= 10;
  } while (rest);
  if (value < 0) digits[--start] = '-';
  text_append(text, (Bytes){digits + start, sizeof digits - start});
}

void text_append_real(Text *text, const char *format, double value) {
  char usual[64];
  const size_t size = (size_t)c_format(usual, sizeof usual, format, value);
  if (size < sizeof usual) {
    text_append(text, (Bytes){usual, size});
  } else {
    text_format(text, format, value);
  }
}
