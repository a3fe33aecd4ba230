// The two 16-bit float types, held as their bits. Narrowing rounds to the nearest even.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float bfloat16_to_float(uint16_t value) {
  return float_from_bits((uint32_t)value << 16);
}

static inline uint16_t bfloat16_from_float(float value) {
  const uint32_t bits = float_bits(value);
  if ((bits & 0x7fffffff) > 0x7f800000) return (uint16_t)(bits >> 16 | 0x40);
  return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float half_to_float(uint16_t value) {
  const uint32_t sign = (uint32_t)(value & 0x8000) << 16, magnitude = value & 0x7fffU;
  if (magnitude >= 0x7c00) return float_from_bits(sign | 0x7f800000 | magnitude << 13);
  if (magnitude < 0x400) return float_from_bits(sign | float_bits((float)magnitude * 0x1p-24F));
  return float_from_bits(sign | ((magnitude << 13) + (112U << 23)));
}

static inline uint16_t half_from_float(float value) {
  const uint32_t sign = float_bits(value) >> 16 & 0x8000;
  const uint32_t magnitude = float_bits(value) & 0x7fffffff;
  if (magnitude > 0x7f800000) return (uint16_t)(sign | 0x7e00);
  if (magnitude >= float_bits(65520.0F)) return (uint16_t)(sign | 0x7c00);
  if (magnitude < float_bits(0x1p-14F)) {
    // Floats just above one half are spaced as subnormal halves are, so the sum does the rounding.
    return (uint16_t)(sign | (float_bits(float_from_bits(magnitude) + 0.5F) - float_bits(0.5F)));
  }
  return (uint16_t)(sign | (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13);
}
