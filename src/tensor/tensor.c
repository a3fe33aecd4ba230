// Tensors and their elements.
#include "tensor/tensor.h"

#include "tensor/float8.h"
#include "tensor/half.h"
#include "tensor/object.h"
#include "tensor/string_element.h"

bool tensor_allocate(Tensor *tensor, StoragePool *pool, Error *error) {
  if (!dtype_is_valid(tensor->type)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "%d is not the code of a data type",
                (int)tensor->type);
  }
  if (!shape_is_known(&tensor->shape)) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "a tensor cannot have the shape %s: no dimension may be negative or unknown",
                shape_text(&tensor->shape).text);
  }
  if (!shape_check_size(&tensor->shape, error)) return false;
  tensor->storage = storage_create(pool, tensor->type, tensor_size(tensor));
  tensor->data = tensor->storage ? tensor->storage->data : NULL;
  return tensor->storage ||
         FAIL(error, CODE_RESOURCE_EXHAUSTED, "out of memory for a %s tensor of shape %s",
              dtype_name(tensor->type), shape_text(&tensor->shape).text);
}

bool tensor_create(Tensor *tensor, DType type, const Shape *shape, Error *error) {
  *tensor = (Tensor){.type = type, .shape = *shape};
  return tensor_allocate(tensor, NULL, error);
}

bool tensor_copy(Tensor *copy, const Tensor *source, StoragePool *pool, Error *error) {
  const void *elements = source->data;
  *copy = (Tensor){.type = source->type, .shape = source->shape};
  if (!tensor_allocate(copy, pool, error)) return false;
  if (elements_assign(copy->type, copy->data, elements, tensor_count(copy))) return true;
  tensor_release(copy);
  return out_of_memory(error);
}

bool tensor_keep(Tensor *kept, const Tensor *source, StoragePool *pool, Error *error) {
  if (!source->storage || source->storage->is_wrapped) {
    return tensor_copy(kept, source, pool, error);
  }
  *kept = tensor_share(source);
  return true;
}

int64_t tensor_int(const Tensor *tensor, int64_t index) {
  const void *data = tensor->data;
  switch (tensor->type) {
    case DT_INT32:
    case DT_QINT32: return ((const int32_t *)data)[index];
    case DT_INT64:
    case DT_UINT64: return ((const int64_t *)data)[index];
    case DT_INT16:
    case DT_QINT16: return ((const int16_t *)data)[index];
    case DT_INT8:
    case DT_QINT8: return ((const int8_t *)data)[index];
    case DT_UINT32: return ((const uint32_t *)data)[index];
    case DT_UINT16:
    case DT_QUINT16: return ((const uint16_t *)data)[index];
    case DT_INT4: return ((((const uint8_t *)data)[index] & 15) ^ 8) - 8;
    case DT_UINT4: return ((const uint8_t *)data)[index] & 15;
    case DT_BOOL: return ((const uint8_t *)data)[index] != 0;
    default: return ((const uint8_t *)data)[index];
  }
}

double tensor_real(const Tensor *tensor, int64_t index) {
  const void *data = tensor->data;
  switch (tensor->type) {
    case DT_FLOAT: return ((const float *)data)[index];
    case DT_DOUBLE: return ((const double *)data)[index];
    case DT_HALF: return half_to_float(((const uint16_t *)data)[index]);
    case DT_BFLOAT16: return bfloat16_to_float(((const uint16_t *)data)[index]);
    case DT_FLOAT8_E5M2:
    case DT_FLOAT8_E4M3FN: return float8_to_double(tensor->type, ((const uint8_t *)data)[index]);
    case DT_UINT64: return (double)((const uint64_t *)data)[index];
    default: return (double)tensor_int(tensor, index);
  }
}

// The bits of the integer toward zero. C leaves values that no integer holds undefined.
static uint64_t integer_bits(double value) {
  if (value >= 0x1p63) return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
  return (uint64_t)(value >= -0x1p63 ? (int64_t)value : INT64_MIN);
}

void tensor_set_real(const Tensor *tensor, int64_t index, double value) {
  const size_t size = dtype_size(tensor->type);
  void *element = memset((char *)tensor->data + (size_t)index * size, 0, size);
  switch (tensor->type) {
    case DT_FLOAT:
    case DT_COMPLEX64: *(float *)element = (float)value; break;
    case DT_DOUBLE:
    case DT_COMPLEX128: *(double *)element = value; break;
    case DT_HALF: *(uint16_t *)element = half_from_float((float)value); break;
    case DT_BFLOAT16: *(uint16_t *)element = bfloat16_from_float((float)value); break;
    case DT_FLOAT8_E5M2:
    case DT_FLOAT8_E4M3FN: *(uint8_t *)element = float8_from_double(tensor->type, value); break;
    case DT_BOOL: *(uint8_t *)element = value != 0; break;
    case DT_STRING:
    case DT_RESOURCE:
    case DT_VARIANT: break;
    default: memcpy(element, &(uint64_t){integer_bits(value)}, size);
  }
}

bool elements_assign(DType type, void *target, const void *source, int64_t count) {
  if (dtype_is_plain(type)) {
    if (count) memmove(target, source, (size_t)count * dtype_size(type));
    return true;
  }
  for (int64_t i = 0; i < count; i++) {
    if (type == DT_STRING) {
      String *to = (String *)target + i;
      const String *from = (const String *)source + i;
      if (string_kind(from) == STRING_SMALL && string_kind(to) == STRING_SMALL) {
        *to = *from;
      } else if (!string_set(to, string_bytes(from))) {
        return false;
      }
    } else {
      Object *old = ((Object **)target)[i];
      ((Object **)target)[i] = object_retain(((Object *const *)source)[i]);
      object_release(old);
    }
  }
  return true;
}

bool elements_adopt(DType type, void *elements, int64_t count) {
  for (int64_t i = 0; i < count && !dtype_is_plain(type); i++) {
    if (type != DT_STRING) {
      object_retain(((Object **)elements)[i]);
      continue;
    }
    String *string = (String *)elements + i;
    if (string_kind(string) == STRING_SMALL) continue;
    const Bytes bytes = string_bytes(string);
    memset(string, 0, sizeof *string);
    if (!string_set(string, bytes)) {
      memset(string, 0, (size_t)(count - i) * sizeof *string);
      return false;
    }
  }
  return true;
}

void elements_free(DType type, void *elements, int64_t count) {
  if (dtype_is_plain(type) || !count) return;
  for (int64_t i = 0; i < count; i++) {
    if (type != DT_STRING) {
      object_release(((Object **)elements)[i]);
    } else if (string_kind((String *)elements + i) == STRING_LARGE) {
      string_free((String *)elements + i);
    }
  }
  memset(elements, 0, (size_t)count * dtype_size(type));
}
