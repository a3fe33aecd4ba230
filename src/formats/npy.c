// A .npy file is a magic number, a version, a Python dictionary that describes the array, and the
// elements.
#include "formats/npy.h"

#include "base/file_writer.h"
#include "base/macros.h"
#include "base/pace.h"
#include "formats/expansion.h"
#include "formats/utf8.h"
#include "formats/varint.h"
#include "tensor/string_element.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, HEADER_ALIGNMENT = 64 };

static const char kinds[DT_COUNT] = {
    [DT_BOOL] = 'b',   [DT_INT8] = 'i',      [DT_INT16] = 'i',      [DT_INT32] = 'i',
    [DT_INT64] = 'i',  [DT_UINT8] = 'u',     [DT_UINT16] = 'u',     [DT_UINT32] = 'u',
    [DT_UINT64] = 'u', [DT_HALF] = 'f',      [DT_FLOAT] = 'f',      [DT_DOUBLE] = 'f',
    [DT_STRING] = 'S', [DT_COMPLEX64] = 'c', [DT_COMPLEX128] = 'c',
};

typedef struct {
  DType type;
  Shape shape;
  size_t item_size;  // In the file.
  bool is_big_endian, is_fortran_order, is_unicode;
} Layout;

// Each `accept_` skips blanks, and takes what it is named for if that comes next.
static bool accept_token(Bytes *rest, const char *token) {
  Bytes taken;
  while (rest->size && *rest->data && strchr(" \t\r\n", *rest->data)) take_bytes(rest, 1, &taken);
  const Bytes wanted = bytes_of(token);
  return rest->size >= wanted.size && memcmp(rest->data, token, wanted.size) == 0 &&
         take_bytes(rest, wanted.size, &taken);
}

static bool accept_number(Bytes *rest, int64_t *number) {
  accept_token(rest, "");
  size_t digits = 0;
  for (*number = 0; digits < MIN(rest->size, 18); digits++) {
    if (rest->data[digits] < '0' || rest->data[digits] > '9') break;
    *number = *number * 10 + (rest->data[digits] - '0');
  }
  Bytes taken;
  return digits && take_bytes(rest, digits, &taken);
}

static bool accept_quoted(Bytes *rest, Bytes *text) {
  const char *quote = accept_token(rest, "'") ? "'" : accept_token(rest, "\"") ? "\"" : NULL;
  const char *end = quote ? memchr(rest->data, *quote, rest->size) : NULL;
  return end && take_bytes(rest, (size_t)(end - rest->data), text) && accept_token(rest, quote);
}

static bool malformed(Error *error) {
  return FAIL(error, CODE_DATA_LOSS, "the .npy header is malformed");
}

static bool parse_type(Bytes *rest, Layout *layout, Error *error) {
  if (accept_token(rest, "[")) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "a structured array is not a tensor: save each field as an array of its own");
  }
  Bytes name, kind;
  if (!accept_quoted(rest, &name)) return malformed(error);
  Bytes text = name;
  layout->is_big_endian = accept_token(&text, ">");
  if (!accept_token(&text, "<") && !accept_token(&text, "|")) accept_token(&text, "=");
  int64_t size;
  if (take_bytes(&text, 1, &kind) && *kind.data && accept_number(&text, &size) && !text.size) {
    layout->is_unicode = *kind.data == 'U';
    layout->item_size = (size_t)size * (layout->is_unicode ? 4 : 1);
    for (DType type = DT_FLOAT; type < DT_COUNT; type++) {
      layout->type = type;
      if (kinds[type] == (layout->is_unicode ? 'S' : *kind.data) &&
          (type == DT_STRING || dtype_size(type) == layout->item_size)) {
        return true;
      }
    }
  }
  return FAIL(
      error, CODE_INVALID_ARGUMENT,
      "NumPy's type '%.*s' is not a tensor's: use astype to get numbers, bool, str or bytes",
      (int)MIN(name.size, 40), name.data);
}

static bool parse_shape(Bytes *rest, Shape *shape, Error *error) {
  if (!accept_token(rest, "(")) return malformed(error);
  *shape = (Shape){0};
  for (int64_t dim; accept_number(rest, &dim);) {
    if (!shape_append(shape, dim, error)) return false;
    accept_token(rest, "L");  // Python 2 wrote this after long integers.
    if (!accept_token(rest, ",")) break;
  }
  return accept_token(rest, ")") ? shape_check_size(shape, error) : malformed(error);
}

