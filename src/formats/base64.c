// Base64, which carries bytes that are not text.
#include "formats/base64.h"

#include <stdint.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(Bytes bytes, Text *encoded) {
  for (size_t at = 0; at < bytes.size; at += 3) {
    const size_t left = bytes.size - at;
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; i++) bits = bits << 8 | (i < left ? (uint8_t)bytes.data[at + i] : 0);
    char group[] = "====";
    for (size_t i = 0; i < 4 && i <= left; i++) group[i] = alphabet[bits >> (18 - 6 * i) & 63];
    text_append(encoded, (Bytes){group, 4});
  }
}

bool base64_decode(Bytes encoded, Text *bytes) {
  while (encoded.size && encoded.data[encoded.size - 1] == '=') encoded.size--;
  uint32_t bits = 0;
  int held = 0;
  for (size_t i = 0; i < encoded.size; i++) {
    const char letter = encoded.data[i];
    const char *digit = strchr(alphabet, letter == '-' ? '+' : letter == '_' ? '/' : letter);
    if (!digit || !letter) return false;
    bits = (bits & 0xff) << 6 | (uint32_t)(digit - alphabet);
    held += 6;
    if (held < 8) continue;
    held -= 8;
    text_append(bytes, (Bytes){&(char){(char)(bits >> held)}, 1});
  }
  return held < 6;
}
