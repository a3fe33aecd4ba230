// Tensors and op calls for tests.
#include "support/ops.h"

#include <math.h>

#include "base/macros.h"
#include "ops/registry.h"
#include "runtime/eager.h"
#include "tensor/string_element.h"

enum { MOST_OUTPUTS = 32 };

static Arena arena;
static Eager *eager;
static Error error;

__attribute__((destructor)) static void free_all(void) {
  arena_free(&arena);
  eager_destroy(eager);
}

Arena *test_arena(void) { return &arena; }

const Tensor *test_adopt(Tensor tensor) {
  assert_true(tensor_give_to(&tensor, &arena));
  return ARENA_COPY(&arena, &tensor, 1);
}

static const Tensor *new_tensor(DType type, Shape shape) {
  Tensor tensor;
  assert_ok(tensor_create(&tensor, type, &shape, &error), &error);
  return test_adopt(tensor);
}

const Tensor *test_tensor(DType type, Shape shape, const double *values, size_t count) {
  const Tensor *tensor = new_tensor(type, shape);
  if (tensor_count(tensor)) assert_int_equal(tensor_count(tensor), count);
  for (int64_t i = 0; i < tensor_count(tensor); i++) tensor_set_real(tensor, i, values[i]);
  return tensor;
}

const Tensor *test_strings(Shape shape, const char *const *values) {
  const Tensor *tensor = new_tensor(DT_STRING, shape);
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    assert_true(string_set((String *)tensor->data + i, bytes_of(values[i])));
  }
  return tensor;
}

const Tensor *random_tensor(DType type, Shape shape) {
  static Hash stream;
  const Tensor *tensor = new_tensor(type, shape);
  for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
    hash_add_word(&stream, 0);
    const double unit = (double)(stream.low >> 40) * 0x1p-24;
    const bool is_integer = dtype_in(type, DTYPES_INTEGER);
    tensor_set_real(tensor, i,
                    type == DT_BOOL ? unit < 0.5
                    : is_integer    ? 100 * unit
                                    : 2 * unit - 1);
  }
  return tensor;
}

static const Tensor *try_op(const char *type, Tensors inputs, Attrs attrs) {
  if (!eager) eager = eager_create(2, &error);
  const EagerOp op = {op_find_any(bytes_of(type)), attrs, inputs.items,
                      .input_count = inputs.count};
  if (!op.def) FAIL_TEST("there is no op %s", type);
  Tensor outputs[MOST_OUTPUTS];
  int count = MOST_OUTPUTS;
  if (!eager_execute(eager, &op, outputs, &count, &error)) return NULL;
  for (int i = 0; i < count; i++) assert_true(tensor_give_to(&outputs[i], &arena));
  return ARENA_COPY(&arena, outputs, count);
}

const Tensor *run_op(const char *type, Tensors inputs, Attrs attrs) {
  const Tensor *outputs = try_op(type, inputs, attrs);
  assert_ok(outputs, &error);
  return outputs;
}

void assert_op_fails(const char *type, Tensors inputs, Attrs attrs, Code code, const char *part) {
  assert_fails(try_op(type, inputs, attrs), &error, code, part);
}

static void assert_floats_near(const Tensor *actual, const Tensor *expected, double tolerance) {
  const int64_t count = tensor_count(expected);
  double largest = 0;
  for (int64_t i = 0; i < count; i++) {
    const double value = tensor_real(expected, i);
    if (isfinite(value)) largest = MAX(largest, fabs(value));
  }
  for (int64_t i = 0; i < count; i++) {
    const double a = tensor_real(actual, i), b = tensor_real(expected, i);
    if (a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance * largest) continue;
    FAIL_TEST("element %ld is %.9g, not %.9g", (long)i, a, b);
  }
}

void assert_tensor_near(const Tensor *actual, const Tensor *expected, double tolerance) {
  assert_string_equal(dtype_name(actual->type), dtype_name(expected->type));
  assert_string_equal(shape_text(&actual->shape).text, shape_text(&expected->shape).text);
  if (dtype_in(expected->type, DTYPES_FLOAT)) {
    assert_floats_near(actual, expected, tolerance);
  } else if (expected->type == DT_STRING) {
    for (int64_t i = 0; i < tensor_count(expected); i++) {
      const Bytes a = string_bytes((const String *)actual->data + i);
      const Bytes b = string_bytes((const String *)expected->data + i);
      if (!bytes_equal(a, b)) FAIL_TEST("element %ld is '%s', not '%s'", (long)i, a.data, b.data);
    }
  } else {
    assert_memory_equal(actual->data, expected->data, tensor_size(expected));
  }
}