static bool parse_header(Bytes rest, Layout *layout, Error *error) {
  *layout = (Layout){.shape.rank = UNKNOWN};
  if (!accept_token(&rest, "{")) return malformed(error);
  for (Bytes key; accept_quoted(&rest, &key) && accept_token(&rest, ":");
       accept_token(&rest, ",")) {
    if (bytes_equal(key, bytes_of("descr"))) {
      if (!parse_type(&rest, layout, error)) return false;
    } else if (bytes_equal(key, bytes_of("shape"))) {
      if (!parse_shape(&rest, &layout->shape, error)) return false;
    } else {
      layout->is_fortran_order = accept_token(&rest, "True");
      if (!bytes_equal(key, bytes_of("fortran_order")) ||
          !(layout->is_fortran_order || accept_token(&rest, "False"))) {
        return malformed(error);
      }
    }
  }
  return (accept_token(&rest, "}") && layout->type && layout->shape.rank >= 0) || malformed(error);
}

static bool take_layout(Bytes *rest, Layout *layout, Error *error) {
  Bytes start = {0}, length, header;
  if (!take_bytes(rest, MAGIC_SIZE + 2, &start) || memcmp(start.data, magic, MAGIC_SIZE) != 0) {
    const bool is_zip = start.size >= 2 && memcmp(start.data, "PK", 2) == 0;
    return FAIL(error, CODE_INVALID_ARGUMENT, "not a .npy file%s",
                is_zip ? ", but a zip archive such as .npz: unzip it first" : "");
  }
  const int version = (uint8_t)start.data[MAGIC_SIZE];
  if (version < 1 || version > 3) {
    return FAIL(error, CODE_UNIMPLEMENTED, ".npy version %d is not 1, 2 or 3", version);
  }
  if (!take_bytes(rest, version == 1 ? 2 : 4, &length) ||
      !take_bytes(rest, little_endian(length.data, (int)length.size), &header)) {
    return FAIL(error, CODE_DATA_LOSS, "the .npy header is truncated");
  }
  return parse_header(header, layout, error);
}

static bool read_string(const Layout *layout, const char *item, String *string, Error *error) {
  Text text = {0};
  bool ok = true;
  for (size_t i = 0; ok && layout->is_unicode && i < layout->item_size; i += 4) {
    const uint32_t stored = fixed32_at(item + i);
    const uint32_t point = layout->is_big_endian ? __builtin_bswap32(stored) : stored;
    ok = is_unicode_scalar(point) ||
         FAIL(error, CODE_DATA_LOSS, "U+%X is not a Unicode character", point);
    if (ok) put_utf8(&text, (int32_t)point);
  }
  Bytes bytes = text.data ? (Bytes){text.data, text.size} : (Bytes){item, layout->item_size};
  while (bytes.size && !bytes.data[bytes.size - 1]) bytes.size--;
  ok = ok && ((!text.failed && string_set(string, bytes)) || out_of_memory(error));
  text_free(&text);
  return ok;
}

static void read_number(const Layout *layout, const char *item, char *element) {
  const size_t flip = layout->is_big_endian ? dtype_part_size(layout->type) - 1 : 0;
  for (size_t i = 0; i < layout->item_size; i++) element[i] = item[i ^ flip];
  if (layout->type == DT_BOOL) *element = (char)(*element != 0);
}

// Where the element with this row-major index lies when the first axis varies fastest.
static int64_t fortran_position(const Shape *shape, int64_t index) {
  int64_t position = 0;
  for (int axis = shape->rank - 1; axis >= 0; index /= shape->dims[axis--]) {
    position = position * shape->dims[axis] + index % shape->dims[axis];
  }
  return position;
}

static bool copy_in_pieces(char *target, const char *source, size_t size, Error *error) {
  enum { PIECE_SIZE = 16 << 20 };
  for (size_t done = 0; done < size; done += PIECE_SIZE) {
    if (!may_go_on(error)) return false;
    memcpy(target + done, source + done, MIN(size - done, PIECE_SIZE));
  }
  return true;
}

