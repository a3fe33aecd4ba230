// Reading from the front of a run of bytes. Each function is false when too few are left.
#pragma once

#include <stdint.h>

#include "base/bytes.h"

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
