// Turns the text form of a protocol buffer into its binary form, by protobuf-c's descriptors.
#include "formats/message_text.h"

#include "base/decimal.h"
#include "base/macros.h"
#include "base/pace.h"
#include "formats/utf8.h"
#include "formats/varint.h"
#include "proto/graph.pb-c.h"
#include "proto/saved_model.pb-c.h"

typedef ProtobufCFieldDescriptor Field;
typedef ProtobufCMessageDescriptor Descriptor;

typedef struct {
  const char *next, *end;
  Text output;
  // What would have been right where reading stopped. NULL if it was interrupted.
  const char *expected;
  Pace pace;
} Reader;

enum { LENGTH_SIZE = 5, LONGEST_NAME = 63, CYCLES_FOR_A_VALUE = 200, CYCLES_FOR_AN_ESCAPE = 30 };

static Reader open_reader(Bytes text) {
  const size_t mark = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  return (Reader){.next = text.data + mark, .end = text.data + text.size};
}

static bool expected(Reader *reader, const char *what) {
  reader->expected = what;
  return false;
}

// The next character that is not white space or in a comment, or -1 at the end.
static int peek(Reader *reader) {
  for (bool in_comment = false; reader->next < reader->end; reader->next++) {
    const char byte = *reader->next;
    in_comment = byte == '#' || (in_comment && byte != '\n');
    if (!in_comment && byte != ' ' && (byte < '\t' || byte > '\r')) return (uint8_t)byte;
  }
  return -1;
}

static bool accept(Reader *reader, char wanted) {
  if (peek(reader) != wanted) return false;
  reader->next++;
  return true;
}

// 36 for what is no digit in any base.
static unsigned digit_value(char byte) {
  const unsigned letter = (unsigned)((byte | 0x20) - 'a');
  return byte >= '0' && byte <= '9' ? (unsigned)(byte - '0') : letter < 26 ? 10 + letter : 36;
}

// A name, a number or a type's URL.
static Bytes take_word(Reader *reader) {
  peek(reader);
  const char *start = reader->next;
  while (reader->next < reader->end &&
         (digit_value(*reader->next) < 36 || (*reader->next && strchr("_.+-/", *reader->next))))
    reader->next++;
  return (Bytes){start, (size_t)(reader->next - start)};
}

typedef struct {
  char text[LONGEST_NAME + 1];
} Name;

static Name name_of(Bytes word) {
  Name name = {""};
  if (word.size <= LONGEST_NAME) memcpy(name.text, word.data, word.size);
  return name;
}

// Takes from 1 to `most` digits.
static bool take_digits(Reader *reader, unsigned base, size_t most, uint64_t *value) {
  size_t count = 0;
  for (*value = 0; count < most && reader->next < reader->end && digit_value(*reader->next) < base;
       count++) {
    if (__builtin_mul_overflow(*value, base, value) ||
        __builtin_add_overflow(*value, digit_value(*reader->next++), value))
      return false;
  }
  return count > 0;
}

// What follows a backslash.
static bool read_escape(Reader *reader) {
  static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
  uint64_t value;
  if (!take_digits(reader, 8, 3, &value)) {
    if (reader->next == reader->end) return false;
    const char letter = *reader->next++, *known = memchr(letters, letter, sizeof letters - 1);
    if (letter == 'u' || letter == 'U') {
      if (!take_digits(reader, 16, letter == 'u' ? 4 : 8, &value) ||
          !is_unicode_scalar((int64_t)value))
        return false;
      put_utf8(&reader->output, (int32_t)value);
      return true;
    }
    if (known) {
      value = (uint8_t)meanings[known - letters];
    } else if (letter != 'x' || !take_digits(reader, 16, 2, &value)) {
      return false;
    }
  }
  text_append(&reader->output, (Bytes){&(char){(char)value}, 1});
  return true;
}

static bool is_quote(int character) { return character == '"' || character == '\''; }

// Neighboring pieces in quotes make one string.
static bool read_string(Reader *reader) {
  while (is_quote(peek(reader))) {
    for (const char quote = *reader->next++;;) {
      const char *start = reader->next;
      while (reader->next < reader->end && *reader->next != quote && *reader->next != '\\' &&
             *reader->next != '\n')
        reader->next++;
      text_append(&reader->output, (Bytes){start, (size_t)(reader->next - start)});
      if (reader->next == reader->end || *reader->next == '\n')
        return expected(reader, "a closing quote");
      if (*reader->next++ == quote) break;
      if (!read_escape(reader)) return expected(reader, "a valid escape");
      if (!keeps_going(&reader->pace, CYCLES_FOR_AN_ESCAPE)) return false;
    }
  }
  return true;
}

