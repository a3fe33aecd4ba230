// The ops that write numbers as text, and read them from it.
#include <stdio.h>

#include "base/decimal.h"
#include "base/pace.h"
#include "ops/text/elements.h"
#include "tensor/boxed_number.h"
#include "tensor/number.h"

typedef struct {
  char format[48];  // For printf.
  int width;
} AsStringParams;

enum { WIDEST_NUMBER = 1 << 20 };

static bool infer_as_string(OpCall *call) {
  const DType type = call->inputs[0]->type;
  const int64_t precision = op_attr(call, "precision")->integer,
                width = op_attr(call, "width")->integer;
  const bool is_shortest = op_flag(call, "shortest"), is_scientific = op_flag(call, "scientific");
  const bool has_fraction = dtype_in(type, DTYPES_FLOAT | DTYPES_COMPLEX);
  const Bytes fill = op_attr(call, "fill")->string;
  REQUIRE(call, has_fraction || (!is_shortest && !is_scientific && precision < 0),
          "precision, scientific and shortest are for floats, not for %s", dtype_name(type));
  REQUIRE(call, !is_shortest || !is_scientific, "scientific and shortest exclude each other");
  REQUIRE(call, !fill.size || (fill.size == 1 && *fill.data && strchr(" +-0#", *fill.data)),
          "fill must be empty or one of ' +-0#', but is '%.*s'", QUOTED(fill));
  REQUIRE(call, MAX(width, precision) <= WIDEST_NUMBER, "width and precision must be at most %d",
          WIDEST_NUMBER);
  AsStringParams *params = NEW_PARAMS(call, AsStringParams);
  params->width = (int)MAX(width, 0);
  char decimals[16] = "";
  if (precision >= 0) snprintf(decimals, sizeof decimals, ".%d", (int)precision);
  const char *conversion = type == DT_STRING ? "s"
                           : !has_fraction   ? (dtype_in(type, DTYPES_SIGNED) ? PRId64 : PRIu64)
                           : is_shortest     ? "g"
                           : is_scientific   ? "e"
                                             : "f";
  // "%.0d" writes nothing for 0.
  snprintf(params->format, sizeof params->format, "%%%.*s%.0d%s%s", (int)fill.size,
           fill.size ? fill.data : "", params->width, decimals, conversion);
  return infer_same_shape(call);
}

typedef void (*RealWriter)(Text *text, const void *context, DType type, double value);

static void append_floats(Text *text, const Tensor *tensor, int64_t index, RealWriter write,
                          const void *context) {
  if (!dtype_in(tensor->type, DTYPES_COMPLEX)) {
    write(text, context, tensor->type, tensor_real(tensor, index));
    return;
  }
  const Tensor parts = tensor_parts(tensor);
  for (int part = 0; part < 2; part++) {
    text_append(text, bytes_of(part ? "," : "("));
    write(text, context, parts.type, tensor_real(&parts, 2 * index + part));
  }
  text_append(text, bytes_of(")"));
}

static void write_formatted(Text *text, const void *format, DType type, double value) {
  (void)type;
  text_append_real(text, format, value);
}

static void append_formatted(Text *text, const AsStringParams *params, const Tensor *tensor,
                             int64_t index) {
  if (tensor->type == DT_STRING) {
    const Bytes string = string_at(tensor, index);
    if (string.size >= (size_t)params->width) {
      text_append(text, string);
    } else {
      Text copy = {0};
      text_append(&copy, string);
      text_format(text, params->format, copy.failed ? "" : copy.data);
      text->failed |= copy.failed;
      text_free(&copy);
    }
  } else if (tensor->type == DT_BOOL) {
    text_append(text, bytes_of(tensor_int(tensor, index) ? "true" : "false"));
  } else if (!dtype_in(tensor->type, DTYPES_INTEGER)) {
    append_floats(text, tensor, index, write_formatted, params->format);
  } else if (same_text(params->format, "%" PRId64)) {
    text_append_integer(text, tensor_int(tensor, index));
  } else {
    text_format(text, params->format, tensor_int(tensor, index));
  }
}

// The short form if it reads back as the same number, and otherwise all the digits.
static void write_exact(Text *text, const void *context, DType type, double value) {
  (void)context;
  const bool is_single = type != DT_DOUBLE;
  const size_t start = text->size;
  text_append_real(text, is_single ? "%.6g" : "%.15g", value);
  double read;
  if (text->failed ||
      (decimal_to_real((Bytes){text->data + start, text->size - start}, is_single, &read) &&
       read == value))
    return;
  text->size = start;
  text_append_real(text, is_single ? "%.9g" : "%.17g", value);
}

static bool append_variant(OpCall *call, Text *text, Object *object) {
  Tensor number;
  REQUIRE(call, unbox_number(object, &number), "only a variant that holds a number has a text");
  text_format(text, "Variant<type: %s value: ", boxed_type_name(number.type));
  if (dtype_in(number.type, DTYPES_FLOAT)) {
    write_exact(text, NULL, number.type, tensor_real(&number, 0));
  } else {
    text_append_integer(text, tensor_int(&number, 0));
  }
  text_append(text, bytes_of(">"));
  return true;
}

