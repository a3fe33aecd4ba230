// Making tensors.
#include <beck/tensor.h>
#include <inttypes.h>

#include "api/call.h"
#include "formats/tensor_file.h"
#include "tensor/number.h"
#include "tensor/string_element.h"

static const beck_tensor no_tensor;

const char *beck_type_name(beck_type type) { return dtype_name((DType)type); }

bool describe_tensor(Call *call, beck_type type, const beck_shape *shape, Tensor *tensor) {
  *tensor = (Tensor){.type = (DType)type};
  return check_type(call, type) && read_shape(call, shape, &tensor->shape) &&
         CHECK(call, shape_is_known(&tensor->shape),
               "a tensor cannot have the shape %s: every dimension must be known",
               shape_text(&tensor->shape).text);
}

static bool describe_plain(Call *call, beck_type type, const beck_shape *shape, Tensor *tensor) {
  return describe_tensor(call, type, shape, tensor) &&
         CHECK(call, dtype_is_plain(tensor->type), "a %s tensor cannot be made this way%s",
               dtype_name(tensor->type),
               type == BECK_STRING ? ": use beck_tensor_from_strings" : "");
}

static bool check_data(Call *call, const Tensor *tensor, const void *data, size_t size) {
  return check_bytes(call, data, size) &&
         CHECK(call, size == tensor_size(tensor), "%s %s takes %zu bytes, but %zu were given",
               dtype_name(tensor->type), shape_text(&tensor->shape).text, tensor_size(tensor),
               size);
}

static bool check_elements(Call *call, const Tensor *tensor, const void *items, int count) {
  return check_array(call, items, count, "elements") &&
         CHECK(call, count == tensor_count(tensor),
               "the shape %s has %" PRId64 " elements, but %d were given",
               shape_text(&tensor->shape).text, tensor_count(tensor), count);
}

beck_tensor beck_tensor_create(beck_scope scope, beck_type type, beck_shape shape, const void *data,
                               size_t size) {
  CALL(scope);
  Tensor tensor;
  if (!describe_plain(call, type, &shape, &tensor) || !check_data(call, &tensor, data, size) ||
      !tensor_allocate(&tensor, NULL, call->error)) {
    return no_tensor;
  }
  if (size) memcpy(tensor.data, data, size);
  for (size_t i = 0; type == BECK_BOOL && i < size; i++) {
    ((uint8_t *)tensor.data)[i] = ((const uint8_t *)data)[i] != 0;
  }
  return give_tensor(call, &tensor);
}

static bool check_alignment(Call *call, DType type, const void *data) {
  const size_t alignment = dtype_part_size(type);
  return CHECK(call, !((uintptr_t)data & (alignment - 1)),
               "%s data must be aligned to %zu bytes: copy it with beck_tensor_create",
               dtype_name(type), alignment);
}

beck_tensor beck_tensor_wrap(beck_scope scope, beck_type type, beck_shape shape, void *data,
                             size_t size, beck_release release, void *context) {
  static max_align_t no_elements;
  CALL(scope);
  Tensor tensor;
  if (describe_plain(call, type, &shape, &tensor) && check_data(call, &tensor, data, size) &&
      check_alignment(call, tensor.type, data)) {
    tensor.storage = check_memory(call, storage_wrap(data, size, release, context));
    tensor.data = data ? data : &no_elements;
  }
  if (tensor.storage) return give_tensor(call, &tensor);
  if (release) release(data, size, context);
  return no_tensor;
}

// One of the two arrays is given.
static beck_tensor create_strings(beck_scope scope, const beck_shape *shape,
                                  const beck_bytes *strings, const char *const *texts, int count) {
  CALL(scope);
  Tensor tensor;
  if (!describe_tensor(call, BECK_STRING, shape, &tensor) ||
      !check_elements(call, &tensor, strings ? (const void *)strings : texts, count) ||
      !tensor_allocate(&tensor, NULL, call->error)) {
    return no_tensor;
  }
  for (int i = 0; i < count; i++) {
    if (strings ? !check_bytes(call, strings[i].data, strings[i].size)
                : !check_given(call, texts[i], "a string")) {
      break;
    }
    const Bytes bytes = strings ? (Bytes){strings[i].data, strings[i].size} : bytes_of(texts[i]);
    if (!string_set((String *)tensor.data + i, bytes)) out_of_memory(call->error);
  }
  return give_tensor(call, &tensor);
}