static void put_tag(Reader *reader, uint32_t number, ProtobufCWireType wire_type) {
  put_varint(&reader->output, (uint64_t)number << 3 | wire_type);
}

// Leaves room for the length, and gives the place where the contents start.
static size_t open_contents(Reader *reader, uint32_t number) {
  put_tag(reader, number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  text_append(&reader->output, (Bytes){"\x80\x80\x80\x80\0", LENGTH_SIZE});
  return reader->output.size;
}

static void close_contents(Reader *reader, size_t start) {
  if (reader->output.failed) return;
  uint8_t *length = (uint8_t *)reader->output.data + start - LENGTH_SIZE;
  for (int i = 0; i < LENGTH_SIZE; i++)
    length[i] = (uint8_t)(length[i] | ((reader->output.size - start) >> 7 * i & 0x7f));
}

static bool read_real(Reader *reader, const Field *field, Bytes word) {
  const bool is_single = field->type == PROTOBUF_C_TYPE_FLOAT;
  if (word.size > 1 && (word.data[word.size - 1] | 0x20) == 'f' &&
      (word.data[word.size - 2] | 0x20) != 'n')
    word.size--;
  double value;
  if (!decimal_to_real(word, is_single, &value)) return expected(reader, "a number");
  const float single = (float)value;
  put_tag(reader, field->id, is_single ? PROTOBUF_C_WIRE_TYPE_32BIT : PROTOBUF_C_WIRE_TYPE_64BIT);
  text_append(&reader->output, is_single ? (Bytes){(const char *)&single, sizeof single}
                                         : (Bytes){(const char *)&value, sizeof value});
  return true;
}

// In decimal, octal or hexadecimal, and within the field's range.
static bool word_to_integer(const Field *field, Bytes word, uint64_t *value) {
  Reader digits = open_reader(word);
  const bool is_negative = accept(&digits, '-');
  unsigned base = peek(&digits) == '0' ? 8 : 10;
  if (base == 8 && digits.end - digits.next > 2 && (digits.next[1] | 0x20) == 'x') {
    base = 16;
    digits.next += 2;
  }
  if (!take_digits(&digits, base, SIZE_MAX, value) || digits.next != digits.end) return false;
  const ProtobufCType type = field->type;
  const uint64_t most = type == PROTOBUF_C_TYPE_UINT64   ? UINT64_MAX
                        : type == PROTOBUF_C_TYPE_INT64  ? INT64_MAX
                        : type == PROTOBUF_C_TYPE_UINT32 ? UINT32_MAX
                        : type == PROTOBUF_C_TYPE_BOOL   ? 1
                                                         : INT32_MAX;
  const bool fits =
      is_negative ? (most == INT64_MAX || most == INT32_MAX) && *value <= most + 1 : *value <= most;
  if (is_negative) *value = -*value;
  return fits;
}

static bool word_to_constant(const Field *field, Bytes word, uint64_t *value) {
  static const char *const truths[] = {"false", "true", "False", "True", "f", "t"};
  const Name name = name_of(word);
  if (field->type == PROTOBUF_C_TYPE_ENUM) {
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, name.text);
    *value = known ? (uint64_t)known->value : 0;
    // A type that Beck lacks matters only if it is used.
    return known || strncmp(name.text, "DT_", 3) == 0;
  }
  for (int i = 0; field->type == PROTOBUF_C_TYPE_BOOL && i < COUNT_OF(truths); i++) {
    *value = (uint64_t)i % 2;
    if (same_text(name.text, truths[i])) return true;
  }
  return false;
}

static bool read_scalar(Reader *reader, const Field *field) {
  const Bytes word = take_word(reader);
  if (!word.size) return expected(reader, "a value");
  if (!field) return true;
  if (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE)
    return read_real(reader, field, word);
  uint64_t value;
  if (!word_to_integer(field, word, &value) && !word_to_constant(field, word, &value))
    return expected(reader, "a value of the field's type");
  put_tag(reader, field->id, PROTOBUF_C_WIRE_TYPE_VARINT);
  put_varint(&reader->output, value);
  return true;
}

// The schemas declare some messages as bytes, to read them on demand.
static const Descriptor *message_in(const Field *field) {
  if (field->type == PROTOBUF_C_TYPE_MESSAGE) return field->descriptor;
  return same_text(field->name, "meta_graphs") ? &pb__meta_graph_def__descriptor
         : same_text(field->name, "graph_def") ? &pb__graph_def__descriptor
         : same_text(field->name, "function")  ? &pb__function_def__descriptor
                                               : NULL;
}

static bool read_fields(Reader *reader, const Descriptor *descriptor, int closer, int depth);

