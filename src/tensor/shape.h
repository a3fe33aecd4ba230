// Shapes. Before a run, the rank or any dimension may be UNKNOWN.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { MAX_RANK = 16, UNKNOWN = -1 };

// A zeroed Shape is a scalar's.
typedef struct {
  int rank;
  int64_t dims[MAX_RANK];
} Shape;

#define SHAPE(...) \
  ((Shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

// All dimensions unknown. `rank` may be UNKNOWN too.
Shape shape_unknown(int rank);

// Checks the rank, that no dimension is below UNKNOWN, and that the size is within bounds.
bool shape_from_dims(Shape *shape, const int64_t *dims, int64_t rank, Error *error);

// Fails unless the product of the positive dimensions is at most 2^56. Then no count of elements
// or bytes, and no stride, can overflow.
bool shape_check_size(const Shape *shape, Error *error);

// The product of dimensions [begin, end), or UNKNOWN if one of them is.
static inline int64_t shape_product(const Shape *shape, int begin, int end) {
  int64_t product = 1;
  for (int i = begin; i < end; i++) {
    if (shape->dims[i] < 0) return UNKNOWN;
    product *= shape->dims[i];
  }
  return product;
}

// The number of elements, or UNKNOWN.
static inline int64_t shape_count(const Shape *shape) {
  return shape->rank < 0 ? UNKNOWN : shape_product(shape, 0, shape->rank);
}

static inline bool shape_is_known(const Shape *shape) {
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0) return false;
  }
  return shape->rank >= 0;
}

static inline bool shape_equal(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++) {
    if (a->dims[i] != b->dims[i]) return false;
  }
  return true;
}

// Adds a last dimension. Fails past MAX_RANK.
bool shape_append(Shape *shape, int64_t dim, Error *error);

// Whether one tensor could have both.
static inline bool dims_compatible(int64_t a, int64_t b) { return a == b || a < 0 || b < 0; }
bool shapes_compatible(const Shape *a, const Shape *b);

// Adds what `other` knows to `shape`. False, with `shape` unchanged, when they conflict.
bool shape_merge(Shape *shape, const Shape *other);

// Keeps in `shape` only what `other` agrees on.
void shape_relax(Shape *shape, const Shape *other);

// NumPy's broadcasting. False when the shapes do not fit. `result` may be one of them.
bool shape_broadcast(const Shape *a, const Shape *b, Shape *result);

// For messages: `printf("%s", shape_text(&shape).text)` gives "[?,28,28]".
typedef struct {
  char text[MAX_RANK * 21 + 3];
} ShapeText;
ShapeText shape_text(const Shape *shape);

// Reads a shape as people type it: "1,28,28", "[1, 28, 28]" or "1x28x28". -1 stands for UNKNOWN.
bool shape_parse(const char *text, Shape *shape, Error *error);
