// The values in a table's cells.
#include "cli/input/cell.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/decimal.h"
#include "base/macros.h"
#include "cli/input/lines.h"
#include "tensor/number.h"
#include "tensor/string_element.h"

enum { LONGEST_NUMBER = 400 };

static const char decimal_remedy[] = "say which is the decimal mark with --decimal point or comma";

static size_t count_digits(const char *text) {
  size_t count = 0;
  while (text[count] >= '0' && text[count] <= '9') count++;
  return count;
}

// Some countries' spreadsheets write Unicode's minus sign.
static const char *skip_sign(const char *text) {
  if (strncmp(text, "\xe2\x88\x92", 3) == 0) return text + 3;
  return text + (*text == '-' || *text == '+');
}

static bool is_special_float(const char *cell) {
  const char *word = cell + (*cell == '-' || *cell == '+');
  return !strcasecmp(word, "nan") || !strcasecmp(word, "inf") || !strcasecmp(word, "infinity");
}

bool cell_is_value(const char *cell) {
  static const char *const words[] = {"true", "false", "NA", "null", "none"};
  for (int i = 0; i < COUNT_OF(words); i++) {
    if (same_name(cell, words[i])) return true;
  }
  const char *rest = skip_sign(cell);
  return is_special_float(cell) || isdigit((unsigned char)rest[strspn(rest, "+-.,$('[ ")]);
}

// The cell's last point or comma, unless that is repeated: then the other. 0 if it has neither.
static char decimal_mark_of(const char *cell) {
  char last = 0;
  bool is_repeated = false;
  for (; *cell; cell++) {
    if (*cell != '.' && *cell != ',') continue;
    is_repeated = *cell == last;
    last = *cell;
  }
  return (char)(!is_repeated ? last : last == '.' ? ',' : '.');
}

// The bytes of the mark between thousands that `text` starts with, or 0.
static size_t group_mark_size(const char *text, char decimal_mark) {
  const size_t size = strncmp(text, "\xc2\xa0", 2) == 0 ? 2  // No-break spaces.
                      : strncmp(text, "\xe2\x80\xaf", 3) == 0
                          ? 3
                          : decimal_mark && *text == (decimal_mark == '.' ? ',' : '.');
  return count_digits(text + size) == 3 ? size : 0;
}

// Copies a number as C writes it, without the marks between its thousands. False if it is none.
static bool respell(const char *cell, char mark, char *plain) {
  const char *next = skip_sign(cell);
  if (next > cell && *cell != '+') *plain++ = '-';
  size_t digits = count_digits(next);
  const bool may_group = digits >= 1 && digits <= 3 && *next != '0';
  for (size_t i = 0; i < digits; i++) *plain++ = *next++;
  while (may_group && group_mark_size(next, mark)) {
    next += group_mark_size(next, mark);
    for (int i = 0; i < 3; i++) *plain++ = *next++;
  }
  if (mark && *next == mark) {
    *plain++ = '.';
    for (next++; count_digits(next); digits++) *plain++ = *next++;
  }
  memcpy(plain, next, strlen(next) + 1);
  if (*next == 'e' || *next == 'E') {
    const char *exponent = skip_sign(next + 1);
    if (count_digits(exponent) && exponent <= next + 2) next = exponent + count_digits(exponent);
  }
  return digits && !*next;
}

static bool could_be_thousands(const char *cell) {
  const char *digits = skip_sign(cell);
  const size_t leading = count_digits(digits);
  return leading >= 1 && leading <= 3 && *digits != '0' && strlen(digits) == leading + 4 &&
         count_digits(digits + leading + 1) == 3;
}

static bool note_mark(Notation *notation, char mark, const char *cell, Error *error) {
  if (!notation->mark) {
    notation->mark = mark;
    snprintf(notation->first_use, sizeof notation->first_use, "%s", cell);
  }
  notation->is_proven =
      notation->is_proven || (mark == '.' && !notation->doubts_points) || !could_be_thousands(cell);
  return mark == notation->mark ||
         FAIL(error, CODE_INVALID_ARGUMENT, "\"%.40s\" is written unlike the earlier \"%s\": %s",
              cell, notation->first_use, decimal_remedy);
}

