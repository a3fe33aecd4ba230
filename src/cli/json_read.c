// Reads tensors from JSON.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/input/lines.h"
#include "cli/json.h"
#include "formats/base64.h"
#include "tensor/number.h"
#include "tensor/string_element.h"

// Whether Jansson would refuse a word that is a number all the same.
static bool is_unusual_number(Bytes word) {
  const size_t sign = word.data[0] == '-';
  const Bytes magnitude = {word.data + sign, word.size - sign};
  size_t digits = 0;
  while (digits < magnitude.size && isdigit((unsigned char)magnitude.data[digits])) digits++;
  return (digits == magnitude.size && digits >= strlen("9223372036854775807")) ||
         bytes_equal(magnitude, bytes_of("NaN")) || bytes_equal(magnitude, bytes_of("Infinity"));
}

static bool is_in_word(char letter) {
  return isalnum((unsigned char)letter) || letter == '-' || letter == '+' || letter == '.';
}

// Copies the JSON, with such words in quotes.
static void quote_unusual_numbers(Bytes json, Text *quoted) {
  size_t copied = 0;
  for (size_t at = 0, end; at < json.size; at = end) {
    end = at + 1;
    if (json.data[at] == '"') {
      while (end < json.size && json.data[end] != '"') end += json.data[end] == '\\' ? 2 : 1;
      end++;
    } else if (is_in_word(json.data[at])) {
      while (end < json.size && is_in_word(json.data[end])) end++;
      if (!is_unusual_number((Bytes){json.data + at, end - at})) continue;
      text_append(quoted, (Bytes){json.data + copied, at - copied});
      text_format(quoted, "\"%.*s\"", (int)(end - at), json.data + at);
      copied = end;
    }
  }
  text_append(quoted, (Bytes){json.data + copied, json.size - copied});
}

// For the mistakes that people commonly make.
static const char *remedy(const json_error_t *problem, Bytes json) {
  if (memchr(json.data, 0, json.size)) return "; this is binary data, but no .npy or .npz file";
  if (json_error_code(problem) == json_error_invalid_utf8) return "; save it as UTF-8";
  if (json_error_code(problem) == json_error_end_of_input_expected) {
    return "; put several values in one array, or give --format table for CSV";
  }
  if (!json.data[strspn(json.data, " \t\r\n")]) return "; the text is empty";
  if (problem->position < 1 || (size_t)problem->position > json.size) return "";
  const char *culprit = json.data + problem->position - 1, *before = culprit;
  while (before > json.data && isspace((unsigned char)*--before)) {
  }
  switch (*culprit) {
    case '/':
    case '#': return "; JSON has no comments";
    case '`': return "; remove the Markdown fence";
    case '\'': return "; strings need double quotes";
    case ']':
    case '}': return *before == ',' ? "; remove the comma before it" : "";
    default:
      return problem->line == 1 && !strpbrk(json.data, "[{")
                 ? "; if this is not JSON, give --format table or lines"
                 : "";
  }
}

json_t *json_parse(Bytes contents, Error *error) {
  if (!skip_byte_order_mark(&contents, error)) return NULL;
  Text quoted = {0};
  quote_unusual_numbers(contents, &quoted);
  json_error_t problem;
  const size_t flags = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
  json_t *json = quoted.failed ? NULL : json_loadb(quoted.data, quoted.size, flags, &problem);
  if (quoted.failed) {
    out_of_memory(error);
  } else if (!json) {
    error_set(error, CODE_INVALID_ARGUMENT, "not valid JSON at line %d: %s%s", problem.line,
              problem.text, remedy(&problem, (Bytes){quoted.data, quoted.size}));
  }
  text_free(&quoted);
  return json;
}

bool json_is_bytes(const json_t *json) {
  return json_object_size(json) == 1 && json_is_string(json_object_get(json, "b64"));
}

static bool refuse(const json_t *json, const char *expected, Error *error) {
  static const char *const kinds[] = {
      [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_INTEGER] = "a number",
      [JSON_REAL] = "a number",    [JSON_TRUE] = "true",      [JSON_FALSE] = "false",
      [JSON_NULL] = "null"};
  if (!json_is_string(json)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "expected %s, not %s", expected,
                kinds[json_typeof(json)]);
  }
  return FAIL(error, CODE_INVALID_ARGUMENT, "expected %s, not \"%.40s\"", expected,
              json_string_value(json));
}

