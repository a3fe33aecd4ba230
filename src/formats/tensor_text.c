// Tensors as text for people to read.
#include "formats/tensor_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/c_locale.h"
#include "base/decimal.h"
#include "base/macros.h"
#include "base/printable.h"
#include "tensor/number.h"
#include "tensor/object.h"
#include "tensor/string_element.h"

enum { MOST_ELEMENTS = 1000, EDGE_ITEMS = 3, LINE_WIDTH = 100, LONGEST_STRING = 1000 };

// As %g writes `significand`, which has `precision` digits, with its first at this power of ten.
static NumberText spell_digits(bool is_negative, uint32_t significand, int precision,
                               int exponent) {
  char digits[9] = {0};
  for (int i = precision - 1; i >= 0; i--, significand /= 10)
    digits[i] = (char)('0' + significand % 10);
  const bool is_scientific = exponent < -4 || exponent >= precision;
  const int units = is_scientific ? 0 : exponent;  // The place of the digit before the point.
  int count = precision;
  while (count > MAX(units, 0) + 1 && digits[count - 1] == '0') count--;
  NumberText number = {"-"};
  char *next = number.text + is_negative;
  for (int i = MIN(units, 0); i < count; i++) {
    if (i == units + 1) *next++ = '.';
    *next++ = (char)(i < 0 ? '0' : digits[i]);
  }
  if (is_scientific) {
    const char suffix[] = {'e', exponent < 0 ? '-' : '+', (char)('0' + abs(exponent) / 10),
                           (char)('0' + abs(exponent) % 10)};
    memcpy(next, suffix, sizeof suffix);
  }
  return number;
}

// A large table of results would spend most of its time in printf. For float32 of ordinary size,
// exact powers of ten find the same digits.
static bool spell_ordinary_float(double value, NumberText *number) {
  const double size = fabs(value);
  if (!(size >= 1e-13 && size < 1e6)) return false;
  int exponent = 5;
  while (size * exact_power_of_ten(5 - exponent) < 1e5) exponent--;
  for (int precision = 6; precision <= 9; precision++) {
    const double scale = exact_power_of_ten(precision - 1 - exponent), digits = rint(size * scale);
    if ((float)(digits / scale) != (float)size) continue;
    if (digits >= exact_power_of_ten(precision)) return false;
    *number = spell_digits(value < 0, (uint32_t)digits, precision, exponent);
    return true;
  }
  return false;
}

static NumberText float_text(DType type, double value) {
  NumberText number;
  if (isnan(value)) return (NumberText){"nan"};
  if (type == DT_FLOAT && spell_ordinary_float(value, &number)) return number;
  double element;
  const Tensor read_back = {.type = type, .data = &element};
  // With fewer digits than these, %g has dropped only zeros.
  for (int digits = type == DT_DOUBLE ? 15 : type == DT_FLOAT ? 6 : 3; digits <= 17; digits++) {
    c_format(number.text, sizeof number.text, "%.*g", digits, value);
    tensor_set_real(&read_back, 0, c_read_real(number.text, false, NULL));
    if (tensor_real(&read_back, 0) == value) break;
  }
  return number;
}

NumberText number_text(const Tensor *tensor, int64_t index) {
  const Number number = tensor_number(tensor, index);
  if (number.kind == NUMBER_REAL) return float_text(tensor->type, number.real);
  NumberText digits;
  if (tensor->type == DT_BOOL) {
    snprintf(digits.text, sizeof digits.text, "%s", number.integer ? "true" : "false");
  } else if (number.kind == NUMBER_SIGNED) {
    snprintf(digits.text, sizeof digits.text, "%" PRId64, number.integer);
  } else {
    snprintf(digits.text, sizeof digits.text, "%" PRIu64, number.natural);
  }
  return digits;
}

