// The ops between encoded text and code points.
#include "base/charset.h"
#include "formats/utf8.h"
#include "ops/sparse/entries.h"

typedef enum { ASCII, LATIN_1, UTF_8, UTF_16, UTF_32, OTHER } Form;

typedef struct {
  Form form;
  bool is_little_endian, has_mark;  // A byte-order mark, if there is one, gives the order.
  Charset *charset;                 // For OTHER, while the op runs.
} Encoding;

typedef struct {
  Encoding input, output;
  char input_name[32];
  int32_t replacement;
  bool is_strict, ignores_errors, replaces_controls;
} UnicodeParams;

// Names are compared by their letters and digits, in either case.
static bool find_encoding(OpCall *call, const char *attr_name, Encoding *encoding) {
  static const struct {
    const char *name;
    Encoding encoding;
  } known[] = {{"utf8", {.form = UTF_8}},
               {"utf16be", {.form = UTF_16}},
               {"utf16le", {UTF_16, .is_little_endian = true}},
               {"utf16", {UTF_16, .has_mark = true}},
               {"utf32be", {.form = UTF_32}},
               {"utf32le", {UTF_32, .is_little_endian = true}},
               {"utf32", {UTF_32, .has_mark = true}},
               {"ascii", {.form = ASCII}},
               {"usascii", {.form = ASCII}},
               {"latin1", {.form = LATIN_1}},
               {"iso88591", {.form = LATIN_1}}};
  const Attr *attr = op_attr(call, attr_name);
  if (!attr) return true;
  char name[16] = "";
  for (size_t i = 0, size = 0; i < attr->string.size && size + 1 < sizeof name; i++) {
    if (!strchr("-_ ", attr->string.data[i]))
      name[size++] = (char)(attr->string.data[i] | ('a' ^ 'A'));
  }
  for (int i = 0; i < COUNT_OF(known); i++) {
    *encoding = known[i].encoding;
    if (same_text(name, known[i].name)) return true;
  }
  *encoding = (Encoding){.form = OTHER};
  UnicodeParams *params = call->params;
  // TensorFlow's Shift JIS is Microsoft's, which has a backslash where the standard has a yen sign.
  const Bytes other =
      same_text(name, "shiftjis") || same_text(name, "sjis") ? bytes_of("CP932") : attr->string;
  REQUIRE(call, other.size && other.size < sizeof params->input_name,
          "the encoding '%.*s' is unknown", QUOTED(other));
  memcpy(params->input_name, other.data, other.size);
  return true;
}

static bool read_params(OpCall *call) {
  UnicodeParams *params = NEW_PARAMS(call, UnicodeParams);
  const int64_t replacement = op_attr(call, "replacement_char")->integer;
  REQUIRE(call, is_unicode_scalar(replacement), "replacement_char %" PRId64 " is not a character",
          replacement);
  params->replacement = (int32_t)replacement;
  params->is_strict = op_attr_is(call, "errors", "strict");
  params->ignores_errors = op_attr_is(call, "errors", "ignore");
  params->replaces_controls = op_flag(call, "replace_control_characters");
  return find_encoding(call, "input_encoding", &params->input) &&
         find_encoding(call, "output_encoding", &params->output);
}

// Sets up the input's encoding for one run. Close its charset afterwards.
static bool open_input(OpCall *call, Encoding *encoding) {
  const UnicodeParams *params = call->params;
  *encoding = params->input;
  if (encoding->form == OTHER) encoding->charset = charset_open(params->input_name, call->error);
  return encoding->form != OTHER || encoding->charset;
}

static size_t unit_size(Form form) { return form == UTF_32 ? 4 : form == UTF_16 ? 2 : 1; }

static int64_t take_unit(Bytes *rest, Encoding encoding) {
  const size_t wanted = unit_size(encoding.form), size = MIN(wanted, rest->size);
  int64_t unit = 0;
  for (size_t i = 0; i < size; i++)
    unit = unit << 8 | (uint8_t)rest->data[encoding.is_little_endian ? size - 1 - i : i];
  *rest = (Bytes){rest->data + size, rest->size - size};
  return size == wanted ? unit : MALFORMED_CHARACTER;
}

