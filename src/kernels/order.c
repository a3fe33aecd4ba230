// Keys, and searches for the extremes, over threads and for every type.
#include "kernels/order.h"

#include <math.h>

#include "base/macros.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"

SIMD_DECLARE(const OrderKernels, order_kernels);

void order_keys(DType type, uint64_t *keys, const void *elements, int64_t count) {
  if (!dtype_in(type, DTYPES_FLOAT)) {
    convert_elements(DT_INT64, keys, type, elements, count);
    for (int64_t i = 0; type != DT_UINT64 && i < count; i++) keys[i] ^= ORDER_SIGN_BIT;
    return;
  }
  convert_elements(DT_DOUBLE, keys, type, elements, count);
  for (int64_t i = 0; i < count; i++) {
    double value;
    memcpy(&value, &keys[i], sizeof value);
    keys[i] = order_key_of_real(value);
  }
}

// Searches in types other than float32 compare doubles or signed integers.
typedef union {
  double real;
  int64_t integer;
} Number;

// Gives the elements as numbers, which are in `tile` unless they already were.
static const Number *as_numbers(DType type, Number *tile, const void *elements, int64_t count) {
  if (type == DT_DOUBLE || type == DT_INT64) return elements;
  convert_elements(dtype_in(type, DTYPES_FLOAT) ? DT_DOUBLE : DT_INT64, tile, type, elements,
                   count);
  for (int64_t i = 0; type == DT_UINT64 && i < count; i++) tile[i].integer ^= INT64_MIN;
  return tile;
}

static Number least_sought(const ArgSearch *search) {
  return dtype_in(search->type, DTYPES_FLOAT)
             ? (Number){.real = search->seeks_smallest ? INFINITY : -INFINITY}
             : (Number){.integer = search->seeks_smallest ? INT64_MAX : INT64_MIN};
}

ALWAYS_INLINE bool beats(bool is_real, bool seeks_smallest, Number a, Number b) {
  if (is_real) return seeks_smallest ? a.real < b.real : a.real > b.real;
  return seeks_smallest ? a.integer < b.integer : a.integer > b.integer;
}

ALWAYS_INLINE int64_t search_row_as(bool is_real, bool seeks_smallest, const ArgSearch *search,
                                    const char *row) {
  Number tile[ORDER_TILE], best = least_sought(search);
  int64_t index = 0;
  for (int64_t start = 0; start < search->length; start += ORDER_TILE) {
    const int64_t count = MIN(ORDER_TILE, search->length - start);
    const Number *numbers =
        as_numbers(search->type, tile, row + (size_t)start * dtype_size(search->type), count);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
      if (__builtin_expect_with_probability(beats(is_real, seeks_smallest, numbers[i], best), 0,
                                            0.99)) {
        best = numbers[i];
        index = start + i;
      }
    }
  }
  return index;
}

static int64_t search_row(const ArgSearch *search, const char *row) {
  if (dtype_in(search->type, DTYPES_FLOAT)) {
    return search->seeks_smallest ? search_row_as(true, true, search, row)
                                  : search_row_as(true, false, search, row);
  }
  return search->seeks_smallest ? search_row_as(false, true, search, row)
                                : search_row_as(false, false, search, row);
}

static float search_sign(const ArgSearch *search) { return search->seeks_smallest ? -1 : 1; }

static void search_columns(const ArgSearch *search, int64_t *indices, const char *input,
                           int64_t width) {
  if (search->type == DT_FLOAT && search->length <= INT32_MAX) {
    SIMD_SELECT(order_kernels)
        ->search_columns(indices, (const float *)input, search->length, search->inner, width,
                         search_sign(search));
    return;
  }
  const bool is_real = dtype_in(search->type, DTYPES_FLOAT),
             seeks_smallest = search->seeks_smallest;
  Number tile[ORDER_TILE], best[ORDER_TILE];
  for (int64_t i = 0; i < width; i++) {
    best[i] = least_sought(search);
    indices[i] = 0;
  }
  for (int64_t row = 0; row < search->length; row++) {
    const Number *numbers =
        as_numbers(search->type, tile,
                   input + (size_t)(row * search->inner) * dtype_size(search->type), width);
    for (int64_t i = 0; i < width; i++) {
      if (!beats(is_real, seeks_smallest, numbers[i], best[i])) continue;
      best[i] = numbers[i];
      indices[i] = row;
    }
  }
}

typedef struct {
  const ArgSearch *search;
  char *indices;
  const char *input;
} SearchJob;

// The items are the output's elements.
static void search_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const SearchJob *job = context;
  const ArgSearch *search = job->search;
  const int64_t size = (int64_t)dtype_size(search->type), inner = search->inner;
  int64_t indices[ORDER_TILE];
  for (int64_t count; begin < end; begin += count) {
    count = MIN(ORDER_TILE, end - begin);
    const int64_t column = begin % inner;
    const char *input = job->input + ((begin - column) * search->length + column) * size;
    if (inner == 1 && search->type == DT_FLOAT) {
      SIMD_SELECT(order_kernels)
          ->search_rows(indices, (const float *)input, count, search->length, search_sign(search));
    } else if (inner == 1) {
      for (int64_t i = 0; i < count; i++) {
        indices[i] = search_row(search, input + i * search->length * size);
      }
    } else {
      count = MIN(count, inner - column);
      search_columns(search, indices, input, count);
    }
    convert_elements(search->index_type,
                     job->indices + (size_t)begin * dtype_size(search->index_type), DT_INT64,
                     indices, count);
  }
}

void find_extremes(const ArgSearch *search, void *indices, const void *input, int threads) {
  SearchJob job = {search, indices, input};
  const int64_t cost = 10 + (search->type == DT_FLOAT ? search->length / 4 : search->length * 3);
  // Threads that shared out a few columns would each read every cache line.
  if (search->outer == 1 && search->inner < ORDER_TILE) threads = 1;
  parallel_ranges(threads, search->outer * search->inner, cost, search_range, &job);
}
