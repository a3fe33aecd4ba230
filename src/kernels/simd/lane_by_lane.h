// Partial loads and stores for the instruction sets that have no masks. See simd.h.
#pragma once

ALWAYS_INLINE Vec vec_load_first(const float *source, int64_t count) {
  Vec v = {0};
  for (int i = 0; i < LANES; i++) {
    if (i < count) v[i] = source[i];
  }
  return v;
}

ALWAYS_INLINE void vec_store_first(float *target, Vec v, int64_t count) {
  for (int i = 0; i < LANES; i++) {
    if (i < count) target[i] = v[i];
  }
}

ALWAYS_INLINE Vec vec_load_bytes(const uint8_t *source) {
  Vec v = {0};
#pragma GCC unroll 16
  for (int i = 0; i < LANES; i++) v[i] = source[i];
  return v;
}
