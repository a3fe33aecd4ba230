// Shapes.
#include "tensor/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

Shape shape_unknown(int rank) {
  Shape shape = {.rank = rank};
  for (int i = 0; i < rank; i++) shape.dims[i] = UNKNOWN;
  return shape;
}

static bool check_rank(int64_t rank, Error *error) {
  return (rank >= UNKNOWN && rank <= MAX_RANK) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "a rank of %" PRId64 " is outside 0 to %d", rank,
              MAX_RANK);
}

bool shape_from_dims(Shape *shape, const int64_t *dims, int64_t rank, Error *error) {
  if (!check_rank(rank, error)) return false;
  shape->rank = (int)rank;
  for (int i = 0; i < rank; i++) shape->dims[i] = dims[i];
  return shape_check_size(shape, error);
}

bool shape_check_size(const Shape *shape, Error *error) {
  int64_t product = 1;
  for (int i = 0; i < shape->rank; i++) {
    const int64_t dim = shape->dims[i];
    if (dim < UNKNOWN) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "dimension %d is %" PRId64 ", which is negative", i,
                  dim);
    }
    if (dim > 0 && (__builtin_mul_overflow(product, dim, &product) || product > (int64_t)1 << 56)) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "the shape %s has too many elements",
                  shape_text(shape).text);
    }
  }
  return true;
}

bool shape_append(Shape *shape, int64_t dim, Error *error) {
  if (shape->rank == UNKNOWN) return true;
  if (!check_rank(shape->rank + 1, error)) return false;
  shape->dims[shape->rank++] = dim;
  return true;
}

bool shapes_compatible(const Shape *a, const Shape *b) {
  if (a->rank == UNKNOWN || b->rank == UNKNOWN) return true;
  if (a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++) {
    if (!dims_compatible(a->dims[i], b->dims[i])) return false;
  }
  return true;
}

bool shape_merge(Shape *shape, const Shape *other) {
  if (!shapes_compatible(shape, other)) return false;
  if (shape->rank == UNKNOWN) *shape = *other;
  for (int i = 0; i < other->rank; i++) shape->dims[i] = MAX(shape->dims[i], other->dims[i]);
  return true;
}

void shape_relax(Shape *shape, const Shape *other) {
  if (shape->rank != other->rank) shape->rank = UNKNOWN;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] != other->dims[i]) shape->dims[i] = UNKNOWN;
  }
}

bool shape_broadcast(const Shape *a, const Shape *b, Shape *result) {
  if (a->rank == UNKNOWN || b->rank == UNKNOWN) {
    result->rank = UNKNOWN;
    return true;
  }
  const int rank = MAX(a->rank, b->rank);
  int64_t dims[MAX_RANK];
  for (int back = 1; back <= rank; back++) {
    const int64_t x = back <= a->rank ? a->dims[a->rank - back] : 1;
    const int64_t y = back <= b->rank ? b->dims[b->rank - back] : 1;
    if (x != 1 && y != 1 && !dims_compatible(x, y)) return false;
    dims[rank - back] = x == 1 ? y : y == 1 ? x : MAX(x, y);
  }
  result->rank = rank;
  for (int i = 0; i < rank; i++) result->dims[i] = dims[i];
  return true;
}

ShapeText shape_text(const Shape *shape) {
  if (shape->rank < 0) return (ShapeText){"[...]"};
  ShapeText shown = {"["};
  char *end = shown.text + 1;
  for (int i = 0; i < shape->rank; i++) {
    if (i) *end++ = ',';
    if (shape->dims[i] == UNKNOWN) {
      *end++ = '?';
    } else {
      end += sprintf(end, "%" PRId64, shape->dims[i]);
    }
  }
  *end = ']';
  return shown;
}

bool shape_parse(const char *text, Shape *shape, Error *error) {
  static const char separators[] = "[](),x ";
  *shape = (Shape){0};
  for (const char *next = text; *(next += strspn(next, separators));) {
    char *end;
    const int64_t dim = strtoll(next, &end, 10);
    if (end == next || dim < UNKNOWN) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is not a shape such as 1,224,224,3", text);
    }
    if (!shape_append(shape, dim, error)) return false;
    next = end;
  }
  return shape_check_size(shape, error);
}
