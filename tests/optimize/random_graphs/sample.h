// The random graph that is being built, in which each node is also run on its own.
#pragma once

#include <math.h>

#include "base/macros.h"
#include "support/graphs.h"

enum { LARGEST_OPERAND = 8 };

// A value, and what it is when each node runs on its own.
typedef struct {
  Value value;
  const Tensor *tensor;
} Known;

static struct {
  Hash random;
  Graph *graph;
  DType type;
  bool is_large;          // Enough for several tiles and threads.
  bool has_disguises;     // See disguised.
  Array(Known) computed;  // All results of that type.
  ValueList placeholders;
  Array(const Tensor *) feeds;
} sample;

static int below(int64_t limit) {
  hash_add_word(&sample.random, 0);
  return (int)((sample.random.low >> 20) % (uint64_t)limit);
}

static bool one_in(int count) { return below(count) == 0; }

#define ANY_OF(type, ...) ((type[]){__VA_ARGS__}[below(COUNT_OF(((type[]){__VA_ARGS__})))])
#define ANY_NAME(...) ANY_OF(const char *, __VA_ARGS__)

static int64_t any_size(void) {
  if (sample.is_large && one_in(2)) return ANY_OF(int64_t, 16, 24, 33, 64, 70);
  return ANY_OF(int64_t, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 17);
}

static Shape shape_of(Known x) { return x.tensor->shape; }

static Known disguised(Known x);

static Known apply(const char *type, const Known *operands, int count, Attrs attrs) {
  Value values[5];
  const Tensor *tensors[5];
  for (int i = 0; i < count; i++) {
    values[i] = (sample.has_disguises && one_in(20) ? disguised(operands[i]) : operands[i]).value;
    tensors[i] = operands[i].tensor;
  }
  const Known result = {add_op(sample.graph, type, (Values){values, count}, attrs),
                        run_op(type, (Tensors){tensors, count}, attrs)};
  if (result.tensor->type == sample.type) {
    assert_true(ARRAY_PUSH(test_arena(), &sample.computed, result));
  }
  return result;
}

#define OP_WITH(type, attrs, ...) \
  apply(type, (Known[]){__VA_ARGS__}, COUNT_OF(((Known[]){__VA_ARGS__})), attrs)
#define OP(type, ...) OP_WITH(type, NO_ATTRS, __VA_ARGS__)

static Known either_way(const char *type, Known a, Known b) {
  return one_in(2) ? OP(type, a, b) : OP(type, b, a);
}

static Known constant(const Tensor *tensor) {
  return (Known){add_constant(sample.graph, tensor), tensor};
}

static Known fed(const Tensor *tensor) {
  const Value value = add_placeholder(sample.graph, tensor->type, tensor->shape);
  assert_true(ARRAY_PUSH(test_arena(), &sample.placeholders, value));
  assert_true(ARRAY_PUSH(test_arena(), &sample.feeds, tensor));
  return (Known){value, tensor};
}

static const Tensor *noise(DType type, Shape shape) {
  const Tensor *tensor = random_tensor(type, shape);
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    tensor_set_real(tensor, i, type == DT_BOOL ? below(2) : (below(2001) - 1000) * 1e-3);
  }
  return tensor;
}

static const Tensor *int_tensor(Shape shape, const int64_t *values) {
  const Tensor *tensor = random_tensor(DT_INT32, shape);
  for (int64_t i = 0; i < tensor_count(tensor); i++) tensor_set_real(tensor, i, (double)values[i]);
  return tensor;
}

static Known dims_of(Shape shape) { return constant(int_tensor(SHAPE(shape.rank), shape.dims)); }
static Known integer(int64_t value) { return constant(int_tensor(SCALAR, &value)); }
static Known scalar(double value) { return constant(TENSOR(sample.type, SCALAR, value)); }

// The same elements, in a shape that only a run knows.
static Known hidden(Known x) {
  const Shape shape = shape_of(x);
  if (shape.rank == 0 || one_in(3)) {
    return OP("Reshape", x, fed(int_tensor(SHAPE(shape.rank), shape.dims)));
  }
  const int axis = one_in(2) ? 0 : below(shape.rank);
  const Known all = OP("Range", integer(0), fed(int_tensor(SCALAR, &shape.dims[axis])), integer(1));
  return OP("GatherV2", x, all, integer(axis));
}

// The same elements, of which passes know more or less than their pattern expects.
static Known disguised(Known x) {
  if (!dtype_is_plain(x.tensor->type)) return x;
  return one_in(2) ? hidden(x) : one_in(2) ? constant(x.tensor) : fed(x.tensor);
}

// A single number may still add axes.
static Known number(double value) {
  if (!one_in(8)) return scalar(value);
  return constant(TENSOR(sample.type, ((Shape){1 + below(5), {1, 1, 1, 1, 1}}), value));
}

static Known weights(Shape shape) {
  const Known plain = constant(noise(sample.type, shape));
  return one_in(4) ? OP("Neg", plain) : plain;
}

// A matrix that does not make its operand grow.
static Known modest_weights(Shape shape) {
  const Tensor *factor =
      TENSOR(sample.type, SCALAR, 1 / sqrt((double)shape.dims[shape.rank - 2] + 1));
  return constant(run_op("Mul", TENSORS(noise(sample.type, shape), factor), NO_ATTRS));
}

// A shape that broadcasts to this one.
static Shape narrower(Shape shape) {
  Shape narrow = {.rank = one_in(2) ? MIN(shape.rank, 1) : below(shape.rank + 1)};
  for (int i = 0; i < narrow.rank; i++) {
    narrow.dims[i] = one_in(4) ? 1 : shape.dims[shape.rank - narrow.rank + i];
  }
  return narrow;
}

// One that broadcasts with it, and now and then widens it.
static Shape beside(Shape shape) {
  if (one_in(3)) return shape;
  if (!one_in(6)) return narrower(shape);
  for (int i = 0; i < shape.rank; i++) shape.dims[i] += shape.dims[i] == 1 && one_in(2);
  return shape;
}

static double magnitude(const Tensor *tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    const double size = fabs(tensor_real(tensor, i));
    if (isnan(size)) return size;
    largest = fmax(largest, size);
  }
  return largest;
}

// Large numbers would make rounding errors grow, and a tiled convolution spreads NaN further.
static bool is_modest(Known x) {
  return tensor_count(x.tensor) <= (sample.is_large ? 60000 : 3000) &&
         magnitude(x.tensor) <= LARGEST_OPERAND;
}

static Known operand(Shape shape) {
  for (int i = 0; i < sample.computed.count; i++) {
    const Known old = sample.computed.items[i];
    if (shape_equal(&old.tensor->shape, &shape) && one_in(5) && is_modest(old)) return old;
  }
  if (one_in(10)) return OP("Fill", dims_of(shape), scalar(below(3)));
  if (one_in(10))
    return OP("BroadcastTo", fed(noise(sample.type, narrower(shape))), dims_of(shape));
  return one_in(3) ? fed(noise(sample.type, shape)) : weights(shape);
}

static Known filter(Shape shape) { return one_in(8) ? operand(shape) : weights(shape); }
static Known mask(Shape shape) { return (one_in(3) ? constant : fed)(noise(DT_BOOL, shape)); }