static bool read_elements(const Layout *layout, const char *items, Tensor *tensor, Error *error) {
  if (!layout->is_big_endian && !layout->is_fortran_order && layout->type != DT_STRING &&
      layout->type != DT_BOOL) {
    return copy_in_pieces(tensor->data, items, tensor_size(tensor), error);
  }
  Pace pace = {0};
  for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
    if (!may_go_on_after(&pace, 20 + (int64_t)layout->item_size, error)) return false;
    const int64_t position = layout->is_fortran_order ? fortran_position(&layout->shape, i) : i;
    const char *item = items + (size_t)position * layout->item_size;
    if (layout->type != DT_STRING) {
      read_number(layout, item, (char *)tensor->data + (size_t)i * layout->item_size);
    } else if (!read_string(layout, item, (String *)tensor->data + i, error)) {
      return false;
    }
  }
  return true;
}

bool npy_parse(Bytes contents, Tensor *tensor, Error *error) {
  Layout layout;
  if (!take_layout(&contents, &layout, error)) return false;
  const size_t count = (size_t)shape_count(&layout.shape);
  if (layout.item_size && count > contents.size / layout.item_size) {
    return FAIL(error, CODE_DATA_LOSS, "the .npy data is truncated: %zu bytes cannot hold %s %s",
                contents.size, dtype_name(layout.type), shape_text(&layout.shape).text);
  }
  // Strings of no length take no room in the file.
  if (!expansion_spend(&(uint64_t){expansion_allowance(contents.size)},
                       count * dtype_size(layout.type), error))
    return false;
  if (!tensor_create(tensor, layout.type, &layout.shape, error)) return false;
  if (read_elements(&layout, contents.data, tensor, error)) return true;
  tensor_release(tensor);
  return false;
}

static bool measure_strings(const Tensor *tensor, size_t *width, Error *error) {
  *width = 1;
  for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
    const Bytes bytes = string_bytes((const String *)tensor->data + i);
    if (bytes.size && !bytes.data[bytes.size - 1]) {
      return FAIL(error, CODE_INVALID_ARGUMENT,
                  "string %lld ends in a zero byte, which .npy cannot keep", (long long)i);
    }
    *width = MAX(*width, bytes.size);
  }
  return true;
}

static void append_header(Text *contents, const Tensor *tensor, size_t item_size) {
  Text header = {0};
  text_format(&header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
              tensor->type == DT_STRING || item_size == 1 ? '|' : '<', kinds[tensor->type],
              item_size);
  for (int i = 0; i < tensor->shape.rank; i++) {
    text_format(&header, "%s%lld", i ? ", " : "", (long long)tensor->shape.dims[i]);
  }
  text_format(&header, "%s), }", tensor->shape.rank == 1 ? "," : "");
  const int64_t used = MAGIC_SIZE + 4 + (int64_t)header.size + 1;
  text_format(&header, "%*s\n", (int)(round_up(used, HEADER_ALIGNMENT) - used), "");
  text_append(contents, bytes_of(magic));
  text_append(contents, (Bytes){(char[]){1, 0, (char)header.size, (char)(header.size >> 8)}, 4});
  text_append(contents, (Bytes){header.data, header.size});
  contents->failed |= header.failed;
  text_free(&header);
}

static void append_strings(Text *contents, const Tensor *tensor, size_t width) {
  static const char zeros[256];
  for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
    const Bytes bytes = string_bytes((const String *)tensor->data + i);
    text_append(contents, bytes);
    for (size_t done = bytes.size; done < width; done += sizeof zeros) {
      text_append(contents, (Bytes){zeros, MIN(width - done, sizeof zeros)});
    }
  }
}

bool npy_serialize(const Tensor *tensor, Text *contents, Error *error) {
  if (!kinds[tensor->type]) {
    return FAIL(error, CODE_INVALID_ARGUMENT, ".npy has no type for %s: cast the tensor first",
                dtype_name(tensor->type));
  }
  size_t item_size = dtype_size(tensor->type);
  if (tensor->type == DT_STRING && !measure_strings(tensor, &item_size, error)) return false;
  append_header(contents, tensor, item_size);
  if (tensor->type == DT_STRING) {
    append_strings(contents, tensor, item_size);
  } else {
    text_append(contents, (Bytes){tensor->data, tensor_size(tensor)});
  }
  return !contents->failed || out_of_memory(error);
}

bool npy_save(const char *path, const Tensor *tensor, Error *error) {
  Text contents = {0};
  const bool ok = npy_serialize(tensor, &contents, error) &&
                  file_write_all(path, (Bytes){contents.data, contents.size}, error);
  text_free(&contents);
  return ok;
}
