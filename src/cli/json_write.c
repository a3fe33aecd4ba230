// Writes tensors as JSON. Numbers go straight to text, because Jansson's cannot be above 2^63.
#include <math.h>

#include "base/printable.h"
#include "cli/json.h"
#include "formats/base64.h"
#include "formats/tensor_text.h"
#include "tensor/number.h"
#include "tensor/string_element.h"

static int append_dump(const char *data, size_t size, void *text) {
  text_append(text, (Bytes){data, size});
  return 0;
}

// False, with nothing appended, unless the bytes are UTF-8. Text that a terminal would act on is
// written in ASCII escapes.
static bool append_string(Text *text, Bytes bytes) {
  json_t *string = json_stringn(bytes.size ? bytes.data : "", bytes.size);
  if (!string) return false;
  Text shown = {0};
  text_append_printable(&shown, bytes);
  const size_t flags = JSON_ENCODE_ANY | (shown.size == bytes.size ? 0 : JSON_ENSURE_ASCII);
  text->failed |= json_dump_callback(string, append_dump, text, flags) != 0;
  text_free(&shown);
  json_decref(string);
  return true;
}

void text_append_json_key(Text *text, const char *key) {
  if (append_string(text, bytes_of(key))) return;
  Text escaped = {0};
  text_append_printable(&escaped, bytes_of(key));
  text->failed |= escaped.failed || !append_string(text, (Bytes){escaped.data, escaped.size});
  text_free(&escaped);
}

static void append_element(Text *text, const Tensor *tensor, int64_t index) {
  if (tensor->type == DT_STRING) {
    const Bytes bytes = string_bytes((const String *)tensor->data + index);
    if (append_string(text, bytes)) return;
    text_append(text, bytes_of("{\"b64\": \""));
    base64_encode(bytes, text);
    text_append(text, bytes_of("\"}"));
  } else if (dtype_in(tensor->type, DTYPES_COMPLEX)) {
    const Tensor parts = tensor_parts(tensor);
    for (int part = 0; part < 2; part++) {
      text_append(text, bytes_of(part ? ", " : "["));
      append_element(text, &parts, 2 * index + part);
    }
    text_append(text, bytes_of("]"));
  } else if (isfinite(tensor_real(tensor, index))) {
    const NumberText number = number_text(tensor, index);
    text_append(text, bytes_of(number.text));
    // Readers take "-0" for an integer, and drop its sign.
    if (dtype_in(tensor->type, DTYPES_FLOAT) && !strpbrk(number.text, ".e")) {
      text_append(text, bytes_of(".0"));
    }
  } else {
    const double value = tensor_real(tensor, index);
    text_format(text, "\"%s\"", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
  }
}

static void append_nested(Text *text, const Tensor *tensor, int axis, int64_t *next) {
  if (axis == tensor->shape.rank) {
    append_element(text, tensor, (*next)++);
    return;
  }
  text_append(text, bytes_of("["));
  for (int64_t i = 0; i < tensor->shape.dims[axis] && !text->failed; i++) {
    if (i) text_append(text, bytes_of(", "));
    append_nested(text, tensor, axis + 1, next);
  }
  text_append(text, bytes_of("]"));
}

bool text_append_json(Text *text, const Tensor *tensor, Error *error) {
  if (dtype_in(tensor->type, DTYPES_OBJECT)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "a %s tensor has no JSON form",
                dtype_name(tensor->type));
  }
  append_nested(text, tensor, 0, &(int64_t){0});
  return true;
}
