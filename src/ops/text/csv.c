// The op that reads tensors from CSV records.
#include "ops/text/elements.h"

typedef struct {
  char delimiter;
  bool has_quotes;
  Bytes missing;
  Attr columns;
} CsvParams;

static bool infer_csv(OpCall *call) {
  const Bytes delimiter = op_attr(call, "field_delim")->string;
  const Attr *columns = op_attr(call, "select_cols");
  REQUIRE(call, delimiter.size == 1, "field_delim must be one byte, but is '%.*s'",
          QUOTED(delimiter));
  REQUIRE(call, !columns->count || columns->count == call->output_count,
          "select_cols must have %d elements", call->output_count);
  for (int i = 0; i < columns->count; i++) {
    REQUIRE(call, columns->integers[i] > (i ? columns->integers[i - 1] : -1),
            "select_cols must rise, from 0 or more");
  }
  for (int i = 1; i < call->input_count; i++) {
    REQUIRE(call, input_shape(call, i)->rank <= 1 && shape_count(input_shape(call, i)) <= 1,
            "default %d must be a scalar, or a vector of at most one element", i - 1);
  }
  *NEW_PARAMS(call, CsvParams) = (CsvParams){*delimiter.data, op_flag(call, "use_quote_delim"),
                                             op_attr(call, "na_value")->string, *columns};
  return infer_same_shape(call);
}

// Leaves `rest` at the delimiter, or empty. A field in quotes is put in `unquoted`.
static bool take_field(OpCall *call, Bytes *rest, Bytes *field, Text *unquoted) {
  const CsvParams *params = call->params;
  if (!params->has_quotes || !rest->size || *rest->data != '"') {
    size_t size = 0;
    for (; size < rest->size && rest->data[size] != params->delimiter; size++) {
      const char byte = rest->data[size];
      REQUIRE(call, byte != '\n' && byte != '\r' && (byte != '"' || !params->has_quotes),
              "a field with a quote or a line break must be in quotes");
    }
    *field = (Bytes){rest->data, size};
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
  }
  unquoted->size = 0;
  while (rest->size && *rest->data == '"') {
    *rest = (Bytes){rest->data + 1, rest->size - 1};
    REQUIRE(call, take_until(rest, bytes_of("\""), field), "a quote is not closed");
    text_append(unquoted, (Bytes){field->data, field->size + (rest->size && *rest->data == '"')});
  }
  REQUIRE(call, !rest->size || *rest->data == params->delimiter,
          "a quote within quotes must be doubled");
  *field = (Bytes){unquoted->data, unquoted->size};
  return !unquoted->failed || out_of_memory(call->error);
}

static bool store_field(OpCall *call, int output, int64_t row, Bytes field) {
  if (field.size && !bytes_equal(field, ((const CsvParams *)call->params)->missing)) {
    return parse_element(&call->outputs[output], row, field, call->error);
  }
  REQUIRE(call, tensor_count(call->inputs[1 + output]), "field %d is missing, and has no default",
          output);
  return copy_elements(&call->outputs[output], row, call->inputs[1 + output], 0, 1, call->error);
}

static Bytes skip_line_breaks(Bytes rest) {
  while (rest.size && (*rest.data == '\n' || *rest.data == '\r'))
    rest = (Bytes){rest.data + 1, rest.size - 1};
  return rest;
}

static bool read_record(OpCall *call, int64_t row, Text *unquoted) {
  const Attr *columns = &((const CsvParams *)call->params)->columns;
  Bytes rest = string_at(call->inputs[0], row), field;
  int count = 0;
  bool has_more = skip_line_breaks(rest).size > 0;
  for (int64_t column = 0; has_more && count < call->output_count; column++) {
    rest = skip_line_breaks(rest);
    if (!take_field(call, &rest, &field, unquoted)) return false;
    if ((!columns->count || columns->integers[count] == column) &&
        !store_field(call, count++, row, field))
      return false;
    has_more = rest.size > 0;
    if (has_more) rest = (Bytes){rest.data + 1, rest.size - 1};
  }
  REQUIRE(call, count == call->output_count, "expected %d fields, but got %d", call->output_count,
          count);
  REQUIRE(call, columns->count || !has_more || (rest.size && !skip_line_breaks(rest).size),
          "expected %d fields, but got more", count);
  return true;
}

static bool run_csv(OpCall *call) {
  Text unquoted = {0};
  bool ok = true;
  for (int64_t row = 0, rows = tensor_count(call->inputs[0]); ok && row < rows; row++) {
    ok = read_record(call, row, &unquoted);
    if (!ok) error_add_context(call->error, "record %" PRId64, row);
  }
  text_free(&unquoted);
  return ok;
}

static const Op ops[] = {
    {"DecodeCSV(records: string, record_defaults: OUT_TYPE) -> (output: OUT_TYPE)",
     "OUT_TYPE: list({float, double, int32, int64, string}) >= 1; field_delim: string = ','; "
     "use_quote_delim: bool = true; na_value: string = ''; select_cols: list(int) = []",
     "Reads a tensor from each column of CSV records.", .infer = infer_csv, .run = run_csv,
     .flags = OP_ANY_RANK},
};
OP_FAMILY(csv, ops);
