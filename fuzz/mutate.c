// Changes a field of a protocol buffer, a word of a text, or some bytes.
#include "mutate.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/hash.h"
#include "formats/message.h"
#include "formats/wire.h"

enum { DEEPEST = 24, MOST_GROWTH = 64 };

typedef struct {
  Hash random;
  Bytes whole;
  ByteMutator mutate_bytes;
} Mutation;

static size_t below(Mutation *mutation, size_t limit) {
  hash_add_word(&mutation->random, 0);
  return (mutation->random.low >> 16) % limit;
}

static int64_t any_number(Mutation *mutation) {
  static const int64_t edges[] = {255,        65535,     1 << 20,   1 << 30,   INT32_MAX, INT32_MIN,
                                  UINT32_MAX, 1LL << 32, 1LL << 55, INT64_MAX, INT64_MIN};
  return below(mutation, 3) ? (int64_t)below(mutation, 25) - 3
                            : edges[below(mutation, COUNT_OF(edges))];
}

static void append_around(Text *output, Bytes bytes, Bytes old, Bytes replacement) {
  const char *end = old.data + old.size;
  text_append(output, (Bytes){bytes.data, (size_t)(old.data - bytes.data)});
  text_append(output, replacement);
  text_append(output, (Bytes){end, (size_t)(bytes.data + bytes.size - end)});
}

static bool is_in_word(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

// The first at or after a random place. It is empty if there is none.
static Bytes any_word(Mutation *mutation, Bytes text, bool is_number) {
  size_t begin = below(mutation, text.size);
  while (begin < text.size &&
         !(is_number ? isdigit((unsigned char)text.data[begin]) : is_in_word(text.data[begin])))
    begin++;
  size_t end = begin;
  while (!is_number && begin && is_in_word(text.data[begin - 1])) begin--;
  while (end < text.size && is_in_word(text.data[end])) end++;
  return (Bytes){text.data + begin, end - begin};
}

static void mutate_words(Mutation *mutation, Bytes text, Text *output) {
  static const char *const values[] = {"null", "true", "false", "[]", "{}", "[1]", "0.5", "1e39"};
  const bool is_number = below(mutation, 2);
  const Bytes old = any_word(mutation, text, is_number);
  Text word = {0};
  if (!below(mutation, 5)) {
    text_append(&word, bytes_of(values[below(mutation, COUNT_OF(values))]));
  } else if (is_number) {
    text_format(&word, "%" PRId64, any_number(mutation));
  } else {
    text_append(&word, any_word(mutation, mutation->whole, false));
  }
  append_around(output, text, old, (Bytes){word.data, word.size});
  text_free(&word);
}

// Overwrites a number of 1 to 8 bytes. One that is not zero is more likely to mean something.
static void mutate_number(Mutation *mutation, Bytes bytes, Text *output) {
  const size_t size = (size_t)1 << below(mutation, 4);
  size_t at = 0;
  for (int tries = 0; tries == 0 || (tries < 8 && !bytes.data[at]); tries++)
    at = below(mutation, bytes.size) / size * size;
  const int64_t number =
      below(mutation, 2) ? any_number(mutation) : bytes.data[at] ^ 1 << below(mutation, 8);
  const Bytes old = {bytes.data + at, MIN(size, bytes.size - at)};
  append_around(output, bytes, old, (Bytes){(const char *)&number, old.size});
}

static bool is_text(Bytes bytes) {
  for (size_t i = 0; i < bytes.size; i++) {
    if (!isprint((unsigned char)bytes.data[i]) && !isspace((unsigned char)bytes.data[i]))
      return false;
  }
  return true;
}

static void mutate_leaf(Mutation *mutation, Bytes bytes, Text *output) {
  if (mutation->mutate_bytes && (!bytes.size || below(mutation, 2))) {
    const size_t start = output->size;
    text_append(output, bytes);
    text_append(output, (Bytes){(const char[MOST_GROWTH]){0}, MOST_GROWTH});
    if (output->failed) return;
    output->size = start + mutation->mutate_bytes((uint8_t *)output->data + start, bytes.size,
                                                  bytes.size + MOST_GROWTH);
  } else if (!bytes.size || !below(mutation, 12)) {
    text_append(output, (Bytes){bytes.data, below(mutation, bytes.size + 1)});
  } else if (is_text(bytes) && below(mutation, 8)) {
    mutate_words(mutation, bytes, output);
  } else {
    mutate_number(mutation, bytes, output);
  }
}

// Picks a field, half of the time by its size. False unless the bytes are a message that has one.
static bool any_field(Mutation *mutation, Bytes message, Record *picked, Bytes *span) {
  const bool is_by_size = below(mutation, 2);
  size_t total = 0;
  for (Bytes rest = message; rest.size;) {
    const Bytes before = rest;
    Record record;
    if (!take_record(&rest, &record)) return false;
    const size_t size = before.size - rest.size, weight = is_by_size ? size : 1;
    total += weight;
    if (total > weight && below(mutation, total) >= weight) continue;
    *picked = record;
    *span = (Bytes){before.data, size};
  }
  return total > 0;
}

// The contents of some field with this number elsewhere, which is likely to be of the same kind.
static Bytes any_likeness(Mutation *mutation, const Record *like) {
  for (int tries = 0; tries < 8; tries++) {
    Record record = {.contents = mutation->whole};
    Bytes span;
    while (any_field(mutation, record.contents, &record, &span)) {
      if (record.number == like->number && record.contents.size &&
          record.contents.size < 4 * like->contents.size + 32 &&
          is_text(record.contents) == is_text(like->contents))
        return record.contents;
    }
  }
  return bytes_of("");
}

static void mutate_at(Mutation *mutation, Bytes bytes, int depth, Text *output) {
  Record record;
  Bytes span;
  if (depth == DEEPEST || !any_field(mutation, bytes, &record, &span) || !below(mutation, 40)) {
    mutate_leaf(mutation, bytes, output);
    return;
  }
  Text field = {0}, contents = {0};
  const size_t choice = below(mutation, record.contents.size > 200 ? 80 : 12);
  if (choice < 2) {  // The field comes twice, or not at all.
    for (size_t i = 0; i < 2 * choice; i++) text_append(&field, span);
  } else if (record.wire_type == PROTOBUF_C_WIRE_TYPE_VARINT) {
    put_varint(&field, (uint64_t)record.number << 3);
    put_varint(&field, (uint64_t)any_number(mutation));
  } else if (record.wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
    mutate_number(mutation, span, &field);
  } else if (choice < 4) {
    message_append_field(&field, record.number, any_likeness(mutation, &record));
  } else {
    mutate_at(mutation, record.contents, depth + 1, &contents);
    message_append_field(&field, record.number, (Bytes){contents.data, contents.size});
  }
  append_around(output, bytes, span, (Bytes){field.data, field.size});
  text_free(&field);
  text_free(&contents);
}

void mutate(Bytes input, uint64_t seed, ByteMutator mutate_bytes, Text *output) {
  Mutation mutation = {.whole = input, .mutate_bytes = mutate_bytes};
  hash_add_word(&mutation.random, seed);
  mutate_at(&mutation, input, 0, output);
}