beck_tensor beck_tensor_from_strings(beck_scope scope, beck_shape shape, const beck_bytes *strings,
                                     int count) {
  return create_strings(scope, &shape, strings, NULL, count);
}

beck_tensor beck_tensor_from_texts(beck_scope scope, beck_shape shape, const char *const *texts,
                                   int count) {
  return create_strings(scope, &shape, NULL, texts, count);
}

beck_tensor beck_string(beck_scope scope, const char *text) {
  return beck_tensor_from_texts(scope, BECK_SCALAR, &text, 1);
}

beck_tensor beck_bool(beck_scope scope, bool value) {
  return beck_tensor_create(scope, BECK_BOOL, BECK_SCALAR, &value, sizeof value);
}

beck_tensor beck_tensor_from_numbers(beck_scope scope, beck_type type, beck_shape shape,
                                     const double *numbers, int count) {
  CALL(scope);
  Tensor tensor;
  if (!describe_plain(call, type, &shape, &tensor) ||
      !check_elements(call, &tensor, numbers, count)) {
    return no_tensor;
  }
  const Tensor source = {DT_DOUBLE, (void *)numbers, NULL, tensor.shape};
  return tensor_convert(&tensor, &source, tensor.type, call->error) ? give_tensor(call, &tensor)
                                                                    : no_tensor;
}

static beck_tensor create_filled(beck_scope scope, beck_type type, const beck_shape *shape,
                                 double value) {
  CALL(scope);
  Tensor tensor;
  if (!describe_plain(call, type, shape, &tensor) || !tensor_allocate(&tensor, NULL, call->error)) {
    return no_tensor;
  }
  const size_t size = tensor_size(&tensor);
  if (size) tensor_set_real(&tensor, 0, value);
  for (size_t done = dtype_size(tensor.type); done < size; done *= 2) {
    memcpy((char *)tensor.data + done, tensor.data, done < size - done ? done : size - done);
  }
  return give_tensor(call, &tensor);
}

beck_tensor beck_zeros(beck_scope scope, beck_type type, beck_shape shape) {
  return create_filled(scope, type, &shape, 0);
}

beck_tensor beck_ones(beck_scope scope, beck_type type, beck_shape shape) {
  return create_filled(scope, type, &shape, 1);
}

static beck_tensor create_literal(beck_scope scope, DType type, const void *values, int rank,
                                  int count) {
  CALL(scope);
  const Tensor numbers = {type, count ? (void *)values : &count, NULL, {rank, {count}}};
  Operand literal;
  if (!check_array(call, values, count, "values") ||
      !operand_literal(&literal, &numbers, call->error)) {
    return no_tensor;
  }
  return (beck_tensor){give_operand(call, KIND_TENSOR, &literal)};
}

beck_tensor beck_scalar(beck_scope scope, double value) {
  return create_literal(scope, DT_DOUBLE, &value, 0, 1);
}

beck_tensor beck_int(beck_scope scope, int64_t value) {
  return create_literal(scope, DT_INT64, &value, 0, 1);
}

beck_tensor beck_floats(beck_scope scope, const double *values, int count) {
  return create_literal(scope, DT_DOUBLE, values, 1, count);
}

beck_tensor beck_ints(beck_scope scope, const int64_t *values, int count) {
  return create_literal(scope, DT_INT64, values, 1, count);
}

beck_tensor beck_tensor_load(beck_scope scope, const char *path) {
  CALL(scope);
  Tensor tensor;
  return check_given(call, path, "the path") && tensor_file_load(path, &tensor, call->error)
             ? give_tensor(call, &tensor)
             : no_tensor;
}