// Only whole numbers and the special floats: "1.234" is a thousand times more in some countries.
static bool parse_number(const json_t *json, Number *number) {
  const char *text = json_string_value(json), *magnitude = text + (text[0] == '-');
  if (strlen(text) != json_string_length(json)) return false;
  if (*magnitude && !magnitude[strspn(magnitude, "0123456789")]) {
    errno = 0;
    *number = text == magnitude ? (Number){NUMBER_UNSIGNED, .natural = strtoull(text, NULL, 10)}
                                : (Number){NUMBER_SIGNED, .integer = strtoll(text, NULL, 10)};
    if (!errno) return true;
  } else if (!same_text(magnitude, "NaN") && !same_text(magnitude, "Infinity")) {
    return false;
  }
  errno = 0;
  *number = (Number){NUMBER_REAL, .real = strtod(text, NULL)};
  // Just below the least int64, a double would round up to it.
  return !errno && number->real != -0x1p63;
}

static bool read_string(const json_t *json, String *string, Error *error) {
  const json_t *text = json_is_bytes(json) ? json_object_get(json, "b64") : json;
  if (!json_is_string(text)) return refuse(json, "a string", error);
  const Bytes bytes = {json_string_value(text), json_string_length(text)};
  if (text == json) return string_set(string, bytes) || out_of_memory(error);
  Text decoded = {0};
  const bool is_read =
      base64_decode(bytes, &decoded)
          ? (!decoded.failed && string_set(string, (Bytes){decoded.data, decoded.size})) ||
                out_of_memory(error)
          : refuse(text, "base64", error);
  text_free(&decoded);
  return is_read;
}

static bool read_element(const json_t *json, const Tensor *tensor, int64_t index, Error *error) {
  if (tensor->type == DT_STRING) return read_string(json, (String *)tensor->data + index, error);
  Number number = {NUMBER_SIGNED, .integer = json_is_true(json)};
  if (json_is_integer(json)) {
    number.integer = json_integer_value(json);
  } else if (json_is_real(json)) {
    number = (Number){NUMBER_REAL, .real = json_real_value(json)};
    if (dtype_in(tensor->type, DTYPES_INTEGER) &&
        (number.real >= 0x1p53 || number.real <= -0x1p53)) {
      return FAIL(error, CODE_INVALID_ARGUMENT,
                  "%g may have lost digits: write it with no point or exponent", number.real);
    }
  } else if (json_is_boolean(json) ? tensor->type != DT_BOOL
                                   : !json_is_string(json) || !parse_number(json, &number)) {
    const char *expected = json_is_string(json) ? "a number with no quotes" : "a number";
    return refuse(json, tensor->type == DT_BOOL ? "true or false" : expected, error);
  }
  return tensor_set_number(tensor, index, number, error);
}

typedef struct {
  const Shape *shape;
  const Tensor *elements;  // NULL while only the nesting is checked.
  int64_t next;
  Shape place;  // The indexes that lead to the value being read.
} Reader;

static bool read_nested(Reader *reader, const json_t *json, Error *error) {
  const int axis = reader->place.rank;
  if (axis == reader->shape->rank) {
    return !reader->elements || read_element(json, reader->elements, reader->next++, error);
  }
  if (!json_is_array(json)) return refuse(json, "an array", error);
  const int64_t length = (int64_t)json_array_size(json);
  if (length != reader->shape->dims[axis]) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "this array has the length %" PRId64 ", but the first at its depth has %" PRId64,
                length, reader->shape->dims[axis]);
  }
  reader->place.rank++;
  for (int64_t i = 0; i < length; i++) {
    reader->place.dims[axis] = i;
    if (!read_nested(reader, json_array_get(json, (size_t)i), error)) return false;
  }
  reader->place.rank--;
  return true;
}

static bool read_all(const json_t *json, const Shape *shape, const Tensor *elements, Error *error) {
  Reader reader = {.shape = shape, .elements = elements};
  if (read_nested(&reader, json, error)) return true;
  if (reader.place.rank) error_add_context(error, "at %s", shape_text(&reader.place).text);
  return false;
}

bool json_to_tensor(const json_t *json, DType type, const Shape *expected, Tensor *tensor,
                    Error *error) {
  Shape nesting = {0};
  for (const json_t *first = json; json_is_array(first); first = json_array_get(first, 0)) {
    if (!shape_append(&nesting, (int64_t)json_array_size(first), error)) return false;
  }
  if (!read_all(json, &nesting, NULL, error)) return false;
  Shape shape = nesting;
  const bool is_complex = dtype_in(type, DTYPES_COMPLEX);
  if (!shape_count(&shape)) {
    for (; shape.rank < expected->rank; shape.rank++) {
      shape.dims[shape.rank] = expected->dims[shape.rank] > 0 ? expected->dims[shape.rank] : 0;
    }
  } else if (is_complex && (!shape.rank || shape.dims[--shape.rank] != 2)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "write each complex number as [real, imaginary]");
  }
  if (!tensor_create(tensor, type, &shape, error)) return false;
  const Tensor elements = is_complex ? tensor_parts(tensor) : *tensor;
  if (read_all(json, &nesting, &elements, error)) return true;
  tensor_release(tensor);
  return false;
}
