// Finds elements by their order, for any real type or bool.
#pragma once

#include <math.h>
#include <string.h>

#include "tensor/dtype.h"

// NaN's key, when `type` is a float type.
#define ORDER_KEY_NAN UINT64_MAX
#define ORDER_SIGN_BIT ((uint64_t)1 << 63)

// Keys compare as the elements do, with NaN above all others and the two zeros equal.
void order_keys(DType type, uint64_t *keys, const void *elements, int64_t count);

static inline uint64_t order_key_of_real(double value) {
  if (isnan(value)) return ORDER_KEY_NAN;
  value += 0.0;  // Turns -0 into 0.
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits ^ (ORDER_SIGN_BIT | -(bits >> 63));
}

// The input is [outer, length, inner], with a length above 0, and the output is [outer, inner].
// The first of equals wins. NaN never does: where there is nothing else, the index is 0.
typedef struct {
  DType type, index_type;
  int64_t outer, length, inner;
  bool seeks_smallest;
} ArgSearch;

void find_extremes(const ArgSearch *search, void *indices, const void *input, int threads);

// What order.simd.c gives, for float32. Multiplying by `sign` makes the sought element the largest.
typedef struct {
  void (*search_rows)(int64_t *indices, const float *input, int64_t count, int64_t length,
                      float sign);
  // For up to ORDER_TILE columns, and a length that fits 32 bits.
  void (*search_columns)(int64_t *indices, const float *input, int64_t length, int64_t stride,
                         int64_t width, float sign);
  // How many elements at the start are no more than `limit`.
  int64_t (*count_up_to)(const float *row, int64_t length, float limit);
} OrderKernels;

enum { ORDER_TILE = 512 };
