// Numbers as people write them, and their careful conversion to elements.
#include "tensor/number.h"

#include <inttypes.h>
#include <math.h>

Number tensor_number(const Tensor *tensor, int64_t index) {
  if (dtype_in(tensor->type, DTYPES_FLOAT | DTYPES_FLOAT8)) {
    return (Number){NUMBER_REAL, .real = tensor_real(tensor, index)};
  }
  return (Number){tensor->type == DT_UINT64 ? NUMBER_UNSIGNED : NUMBER_SIGNED,
                  .integer = tensor_int(tensor, index)};
}

Tensor tensor_parts(const Tensor *tensor) {
  return (Tensor){tensor->type == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE, tensor->data, NULL,
                  SHAPE(2 * tensor_count(tensor))};
}

static bool set_float(const Tensor *tensor, int64_t index, Number number) {
  const double value = number.kind == NUMBER_REAL     ? number.real
                       : number.kind == NUMBER_SIGNED ? (double)number.integer
                                                      : (double)number.natural;
  tensor_set_real(tensor, index, value);
  if (!dtype_in(tensor->type, DTYPES_COMPLEX)) {
    return !isfinite(value) || isfinite(tensor_real(tensor, index));
  }
  const Tensor parts = tensor_parts(tensor);
  return !isfinite(value) || isfinite(tensor_real(&parts, 2 * index));
}

static bool set_integer(const Tensor *tensor, int64_t index, Number number) {
  if (number.kind == NUMBER_REAL) {
    const double value = number.real;
    if (!(value >= -0x1p63 && value < 0x1p64) || value != trunc(value)) return false;
    number = value < 0 ? (Number){NUMBER_SIGNED, .integer = (int64_t)value}
                       : (Number){NUMBER_UNSIGNED, .natural = (uint64_t)value};
  }
  const size_t size = dtype_size(tensor->type);
  memcpy((char *)tensor->data + (size_t)index * size, &number.natural, size);
  // It fits if it reads back the same.
  const Number stored = tensor_number(tensor, index);
  return stored.integer == number.integer && (stored.kind == number.kind || stored.integer >= 0);
}

bool tensor_set_number(const Tensor *tensor, int64_t index, Number number, Error *error) {
  if (dtype_in(tensor->type, DTYPES_FLOAT | DTYPES_FLOAT8 | DTYPES_COMPLEX)
          ? set_float(tensor, index, number)
          : dtype_is_plain(tensor->type) && set_integer(tensor, index, number)) {
    return true;
  }
  error_set(error, CODE_INVALID_ARGUMENT, "%s cannot hold ", dtype_name(tensor->type));
  if (number.kind == NUMBER_REAL) error_append(error, "%.15g", number.real);
  if (number.kind == NUMBER_SIGNED) error_append(error, "%" PRId64, number.integer);
  if (number.kind == NUMBER_UNSIGNED) error_append(error, "%" PRIu64, number.natural);
  return false;
}

bool tensor_convert(Tensor *converted, const Tensor *source, DType type, Error *error) {
  if (!tensor_create(converted, type, &source->shape, error)) return false;
  for (int64_t i = 0, count = tensor_count(source); i < count; i++) {
    if (tensor_set_number(converted, i, tensor_number(source, i), error)) continue;
    tensor_release(converted);
    return false;
  }
  return true;
}