bool notation_check(const Notation *notation, Error *error) {
  return !notation->mark || notation->is_stated || notation->is_proven ||
         FAIL(error, CODE_INVALID_ARGUMENT, "\"%s\" may be a fraction or thousands: %s",
              notation->first_use, decimal_remedy);
}

// Spreadsheets save a long integer as they show it: 1.23457E+11.
static bool may_have_lost_digits(const char *plain, double value) {
  const double written = (double)strcspn(skip_sign(plain), "eE") - (strchr(plain, '.') != NULL);
  return fabs(value) >= 0x1p53 || (fabs(value) >= 1e11 && fabs(value) >= pow(10, written));
}

static bool to_number(const char *plain, DType type, Number *number, Error *error) {
  const char *magnitude = skip_sign(plain);
  const bool wants_integer = dtype_in(type, DTYPES_INTEGER);
  errno = 0;
  if (wants_integer && !magnitude[count_digits(magnitude)]) {
    *number = magnitude == plain ? (Number){NUMBER_UNSIGNED, .natural = strtoull(plain, NULL, 10)}
                                 : (Number){NUMBER_SIGNED, .integer = strtoll(plain, NULL, 10)};
    if (!errno) return true;
  } else {
    *number = (Number){.kind = NUMBER_REAL};
    decimal_to_real(bytes_of(plain), type == DT_FLOAT, &number->real);
    if (wants_integer && may_have_lost_digits(plain, number->real)) {
      return FAIL(error, CODE_INVALID_ARGUMENT,
                  "%.40s may have lost digits: write it with no point or exponent", plain);
    }
    if (isfinite(number->real)) return true;
  }
  return FAIL(error, CODE_INVALID_ARGUMENT, "%s cannot hold %.40s", dtype_name(type), plain);
}

static bool read_number(const char *cell, Notation *notation, DType type, Number *number,
                        Error *error) {
  const char mark = (char)(notation->is_stated ? notation->mark : decimal_mark_of(cell));
  char plain[LONGEST_NUMBER + 1];
  if (strlen(cell) <= LONGEST_NUMBER && respell(cell, mark, plain)) {
    return (!mark || note_mark(notation, mark, cell, error)) &&
           to_number(plain, type, number, error);
  }
  const bool is_true = !strcasecmp(cell, "true");
  if (is_true || !strcasecmp(cell, "false")) {
    *number = (Number){NUMBER_SIGNED, .integer = is_true};
  } else if (is_special_float(cell)) {
    *number = (Number){NUMBER_REAL, .real = strtod(cell, NULL)};
  } else if (!*cell) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the cell is empty: fill it in, or remove the row");
  } else {
    return FAIL(error, CODE_INVALID_ARGUMENT, "\"%.40s\" is not %s", cell,
                type == DT_BOOL ? "true or false" : "a plain number, such as -1234.5");
  }
  return true;
}

// Most cells of most tables are written as C writes them, and say nothing new of the notation.
static bool read_usual_float(const char *cell, const Notation *notation, float *number) {
  size_t size = *cell == '-';
  const bool takes_point = notation->mark == '.' && notation->is_proven;
  while ((cell[size] >= '0' && cell[size] <= '9') ||
         (takes_point &&
          (cell[size] == '.' || cell[size] == 'e' || cell[size] == '-' || cell[size] == '+'))) {
    size++;
  }
  double value;
  if (cell[size] || size > LONGEST_NUMBER || !decimal_to_real((Bytes){cell, size}, true, &value))
    return false;
  *number = (float)value;
  return isfinite(value);
}

bool cell_read(const char *cell, Notation *notation, const Tensor *tensor, int64_t index,
               Error *error) {
  if (tensor->type == DT_STRING) {
    return check_utf8(bytes_of(cell), error) &&
           (string_set((String *)tensor->data + index, bytes_of(cell)) || out_of_memory(error));
  }
  if (tensor->type == DT_FLOAT && read_usual_float(cell, notation, (float *)tensor->data + index)) {
    return true;
  }
  Number number;
  return read_number(cell, notation, tensor->type, &number, error) &&
         tensor_set_number(tensor, index, number, error);
}
