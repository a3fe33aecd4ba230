// Code points to and from UTF-8.
#pragma once

#include <stdint.h>

#include "base/text.h"

enum { MALFORMED_CHARACTER = -1 };

static inline bool utf8_is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

static inline bool is_unicode_scalar(int64_t code) {
  return code >= 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

// Takes a character from text that is not empty. Of a malformed one it takes the longest start
// that could have been valid, as Unicode recommends.
static inline int32_t take_utf8(Bytes *rest) {
  const uint8_t *bytes = (const uint8_t *)rest->data, lead = bytes[0];
  if (lead < 0x80) {
    *rest = (Bytes){rest->data + 1, rest->size - 1};
    return lead;
  }
  const size_t length = lead < 0xc2 || lead > 0xf4 ? 0 : 2U + (lead >= 0xe0) + (lead >= 0xf0);
  int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  int32_t code = lead & 0x7f >> length;
  size_t taken = 1;
  for (; taken < length && taken < rest->size && bytes[taken] >= low && bytes[taken] <= high;
       taken++) {
    code = code << 6 | (bytes[taken] & 0x3f);
    low = 0x80;
    high = 0xbf;
  }
  *rest = (Bytes){rest->data + taken, rest->size - taken};
  return taken == length ? code : MALFORMED_CHARACTER;
}

static inline void put_utf8(Text *text, int32_t code) {
  if (code < 0x80 && text->size + 1 < text->capacity) {
    memcpy(text->data + text->size++, (char[]){(char)code, '\0'}, 2);
    return;
  }
  const size_t size = 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  char bytes[4];
  for (size_t i = size - 1; i > 0; i--, code >>= 6) bytes[i] = (char)(0x80 | (code & 0x3f));
  bytes[0] = (char)(size > 1 ? 0xf00 >> size | code : code);
  text_append(text, (Bytes){bytes, size});
}