static inline int32_t take_character(Bytes *rest, Encoding encoding) {
  if (encoding.form == UTF_8) return take_utf8(rest);
  if (encoding.form == OTHER) return charset_take(encoding.charset, rest);
  int64_t code = take_unit(rest, encoding);
  if (encoding.form == UTF_16 && code >= 0xd800 && code < 0xdc00) {
    Bytes after = *rest;
    const int64_t low = take_unit(&after, encoding);
    if (low >= 0xdc00 && low < 0xe000) {
      code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
      *rest = after;
    }
  }
  return is_unicode_scalar(code) && (encoding.form != ASCII || code < 0x80) ? (int32_t)code
                                                                            : MALFORMED_CHARACTER;
}

static Encoding take_mark(Bytes *rest, Encoding encoding) {
  for (int order = 0; encoding.has_mark && order < 2; order++) {
    Bytes after = *rest;
    const Encoding marked = {encoding.form, .is_little_endian = order};
    if (take_unit(&after, marked) != 0xfeff) continue;
    *rest = after;
    return marked;
  }
  return encoding;
}

static void put_unit(Text *text, int32_t unit, Form form) {
  const uint32_t big_endian = __builtin_bswap32((uint32_t)unit);
  text_append(text, (Bytes){(const char *)&big_endian + 4 - unit_size(form), unit_size(form)});
}

static void put_character(Text *text, int32_t code, Form form) {
  if (form == UTF_8) {
    put_utf8(text, code);
  } else if (form == UTF_16 && code >= 0x10000) {
    put_unit(text, 0xd800 + ((code - 0x10000) >> 10), form);
    put_unit(text, 0xdc00 + (code & 0x3ff), form);
  } else {
    put_unit(text, code, form);
  }
}

// Takes the next character, or gives MALFORMED_CHARACTER for one that is to be left out.
static inline bool take_checked(OpCall *call, Bytes *rest, Encoding encoding, int32_t *code) {
  const UnicodeParams *params = call->params;
  *code = take_character(rest, encoding);
  if (*code >= (params->replaces_controls ? ' ' : 0)) return true;
  REQUIRE(call, !params->is_strict || (*code >= 0 && call->outputs[0].type != DT_STRING),
          "the text has %s",
          *code < 0 ? "bytes that are not valid in its encoding" : "a control character");
  *code = params->ignores_errors ? MALFORMED_CHARACTER : params->replacement;
  return true;
}

static bool infer_decode(OpCall *call) {
  const int64_t count = shape_count(input_shape(call, 0));
  for (int i = 0; i < call->output_count; i++)
    call->outputs[i].shape = SHAPE(i || count == UNKNOWN ? UNKNOWN : count + 1);
  return read_params(call);
}

// Sets the splits, and the other outputs once they have memory.
static bool decode_all(OpCall *call, Encoding input, bool stores) {
  const Tensor *outputs = call->outputs;
  int64_t count = 0;
  set_index(&outputs[0], 0, 0);
  for (int64_t row = 0, rows = tensor_count(call->inputs[0]); row < rows; row++) {
    const Bytes text = string_at(call->inputs[0], row);
    Bytes rest = text;
    const Encoding encoding = take_mark(&rest, input);
    for (int64_t start = 0; rest.size; start = rest.data - text.data) {
      int32_t code;
      if (!take_checked(call, &rest, encoding, &code)) return false;
      if (code == MALFORMED_CHARACTER) continue;
      if (stores) ((int32_t *)outputs[1].data)[count] = code;
      if (stores && call->output_count > 2) ((int64_t *)outputs[2].data)[count] = start;
      count++;
    }
    set_index(&outputs[0], row + 1, count);
  }
  for (int i = 1; i < call->output_count; i++) {
    if (!output_allocate(call, i, &SHAPE(count))) return false;
  }
  return true;
}

