// Results as CSV or TSV, in which text stays text in a spreadsheet.
#include <inttypes.h>

#include "base/printable.h"
#include "cli/output/results.h"
#include "formats/tensor_text.h"
#include "tensor/string_element.h"

static const char digits[] = "0123456789";

// Whether a spreadsheet shows this as it is, though it takes it for a number.
static bool is_plain_number(const char *text) {
  const char *start = text + (*text == '-'), *end = start + strspn(start, digits);
  if (end == start || (*start == '0' && end > start + 1)) return false;
  if (*end == '.') {
    end += 1 + strspn(end + 1, digits);
    if (end[-1] == '0' || end[-1] == '.') return false;
  }
  return !*end && end - start <= 11;
}

// A formula, or what a spreadsheet would rewrite as a number or a date: 007, 1E5, 3/4.
static bool needs_apostrophe(const char *text) {
  const char first = text[strspn(text, " \t\r\n")];
  return first && !is_plain_number(text) &&
         (strchr("=+-@'", first) ||
          (strpbrk(text, digits) && !text[strspn(text, "0123456789.,:/-+eE%$() ")]));
}

// Text is always quoted, so that it is one cell whichever separator the reader assumes.
static void append_text(Text *text, Bytes bytes, TableStyle style) {
  Text cell = {0};
  (style.is_on_screen ? text_append_printable : text_append)(&cell, bytes);
  text_append(&cell, bytes_of(""));
  text->failed |= cell.failed;
  if (!cell.failed) {
    text_append(text, bytes_of(needs_apostrophe(cell.data) ? "\"'" : "\""));
    for (Bytes rest = {cell.data, cell.size}; rest.size;) {
      const char *quote = memchr(rest.data, '"', rest.size);
      const size_t size = quote ? (size_t)(quote + 1 - rest.data) : rest.size;
      text_append(text, (Bytes){rest.data, size});
      if (quote) text_append(text, bytes_of("\""));
      rest = (Bytes){rest.data + size, rest.size - size};
    }
    text_append(text, bytes_of("\""));
  }
  text_free(&cell);
}

static int64_t row_count(const Tensor *tensor) {
  return tensor->shape.rank ? tensor->shape.dims[0] : 1;
}

static int64_t row_width(const Tensor *tensor) {
  return shape_product(&tensor->shape, 1, tensor->shape.rank);
}

void text_append_table_header(Text *text, const Results *results, TableStyle style) {
  const size_t start = text->size;
  for (const Result *result = results->items; result < results->items + results->count; result++) {
    const int64_t width = row_width(&result->tensor);
    for (int64_t i = 0; i < width; i++) {
      Text name = {0};
      text_append(&name, bytes_of(result->name));
      if (width > 1) text_format(&name, "[%" PRId64 "]", i);
      if (text->size > start) text_append(text, (Bytes){&style.separator, 1});
      append_text(text, (Bytes){name.data, name.size}, style);
      text->failed |= name.failed;
      text_free(&name);
    }
  }
  text_append(text, bytes_of("\n"));
}

static bool check_fits_table(const Result *result, const Result *first, Error *error) {
  const Tensor *tensor = &result->tensor;
  if (dtype_in(tensor->type, DTYPES_OBJECT | DTYPES_COMPLEX)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is %s, which a table cannot hold", result->name,
                dtype_name(tensor->type));
  }
  return row_count(tensor) == row_count(&first->tensor) ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "'%s' and '%s' differ in their number of rows: choose with --fetch, or write JSON",
              first->name, result->name);
}

bool text_append_table_rows(Text *text, const Results *results, TableStyle style, Error *error) {
  const Result *first = results->items, *end = first + results->count;
  for (const Result *result = first; result < end; result++) {
    if (!check_fits_table(result, first, error)) return false;
  }
  for (int64_t row = 0; results->count && row < row_count(&first->tensor); row++) {
    const size_t start = text->size;
    for (const Result *result = first; result < end; result++) {
      const Tensor *tensor = &result->tensor;
      const int64_t width = row_width(tensor);
      for (int64_t i = row * width; i < (row + 1) * width; i++) {
        if (text->size > start) text_append(text, (Bytes){&style.separator, 1});
        if (tensor->type == DT_STRING) {
          append_text(text, string_bytes((const String *)tensor->data + i), style);
        } else {
          const NumberText number = number_text(tensor, i);
          text_append(text, bytes_of(number.text));
        }
      }
    }
    text_append(text, bytes_of("\n"));
  }
  return !text->failed || out_of_memory(error);
}