static void append_element(Text *text, const Tensor *tensor, int64_t index) {
  if (tensor->type == DT_STRING) {
    const Bytes bytes = string_bytes((const String *)tensor->data + index);
    text_append_quoted(text, (Bytes){bytes.data, MIN(bytes.size, (size_t)LONGEST_STRING)});
    if (bytes.size > LONGEST_STRING) text_format(text, "... (%zu bytes)", bytes.size);
  } else if (dtype_in(tensor->type, DTYPES_OBJECT)) {
    const Object *object = ((Object *const *)tensor->data)[index];
    text_format(text, "<%s>", object ? object->kind->name : "nothing");
  } else if (dtype_in(tensor->type, DTYPES_COMPLEX)) {
    const Tensor parts = tensor_parts(tensor);
    const NumberText imaginary = number_text(&parts, 2 * index + 1);
    text_format(text, "%s%s%si", number_text(&parts, 2 * index).text,
                imaginary.text[0] == '-' ? "" : "+", imaginary.text);
  } else {
    text_append(text, bytes_of(number_text(tensor, index).text));
  }
}

typedef struct {
  const Tensor *tensor;
  Text *text, element;
  size_t line_start;
  int width, widest;  // Of the elements: what they are padded to, and the most seen.
  bool is_abridged;
} Printer;

static void break_line(Printer *printer, int indent, bool leaves_gap) {
  text_append(printer->text, bytes_of(leaves_gap ? "\n\n" : "\n"));
  printer->line_start = printer->text->size;
  text_format(printer->text, "%*s", indent, "");
}

static void print_element(Printer *printer, int64_t index, bool starts_row) {
  printer->element.size = 0;
  append_element(&printer->element, printer->tensor, index);
  printer->text->failed |= printer->element.failed;
  if (printer->text->failed) return;
  const int size = (int)printer->element.size;
  printer->widest = MAX(printer->widest, size);
  const size_t end = printer->text->size + (size_t)MAX(size, printer->width) + strlen(" ,");
  if (!starts_row && end - printer->line_start > LINE_WIDTH) {
    break_line(printer, printer->tensor->shape.rank, false);
  } else if (!starts_row) {
    text_append(printer->text, bytes_of(" "));
  }
  text_format(printer->text, "%*s", printer->width, printer->element.data);
}

static void print_axis(Printer *printer, int axis, int64_t first) {
  const Shape *shape = &printer->tensor->shape;
  const int64_t length = shape->dims[axis], stride = shape_product(shape, axis + 1, shape->rank);
  const bool is_row = axis == shape->rank - 1;
  text_append(printer->text, bytes_of("["));
  for (int64_t i = 0; i < length; i++) {
    if (i) text_append(printer->text, bytes_of(","));
    if (i && !is_row) break_line(printer, axis + 1, axis < shape->rank - 2);
    if (printer->is_abridged && i == EDGE_ITEMS && length > 2 * (int64_t)EDGE_ITEMS) {
      text_append(printer->text, bytes_of(is_row ? " ..." : "..."));
      i = length - EDGE_ITEMS - 1;
    } else if (is_row) {
      print_element(printer, first + i, i == 0);
    } else {
      print_axis(printer, axis + 1, first + i * stride);
    }
  }
  text_append(printer->text, bytes_of("]"));
}

void text_append_tensor(Text *text, const Tensor *tensor) {
  Printer printer = {tensor, text, .line_start = text->size};
  text_format(text, "%s %s", dtype_name(tensor->type), shape_text(&tensor->shape).text);
  if (!tensor->data) return;
  const int64_t count = tensor_count(tensor);
  printer.is_abridged = count > MOST_ELEMENTS;
  const bool has_rows = count && tensor->shape.rank > 1;
  text_append(text, bytes_of(has_rows ? " =" : " = "));
  if (has_rows) break_line(&printer, 0, false);
  if (!count) {
    text_append(text, bytes_of("[]"));
  } else if (!tensor->shape.rank) {
    append_element(text, tensor, 0);
  } else {
    const size_t start = text->size;
    print_axis(&printer, 0, 0);
    if (has_rows && tensor->type != DT_STRING) {  // Again, now that the columns' width is known.
      text->size = printer.line_start = start;
      printer.width = printer.widest;
      print_axis(&printer, 0, 0);
    }
  }
  text_free(&printer.element);
}
