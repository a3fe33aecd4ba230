// Reading tensors.
#include <beck/tensor.h>
#include <errno.h>
#include <stdio.h>

#include "api/call.h"
#include "formats/npy.h"
#include "formats/tensor_text.h"
#include "tensor/number.h"
#include "tensor/string_element.h"

beck_type beck_tensor_type(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  const Operand *operand = pin_operand(call, tensor);
  return operand ? (beck_type)operand_tensor(operand)->type : BECK_NO_TYPE;
}

beck_shape beck_tensor_shape(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  const Operand *operand = pin_operand(call, tensor);
  return operand ? public_shape(&operand_tensor(operand)->shape) : BECK_SCALAR;
}

int64_t beck_tensor_count(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  const Operand *operand = pin_operand(call, tensor);
  return operand ? tensor_count(operand_tensor(operand)) : 0;
}

static const Tensor *pin_element(Call *call, beck_tensor handle, int64_t index, bool is_string) {
  const Tensor *tensor = pin_tensor(call, handle, DT_INVALID);
  if (!tensor || !check_index(call, index, tensor_count(tensor), "element")) return NULL;
  const bool is_real = dtype_is_plain(tensor->type) && !dtype_in(tensor->type, DTYPES_COMPLEX);
  return CHECK(call, is_string ? tensor->type == DT_STRING : is_real, "the elements are %s, not %s",
               dtype_name(tensor->type), is_string ? "strings" : "real numbers")
             ? tensor
             : NULL;
}

double beck_tensor_real(beck_scope scope, beck_tensor tensor, int64_t index) {
  CALL(scope);
  const Tensor *elements = pin_element(call, tensor, index, false);
  return elements ? tensor_real(elements, index) : 0;
}

int64_t beck_tensor_int(beck_scope scope, beck_tensor tensor, int64_t index) {
  CALL(scope);
  const Tensor *elements = pin_element(call, tensor, index, false);
  int64_t value;
  const Tensor result = {.type = DT_INT64, .data = &value};
  return elements && tensor_set_number(&result, 0, tensor_number(elements, index), call->error)
             ? value
             : 0;
}

beck_bytes beck_tensor_string(beck_scope scope, beck_tensor tensor, int64_t index) {
  CALL(scope);
  const Tensor *elements = pin_element(call, tensor, index, true);
  const Bytes bytes =
      elements ? string_bytes((const String *)elements->data + index) : bytes_of("");
  return (beck_bytes){bytes.data, bytes.size};
}

static const Tensor *pin_typed(Call *call, beck_tensor handle, beck_type type) {
  const Tensor *tensor = pin_tensor(call, handle, DT_INVALID);
  return tensor && check_type(call, type) &&
                 CHECK(call, tensor->type == (DType)type, "the tensor is %s, not %s",
                       dtype_name(tensor->type), dtype_name((DType)type))
             ? tensor
             : NULL;
}

static const Tensor *pin_plain(Call *call, beck_tensor handle, beck_type type) {
  const Tensor *tensor = pin_typed(call, handle, type);
  return tensor && CHECK(call, dtype_is_plain(tensor->type), "%s elements are not plain bytes%s",
                         dtype_name(tensor->type),
                         type == BECK_STRING ? ": use beck_tensor_string" : "")
             ? tensor
             : NULL;
}

void beck_tensor_read(beck_scope scope, beck_tensor tensor, beck_type type, void *data,
                      size_t size) {
  CALL(scope);
  const Tensor *elements = pin_plain(call, tensor, type);
  if (elements && check_bytes(call, data, size) &&
      CHECK(call, size == tensor_size(elements), "%s %s has %zu bytes, but the room given is %zu",
            dtype_name(elements->type), shape_text(&elements->shape).text, tensor_size(elements),
            size) &&
      size) {
    memmove(data, elements->data, size);
  }
}

const void *beck_tensor_data(beck_scope scope, beck_tensor tensor, beck_type type) {
  CALL(scope);
  const Tensor *elements = pin_plain(call, tensor, type);
  return elements ? elements->data : NULL;
}

beck_lease beck_tensor_lease(beck_scope scope, beck_tensor tensor, beck_type type) {
  CALL(scope);
  return give_lease(call, pin_typed(call, tensor, type));
}

void beck_tensor_save(beck_scope scope, beck_tensor tensor, const char *path) {
  CALL(scope);
  const Tensor *elements = pin_tensor(call, tensor, DT_INVALID);
  if (check_given(call, path, "the path")) npy_save(path, elements, call->error);
}

// For text_free, also when the call fails.
static Text describe(Call *call, beck_tensor tensor) {
  Text text = {0};
  const Operand *operand = pin_operand(call, tensor);
  if (!operand) return text;
  text_append_tensor(&text, operand_tensor(operand));
  if (text.failed) out_of_memory(call->error);
  return text;
}

beck_buffer beck_tensor_text(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  const Text text = describe(call, tensor);
  return give_buffer(call, (Bytes){text.data, text.size});
}

void beck_print(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  Text text = describe(call, tensor);
  if (call_ok(call) && puts(text.data) == EOF) {
    error_set(call->error, CODE_DATA_LOSS, "cannot print the tensor: %s", strerror(errno));
  }
  text_free(&text);
}