static bool run_decode(OpCall *call) {
  Encoding input;
  const bool ok =
      open_input(call, &input) && decode_all(call, input, false) && decode_all(call, input, true);
  charset_close(input.charset);
  return ok;
}

static bool infer_transcode(OpCall *call) { return read_params(call) && infer_same_shape(call); }

static bool transcode(OpCall *call, void *context, Bytes input, Text *output) {
  const UnicodeParams *params = call->params;
  const Encoding encoding = take_mark(&input, *(const Encoding *)context);
  for (int32_t code; input.size;) {
    if (!take_checked(call, &input, encoding, &code)) return false;
    if (code != MALFORMED_CHARACTER) put_character(output, code, params->output.form);
  }
  return true;
}

static bool run_transcode(OpCall *call) {
  Encoding input;
  const bool ok = open_input(call, &input) && map_strings(call, transcode, &input);
  charset_close(input.charset);
  return ok;
}

static bool infer_encode(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  if (!require_rank(call, 0, 1) || !input_of_rank(call, 1, 1, shape)) return false;
  REQUIRE(call, shape->dims[0], "the row splits must not be empty");
  if (shape->dims[0] > 0) shape->dims[0]--;
  return read_params(call);
}

static bool is_noncharacter(int32_t code) {
  return (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;
}

static bool encode_row(OpCall *call, int64_t row, Text *text) {
  const UnicodeParams *params = call->params;
  for (int64_t i = index_at(call->inputs[1], row); i < index_at(call->inputs[1], row + 1); i++) {
    int32_t code = ((const int32_t *)call->inputs[0]->data)[i];
    if (!is_unicode_scalar(code) || is_noncharacter(code)) {
      REQUIRE(call, !params->is_strict, "the code point %d is not a character", code);
      if (!params->ignores_errors) code = params->replacement;
    }
    if (code < 0 || code > 0x10ffff) continue;
    put_character(text, is_unicode_scalar(code) ? code : 0xfffd, params->output.form);
  }
  return flush_text(&call->outputs[0], row, text, call->error);
}

static bool run_encode(OpCall *call) {
  Text text = {0};
  bool ok = check_splits(call, call->inputs[1], tensor_count(call->inputs[0]));
  for (int64_t row = 0; ok && row < call->outputs[0].shape.dims[0]; row++)
    ok = encode_row(call, row, &text);
  text_free(&text);
  return ok;
}

#define OUTPUT_ENCODING "output_encoding: {'UTF-8', 'UTF-16-BE', 'UTF-32-BE'}; "
#define ON_ERRORS                                                                        \
  "errors: {'strict', 'replace', 'ignore'} = 'replace'; replacement_char: int = 65533; " \
  "replace_control_characters: bool = false"
#define SPLITS "; Tsplits: {int32, int64} = int64"

static const Op ops[] = {
    {"UnicodeDecode(input: string) -> (row_splits: Tsplits, char_values: int32)",
     "input_encoding: string; " ON_ERRORS SPLITS, "Gives each string's code points.",
     .infer = infer_decode, .run = run_decode, .flags = OP_ANY_RANK},
    {"UnicodeDecodeWithOffsets(input: string) -> (row_splits: Tsplits, char_values: int32, "
     "char_to_byte_starts: int64)",
     "input_encoding: string; " ON_ERRORS SPLITS,
     "Gives each string's code points, and where they start.", .infer = infer_decode,
     .run = run_decode, .flags = OP_ANY_RANK},
    {"UnicodeEncode(input_values: int32, input_splits: Tsplits) -> (output: string)",
     "errors: {'ignore', 'replace', 'strict'} = 'replace'; " OUTPUT_ENCODING
     "replacement_char: int = 65533" SPLITS,
     "Makes a string of each row of code points.", .infer = infer_encode, .run = run_encode,
     .flags = OP_ANY_RANK},
    {"UnicodeTranscode(input: string) -> (output: string)",
     "input_encoding: string; " OUTPUT_ENCODING ON_ERRORS, "Changes the encoding of strings.",
     .infer = infer_transcode, .run = run_transcode},
};
OP_FAMILY(unicode, ops);
