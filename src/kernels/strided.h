// Copies between arrays of any strides, by element size: slices, transposes, tiles and fills.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

// Enough to split every axis of a tensor in two.
enum { STRIDED_MAX_AXES = 32 };

typedef struct {
  int64_t count, target_stride, source_stride;  // The strides are in bytes.
} CopyAxis;

// A nest of loops around the copy of one element. It holds no pointers, and is never changed by a
// copy.
typedef struct {
  int rank;
  int64_t element_size, count;
  CopyAxis axes[STRIDED_MAX_AXES];
} StridedCopy;

// Starts with a copy of one element.
static inline void strided_begin(StridedCopy *copy, size_t element_size) {
  copy->rank = 0;
  copy->element_size = (int64_t)element_size;
  copy->count = 1;
}

// Adds the innermost loop so far. The strides are in elements, and may be negative; the source's
// may be 0. Copies are fastest when the axes come in the target's order.
void strided_add_axis(StridedCopy *copy, int64_t count, int64_t target_stride,
                      int64_t source_stride);

// Describes a transposition of dense arrays: the target's axis i is the source's permutation[i].
void strided_transposition(StridedCopy *copy, size_t element_size, int rank,
                           const int64_t *source_dims, const int *permutation);

// Whether both sides are one run of bytes.
static inline bool strided_is_contiguous(const StridedCopy *copy) {
  return copy->count <= 1 ||
         (copy->rank == 1 && copy->axes[0].target_stride == copy->element_size &&
          copy->axes[0].source_stride == copy->element_size);
}

// The pointers are to the elements at index 0 of every axis. No element may be both read and
// written, or written twice.
void strided_copy(const StridedCopy *copy, void *target, const void *source, int threads);

// The strides, in elements, of a dense row-major array.
static inline void dense_strides(int rank, const int64_t *dims, int64_t *strides) {
  int64_t stride = 1;
  for (int i = rank - 1; i >= 0; i--) {
    strides[i] = stride;
    stride *= dims[i];
  }
}

// Shorthands for common copies.
void copy_bytes(void *target, const void *source, size_t size, int threads);
void fill_elements(void *target, const void *element, size_t element_size, int64_t count,
                   int threads);
// The source has `rows` rows of `columns` elements.
void transpose_matrix(void *target, const void *source, size_t element_size, int64_t rows,
                      int64_t columns, int threads);

// Copies `rows.count` runs of `size` bytes, on the calling thread. For `streams`, see stream.h.
void copy_rows(void *target, const void *source, CopyAxis rows, int64_t size, bool streams);

ALWAYS_INLINE void move_both_ends(char *target, const char *source, int64_t size, int64_t piece) {
  memcpy(target, source, (size_t)piece);
  memcpy(target + size - piece, source + size - piece, (size_t)piece);
}

// memcpy for loops over short runs, where a call would cost more than the copy.
ALWAYS_INLINE void move_bytes(char *target, const char *source, int64_t size) {
  if (size > 128) {
    memcpy(target, source, (size_t)size);
  } else if (size > 64) {
    move_both_ends(target, source, size, 64);
  } else if (size > 32) {
    move_both_ends(target, source, size, 32);
  } else if (size >= 16) {
    move_both_ends(target, source, size, 16);
  } else if (size >= 8) {
    move_both_ends(target, source, size, 8);
  } else if (size >= 4) {
    move_both_ends(target, source, size, 4);
  } else if (size >= 2) {
    move_both_ends(target, source, size, 2);
  } else if (size == 1) {
    *target = *source;
  }
}

// Calls an inlined `function(..., size)` with a constant for each of the common sizes.
#define WITH_CONSTANT_SIZE(size, function, ...) \
  ((size) == 4    ? function(__VA_ARGS__, 4)    \
   : (size) == 8  ? function(__VA_ARGS__, 8)    \
   : (size) == 1  ? function(__VA_ARGS__, 1)    \
   : (size) == 2  ? function(__VA_ARGS__, 2)    \
   : (size) == 16 ? function(__VA_ARGS__, 16)   \
                  : function(__VA_ARGS__, size))