static bool run_as_string(OpCall *call) {
  Text text = {0};
  Pace pace = {0};
  bool ok = true;
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); ok && i < count; i++) {
    if (call->inputs[0]->type == DT_VARIANT) {
      ok = append_variant(call, &text, ((Object *const *)call->inputs[0]->data)[i]);
    } else {
      append_formatted(&text, call->params, call->inputs[0], i);
    }
    ok = ok && may_go_on_after(&pace, 100 * (1 + (int64_t)text.size), call->error) &&
         flush_text(&call->outputs[0], i, &text, call->error);
  }
  text_free(&text);
  return ok;
}

static bool run_to_number(OpCall *call) {
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); i < count; i++) {
    if (!parse_element(&call->outputs[0], i, string_at(call->inputs[0], i), call->error))
      return false;
  }
  return true;
}

typedef struct {
  Bytes pattern, placeholder;
  int64_t edge_items;  // Shown at each end of an axis. All are, when it is negative.
} FormatParams;

static bool infer_format(OpCall *call) {
  FormatParams *params = NEW_PARAMS(call, FormatParams);
  *params = (FormatParams){op_attr(call, "template")->string, op_attr(call, "placeholder")->string,
                           op_attr(call, "summarize")->integer};
  REQUIRE(call, params->placeholder.size, "the placeholder must not be empty");
  int count = 0;
  for (Bytes rest = params->pattern, piece;
       rest.size && take_until(&rest, params->placeholder, &piece);)
    count++;
  REQUIRE(call, count == call->input_count, "the template has %d placeholders, for %d inputs",
          count, call->input_count);
  return infer_scalars(call);
}

static void append_quoted(Text *text, Bytes string) {
  static const char specials[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
  text_append(text, bytes_of("\""));
  for (size_t i = 0; i < string.size; i++) {
    const uint8_t byte = (uint8_t)string.data[i];
    const char *special = memchr(specials, byte, sizeof specials - 1);
    if (special) {
      text_format(text, "\\%c", letters[special - specials]);
    } else {
      text_format(text, byte < ' ' || byte == 0x7f ? "\\%03o" : "%c", byte);
    }
  }
  text_append(text, bytes_of("\""));
}

static void append_element(Text *text, const Tensor *tensor, int64_t index) {
  if (tensor->type == DT_STRING) {
    append_quoted(text, string_at(tensor, index));
  } else if (dtype_in(tensor->type, DTYPES_FLOAT | DTYPES_COMPLEX)) {
    append_floats(text, tensor, index, write_exact, NULL);
  } else if (dtype_in(tensor->type, DTYPES_INTEGER) || tensor->type == DT_BOOL) {
    text_format(text, tensor->type == DT_UINT64 ? "%" PRIu64 : "%" PRId64,
                tensor_int(tensor, index));
  } else {
    text_append(text, bytes_of("?"));
  }
}

// Item `index` of those that have only the axes from `axis` on.
static void append_summary(Text *text, const Tensor *tensor, int axis, int64_t index,
                           int64_t edge) {
  const int rank = tensor->shape.rank;
  if (axis == rank) {
    append_element(text, tensor, index);
    return;
  }
  const int64_t length = tensor->shape.dims[axis];
  text_append(text, bytes_of("["));
  for (int64_t i = 0; i < length; i++) {
    for (int line = axis + 1; (i || !edge) && line < rank; line++)
      text_append(text, bytes_of("\n"));
    if (i || !edge) text_format(text, "%*s", axis + 1 == rank ? 1 : axis + 1, "");
    if (i == edge && length - edge > edge) {
      text_append(text, bytes_of("..."));
      i = length - edge - 1;
    } else {
      append_summary(text, tensor, axis + 1, index * length + i, edge);
    }
  }
  text_append(text, bytes_of("]"));
}

static bool run_format(OpCall *call) {
  const FormatParams *params = call->params;
  Text text = {0};
  Bytes rest = params->pattern, piece;
  for (int i = 0; i < call->input_count; i++) {
    take_until(&rest, params->placeholder, &piece);
    text_append(&text, piece);
    const int64_t count = tensor_count(call->inputs[i]);
    append_summary(&text, call->inputs[i], 0, 0,
                   params->edge_items < 0 ? count : MIN(params->edge_items, count));
  }
  text_append(&text, rest);
  const bool ok = flush_text(&call->outputs[0], 0, &text, call->error);
  text_free(&text);
  return ok;
}

static const Op ops[] = {
    {"AsString(input: T) -> (output: string)",
     "T: {realnumbertype, complex64, complex128, bool, variant, string}; precision: int = -1; "
     "scientific: bool = false; shortest: bool = false; width: int = -1; fill: string = ''",
     "Writes each element as text.", .infer = infer_as_string, .run = run_as_string},
    {"StringToNumber(string_tensor: string) -> (output: out_type)",
     "out_type: {float, double, int32, int64, uint32, uint64} = float",
     "Reads the number that each string spells.", .infer = infer_same_shape, .run = run_to_number},
    {"StringFormat(inputs: T) -> (output: string)",
     "T: list(type) >= 0; template: string = '%s'; placeholder: string = '%s'; summarize: int = 3",
     "Writes tensors into a template.", .infer = infer_format, .run = run_format,
     .flags = OP_ANY_RANK},
};
OP_FAMILY(numerals, ops);
