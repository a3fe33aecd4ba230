// Tensors and op calls for tests. All that these give is freed when the program ends.
#pragma once

#include "graph/graph.h"
#include "support/test.h"

#define SCALAR ((Shape){0})

// TENSOR(DT_INT32, SHAPE(2, 2), 1, 2, 3, 4), for any real type or bool.
#define TENSOR(type, shape, ...)                          \
  test_tensor(type, shape, (const double[]){__VA_ARGS__}, \
              sizeof((double[]){__VA_ARGS__}) / sizeof(double))
#define FLOATS(shape, ...) TENSOR(DT_FLOAT, shape, __VA_ARGS__)
#define INTS(shape, ...) TENSOR(DT_INT32, shape, __VA_ARGS__)
#define LONGS(shape, ...) TENSOR(DT_INT64, shape, __VA_ARGS__)
#define STRINGS(shape, ...) test_strings(shape, (const char *const[]){__VA_ARGS__})

const Tensor *test_tensor(DType type, Shape shape, const double *values, size_t count);
const Tensor *test_strings(Shape shape, const char *const *values);

// Seeded: floats in [-1, 1), integers in [0, 100).
const Tensor *random_tensor(DType type, Shape shape);

Arena *test_arena(void);

// Takes over the tensor's reference.
const Tensor *test_adopt(Tensor tensor);

typedef struct {
  const Tensor *const *items;
  int count;
} Tensors;

#define TENSORS(...)                               \
  ((Tensors){(const Tensor *const[]){__VA_ARGS__}, \
             sizeof((const Tensor *[]){__VA_ARGS__}) / sizeof(Tensor *)})
#define NO_TENSORS ((Tensors){NULL, 0})

// Runs an op eagerly, and gives the array of its outputs.
const Tensor *run_op(const char *type, Tensors inputs, Attrs attrs);

void assert_op_fails(const char *type, Tensors inputs, Attrs attrs, Code code, const char *part);

// Types and shapes must be equal. Floats may differ by `tolerance` times the largest expected
// magnitude; all else must match exactly.
void assert_tensor_near(const Tensor *actual, const Tensor *expected, double tolerance);
#define assert_tensor_equal(actual, ...) assert_tensor_near(actual, __VA_ARGS__, 0)
