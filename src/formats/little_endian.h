// Unsigned integers of up to four bytes, lowest first, at any alignment.
#pragma once

#include <stdint.h>

static inline uint32_t little_endian(const char *bytes, int size) {
  uint32_t value = 0;
  for (int i = 0; i < size; i++) value |= (uint32_t)(uint8_t)bytes[i] << 8 * i;
  return value;
}
