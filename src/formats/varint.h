// Integers in files. Each `take` reads from the front of a run of bytes, and is false when too few
// are left.
#pragma once

#include <stdint.h>

#include "base/text.h"

static inline bool take_bytes(Bytes *rest, uint64_t size, Bytes *taken) {
  if (size > rest->size) return false;
  *taken = (Bytes){rest->data, size};
  *rest = (Bytes){rest->data + size, rest->size - size};
  return true;
}

// Seven bits to a byte, lowest first.
static inline bool take_varint(Bytes *rest, uint64_t *value) {
  *value = 0;
  for (unsigned shift = 0; shift < 64 && rest->size > 0; shift += 7) {
    const uint8_t byte = (uint8_t)*rest->data++;
    rest->size--;
    *value |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

static inline void put_varint(Text *text, uint64_t value) {
  char bytes[10];
  size_t size = 0;
  for (; value >= 0x80; value >>= 7) bytes[size++] = (char)(value | 0x80);
  bytes[size++] = (char)value;
  text_append(text, (Bytes){bytes, size});
}

// An unsigned integer of up to four bytes, lowest first, at any alignment.
static inline uint32_t little_endian(const char *bytes, int size) {
  uint32_t value = 0;
  for (int i = 0; i < size; i++) value |= (uint32_t)(uint8_t)bytes[i] << 8 * i;
  return value;
}

static inline uint32_t fixed32_at(const char *bytes) {
  uint32_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static inline void put_fixed32(Text *text, uint32_t value) {
  text_append(text, (Bytes){(const char *)&value, sizeof value});
}
