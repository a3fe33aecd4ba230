// Numbers to and from text, in the C locale.
#include "base/decimal.h"

#include <float.h>
#include <stdlib.h>

#include "base/c_locale.h"

enum { LONGEST_NUMBER = 1023 };

static bool take_sign(Bytes *text) {
  if (!text->size || (*text->data != '-' && *text->data != '+')) return false;
  text->size--;
  return *text->data++ == '-';
}

// A number without its sign: digits * 10^exponent.
typedef struct {
  uint64_t digits;
  int exponent;
} Decimal;

// Gives how many digits it took. Those that do not fit stay.
static int take_digits(Bytes *text, uint64_t *digits) {
  const char *start = text->data, *next = start, *end = start + text->size;
  uint64_t sum = *digits;
  for (; next < end && (unsigned)(*next - '0') <= 9 && sum < UINT64_MAX / 10; next++) {
    sum = 10 * sum + (unsigned)(*next - '0');
  }
  *digits = sum;
  *text = (Bytes){next, (size_t)(end - next)};
  return (int)(next - start);
}

static bool take_byte(Bytes *text, char one, char other) {
  if (!text->size || (*text->data != one && *text->data != other)) return false;
  *text = (Bytes){text->data + 1, text->size - 1};
  return true;
}

static bool read_decimal(Bytes text, Decimal *decimal) {
  const int whole = take_digits(&text, &decimal->digits);
  const int fraction = take_byte(&text, '.', '.') ? take_digits(&text, &decimal->digits) : 0;
  decimal->exponent = -fraction;
  if (take_byte(&text, 'e', 'E')) {
    const bool is_negative = take_sign(&text);
    uint64_t power = 0;
    if (!take_digits(&text, &power) || power > LONGEST_NUMBER) return false;
    decimal->exponent += is_negative ? -(int)power : (int)power;
  }
  return whole + fraction > 0 && !text.size;
}

// Exact digits and an exact power of ten give a double that is rounded right. For a float32, a few
// roundings more do no harm unless the double is next to halfway between two of them.
static bool read_usual_real(Bytes text, bool is_single, double *value) {
  enum { EXACT_POWER = 22, DROPPED_BITS = DBL_MANT_DIG - FLT_MANT_DIG, MARGIN = 8 };
  const bool is_negative = take_sign(&text);
  Decimal decimal = {0};
  if (!read_decimal(text, &decimal)) return false;
  double size = (double)decimal.digits;
  if (is_single && decimal.exponent < -EXACT_POWER) {
    size /= exact_power_of_ten(EXACT_POWER);
    decimal.exponent += EXACT_POWER;
  }
  if (abs(decimal.exponent) > EXACT_POWER) return false;
  const double power = exact_power_of_ten(abs(decimal.exponent));
  size = decimal.exponent < 0 ? size / power : size * power;
  *value = is_negative ? -size : size;
  if (!is_single) return decimal.digits >> DBL_MANT_DIG == 0;
  if (size > FLT_MAX || (size < FLT_MIN && size != 0)) return false;
  *value = (float)*value;
  uint64_t bits;
  memcpy(&bits, &size, sizeof bits);
  const int dropped = (int)(bits % (1 << DROPPED_BITS));
  return abs(dropped - (1 << (DROPPED_BITS - 1))) > MARGIN;
}

bool decimal_to_real(Bytes text, bool is_single, double *value) {
  if (!text.size || text.size > LONGEST_NUMBER) return false;
  if (read_usual_real(text, is_single, value)) return true;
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
