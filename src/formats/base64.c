// Base64, which carries bytes that are not text.
#include "formats/base64.h"

#include <stdint.h>

#include "base/macros.h"
#include "base/sync.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// Text is appended a few lines at a time, which is much faster than by the byte.
enum { PIECE_SIZE = 256 };

void base64_encode(Bytes bytes, Text *encoded) {
  for (size_t at = 0; at < bytes.size;) {
    char piece[PIECE_SIZE];
    size_t size = 0;
    for (; at < bytes.size && size < PIECE_SIZE; at += 3, size += 4) {
      const uint8_t *group = (const uint8_t *)bytes.data + at;
      const size_t left = bytes.size - at;
      const uint32_t bits =
          (uint32_t)(group[0] << 16 | (left > 1 ? group[1] << 8 : 0) | (left > 2 ? group[2] : 0));
      piece[size] = alphabet[bits >> 18];
      piece[size + 1] = alphabet[bits >> 12 & 63];
      piece[size + 2] = (char)(left > 1 ? alphabet[bits >> 6 & 63] : '=');
      piece[size + 3] = (char)(left > 2 ? alphabet[bits & 63] : '=');
    }
    text_append(encoded, (Bytes){piece, size});
  }
}

static uint8_t digits_plus_one[UINT8_MAX + 1];

static void fill_digits(void) {
  for (uint8_t i = 0; i < 64; i++) digits_plus_one[(uint8_t)alphabet[i]] = (uint8_t)(i + 1);
  digits_plus_one['-'] = digits_plus_one['+'];
  digits_plus_one['_'] = digits_plus_one['/'];
}

bool base64_decode(Bytes encoded, Text *bytes) {
  static Once once = ONCE_INITIALIZER;
  run_once(&once, fill_digits);
  while (encoded.size && encoded.data[encoded.size - 1] == '=') encoded.size--;
  for (size_t at = 0; at < encoded.size;) {
    uint8_t piece[PIECE_SIZE];
    size_t size = 0;
    for (; at < encoded.size && size + 3 <= PIECE_SIZE; at += 4) {
      const size_t count = MIN(encoded.size - at, 4);
      uint32_t bits = 0;
      for (size_t i = 0; i < count; i++) {
        const uint32_t digit = digits_plus_one[(uint8_t)encoded.data[at + i]];
        if (!digit) return false;
        bits |= (digit - 1) << (18 - 6 * i);
      }
      for (size_t i = 0; i < 3; i++) piece[size + i] = (uint8_t)(bits >> (16 - 8 * i));
      size += count - 1;
    }
    text_append(bytes, (Bytes){(const char *)piece, size});
  }
  return encoded.size % 4 != 1;
}
