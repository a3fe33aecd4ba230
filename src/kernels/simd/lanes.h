// Work across the lanes of a vector, and on runs that end in part of one.
#pragma once

#include "kernels/simd/simd.h"

// Runs the statement for each vector of a run, with `i` at its start and `lanes` as its length.
// That is a constant for all but the last.
#define FOR_EACH_VECTOR(count, ...)              \
  do {                                           \
    int64_t i = 0;                               \
    for (; i + LANES <= (count); i += LANES) {   \
      const int64_t lanes = LANES;               \
      __VA_ARGS__;                               \
    }                                            \
    if (i < (count)) {                           \
      const int64_t lanes = ((count)-i) % LANES; \
      __VA_ARGS__;                               \
    }                                            \
  } while (0)

ALWAYS_INLINE Vec vec_load_some(const float *source, int64_t lanes) {
  return lanes == LANES ? vec_load(source) : vec_load_first(source, lanes);
}

ALWAYS_INLINE void vec_store_some(float *target, Vec v, int64_t lanes) {
  if (lanes == LANES) {
    vec_store(target, v);
  } else {
    vec_store_first(target, v, lanes);
  }
}

// One element for each of the first `lanes`. The others repeat the first.
ALWAYS_INLINE Vec vec_load_strided(const float *source, int64_t stride, int64_t lanes) {
  Vec v = {0};
#pragma GCC unroll 16
  for (int i = 0; i < LANES; i++) v[i] = source[i < lanes ? i * stride : 0];
  return v;
}

ALWAYS_INLINE void vec_store_strided(float *target, int64_t stride, Vec v, int64_t lanes) {
#pragma GCC unroll 16
  for (int i = 0; i < LANES; i++) {
    if (i < lanes) target[i * stride] = v[i];
  }
}

// 0, 1, 2 and so on.
ALWAYS_INLINE VecInt vec_lane_numbers(void) {
  static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  VecInt v;
  memcpy(&v, numbers, sizeof v);
  return v;
}

// The first `lanes` of `v`, then `padding`.
ALWAYS_INLINE Vec vec_pad(Vec v, int64_t lanes, Vec padding) {
  return lanes == LANES ? v : vec_select(vec_lane_numbers() < (int32_t)lanes, v, padding);
}

ALWAYS_INLINE Vec vec_load_padded(const float *source, int64_t lanes, Vec padding) {
  return vec_pad(vec_load_some(source, lanes), lanes, padding);
}

ALWAYS_INLINE VecInt vec_is_nan(Vec v) {
  const Vec same = v;
  return v != same;
}

#define SWAPPED_4(first, distance)                                            \
  (((first) + 0) ^ (distance)) % LANES, (((first) + 1) ^ (distance)) % LANES, \
      (((first) + 2) ^ (distance)) % LANES, (((first) + 3) ^ (distance)) % LANES
#if LANES == 4
#define SWAPPED(distance) SWAPPED_4(0, distance)
#elif LANES == 8
#define SWAPPED(distance) SWAPPED_4(0, distance), SWAPPED_4(4, distance)
#else
#define SWAPPED(distance) \
  SWAPPED_4(0, distance), SWAPPED_4(4, distance), SWAPPED_4(8, distance), SWAPPED_4(12, distance)
#endif

// Exchanges lanes i and i ^ distance, for a power of two below LANES.
ALWAYS_INLINE Vec vec_swap_lanes(Vec v, int distance) {
  return distance == 1   ? __builtin_shufflevector(v, v, SWAPPED(1))
         : distance == 2 ? __builtin_shufflevector(v, v, SWAPPED(2))
         : distance == 4 ? __builtin_shufflevector(v, v, SWAPPED(4))
                         : __builtin_shufflevector(v, v, SWAPPED(8));
}

// In every lane. The vector must hold no NaN.
ALWAYS_INLINE Vec vec_largest_lane(Vec v) {
#pragma GCC unroll 4
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    v = vec_max(v, vec_swap_lanes(v, distance));
  }
  return v;
}
