// Makes bytes from a file safe to show on a terminal.
#include "base/printable.h"

#include <stdint.h>

static bool is_printable(uint32_t code) {
  static const uint32_t hidden[][2] = {{0, 0x1f},        {0x7f, 0x9f},          {0x61c, 0x61c},
                                       {0x200e, 0x200f}, {0x2028, 0x202e},      {0x2066, 0x2069},
                                       {0xd800, 0xdfff}, {0x110000, UINT32_MAX}};
  for (size_t i = 0; i < sizeof hidden / sizeof *hidden; i++) {
    if (code >= hidden[i][0] && code <= hidden[i][1]) return false;
  }
  return true;
}

// The bytes in the first character, or 0 unless it is well formed and printable.
static size_t printable_length(const uint8_t *bytes, size_t size) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (bytes[0] < 0x80) return is_printable(bytes[0]);
  const size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
  if (length < 2 || length > 4 || length > size) return 0;
  uint32_t code = bytes[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if (bytes[i] >> 6 != 2) return 0;
    code = code << 6 | (bytes[i] & 0x3fU);
  }
  return code >= smallest[length] && is_printable(code) ? length : 0;
}

static void append_escaped(Text *text, Bytes bytes, bool is_quoted) {
  for (size_t at = 0, length; at < bytes.size; at += length ? length : 1) {
    const uint8_t *next = (const uint8_t *)bytes.data + at;
    length = printable_length(next, bytes.size - at);
    if (is_quoted && (*next == '"' || *next == '\\')) {
      text_format(text, "\\%c", *next);
    } else if (length) {
      text_append(text, (Bytes){bytes.data + at, length});
    } else if (*next == '\n' || *next == '\t') {
      text_append(text, bytes_of(*next == '\n' ? "\\n" : "\\t"));
    } else {
      text_format(text, "\\x%02x", *next);
    }
  }
}

void text_append_printable(Text *text, Bytes bytes) { append_escaped(text, bytes, false); }

void printable_copy(char *target, size_t capacity, const char *text) {
  static const char digits[] = "0123456789abcdef";
  size_t used = 0;
  for (size_t left = strlen(text), taken; left; text += taken, left -= taken) {
    const uint8_t *next = (const uint8_t *)text;
    const size_t length = *next == '\n' || *next == '\t' ? 1 : printable_length(next, left);
    const char escape[] = {'\\', 'x', digits[*next >> 4], digits[*next & 15]};
    const Bytes shown = length ? (Bytes){text, length} : (Bytes){escape, sizeof escape};
    if (used + shown.size >= capacity) break;
    memcpy(target + used, shown.data, shown.size);
    used += shown.size;
    taken = length ? length : 1;
  }
  target[used] = '\0';
}

void text_append_quoted(Text *text, Bytes bytes) {
  text_append(text, bytes_of("\""));
  append_escaped(text, bytes, true);
  text_append(text, bytes_of("\""));
}