// Without a field, it is only skipped.
static bool read_value(Reader *reader, const Field *field, int depth) {
  if (!keeps_going(&reader->pace, CYCLES_FOR_A_VALUE)) return false;
  const Descriptor *inner = field ? message_in(field) : NULL;
  const bool is_text =
      field && !inner &&
      (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES);
  const int first = peek(reader);
  const bool is_message = first == '{' || first == '<';
  if (field && (is_message != (inner != NULL) || is_quote(first) != is_text)) {
    return expected(reader, inner ? "'{'" : is_text ? "text in quotes" : "a number or a name");
  }
  if (!is_message && !is_quote(first)) return read_scalar(reader, field);
  const size_t start = field ? open_contents(reader, field->id) : reader->output.size;
  reader->next += is_message;
  if (!(is_message ? read_fields(reader, inner, first == '{' ? '}' : '>', depth + 1)
                   : read_string(reader)))
    return false;
  if (field) {
    close_contents(reader, start);
  } else {
    reader->output.size = start;
  }
  return true;
}

// `[url] {...}` spells out an Any. The only kind that models need is an asset.
static bool read_any(Reader *reader, const Descriptor *descriptor, int depth) {
  const Bytes url = take_word(reader);
  if (!accept(reader, ']')) return expected(reader, "']'");
  accept(reader, ':');
  if (descriptor != &pb__any__descriptor ||
      !bytes_equal(url, bytes_of("type.googleapis.com/tensorflow.AssetFileDef")))
    return read_value(reader, NULL, depth);
  const size_t start = open_contents(reader, descriptor->fields[0].id);
  text_append(&reader->output, url);
  close_contents(reader, start);
  const Field asset = {.id = descriptor->fields[1].id,
                       .type = PROTOBUF_C_TYPE_MESSAGE,
                       .descriptor = &pb__asset_file_def__descriptor};
  return read_value(reader, &asset, depth);
}

static bool read_field(Reader *reader, const Descriptor *descriptor, int depth) {
  if (accept(reader, '[')) return read_any(reader, descriptor, depth);
  const Bytes word = take_word(reader);
  if (!word.size) return expected(reader, "a field's name");
  const Name name = name_of(word);
  // Python needs all of the object graph or none, and the schema has only a part.
  const bool is_wanted = descriptor && !same_text(name.text, "object_graph_def");
  const Field *field =
      is_wanted ? protobuf_c_message_descriptor_get_field_by_name(descriptor, name.text) : NULL;
  accept(reader, ':');
  if (!accept(reader, '[')) return read_value(reader, field, depth);
  if (accept(reader, ']')) return true;
  do {
    if (!read_value(reader, field, depth)) return false;
  } while (accept(reader, ','));
  return accept(reader, ']') || expected(reader, "']'");
}

static bool read_fields(Reader *reader, const Descriptor *descriptor, int closer, int depth) {
  if (depth > MAX_MESSAGE_DEPTH) return expected(reader, "at most 100 levels of nesting");
  while (peek(reader) != closer) {
    if (reader->next == reader->end) return expected(reader, "more, but the text ends");
    if (!read_field(reader, descriptor, depth)) return false;
    if (!accept(reader, ',')) accept(reader, ';');
  }
  reader->next += depth > 0;
  return true;
}

const Descriptor *message_text_kind(Bytes text) {
  static const Descriptor *const kinds[] = {&pb__graph_def__descriptor,
                                            &pb__saved_model__descriptor};
  Reader reader = open_reader(text);
  const Name name = name_of(take_word(&reader));
  if (!accept(&reader, '{') && !accept(&reader, ':') && !accept(&reader, '<')) return NULL;
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    if (protobuf_c_message_descriptor_get_field_by_name(kinds[i], name.text)) return kinds[i];
  }
  return NULL;
}

bool message_from_text(const Descriptor *descriptor, Bytes text, Arena *arena, Bytes *binary,
                       Error *error) {
  Reader reader = open_reader(text);
  const bool is_valid = read_fields(&reader, descriptor, -1, 0);
  const Bytes written = {reader.output.data, reader.output.size};
  *binary =
      (Bytes){is_valid && !reader.output.failed ? arena_text(arena, written) : NULL, written.size};
  text_free(&reader.output);
  if (is_valid) return binary->data || out_of_memory(error);
  if (!reader.expected) return may_go_on(error);
  size_t line = 1;
  for (const char *at = text.data; at < reader.next; at++) line += *at == '\n';
  return FAIL(error, CODE_INVALID_ARGUMENT, "line %zu of the %s in text form: expected %s", line,
              descriptor->short_name, reader.expected);
}
