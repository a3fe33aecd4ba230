// Shapes and tensors to and from their protocol buffers.
#include "formats/tensor_proto.h"

#include "base/macros.h"
#include "base/memory.h"
#include "formats/varint.h"
#include "tensor/boxed_number.h"
#include "tensor/string_element.h"

enum { MANY_BYTES = 1 << 20 };

DType dtype_from_proto(Pb__DataType code) {
  const int base = (int)code > DTYPE_REF_OFFSET ? (int)code - DTYPE_REF_OFFSET : (int)code;
  return dtype_is_valid(base) ? (DType)base : DT_INVALID;
}

bool shape_from_proto(Shape *shape, const Pb__TensorShapeProto *proto, Error *error) {
  if (proto && proto->unknown_rank) {
    *shape = shape_unknown(UNKNOWN);
    return true;
  }
  const size_t rank = proto ? proto->n_dim : 0;
  int64_t dims[MAX_RANK] = {0};
  for (size_t i = 0; i < MIN(rank, MAX_RANK); i++) dims[i] = proto->dim[i]->size;
  return shape_from_dims(shape, dims, (int64_t)rank, error);
}

// The list that holds a numeric type's values. A complex number is two items.
typedef struct {
  const void *items;
  size_t count, item_size;
} NumberList;

#define NUMBER_LIST(proto, field) \
  ((NumberList){(proto)->field, (proto)->n_##field, sizeof *(proto)->field})

static NumberList listed_numbers(const Pb__TensorProto *proto, DType type) {
  switch (type) {
    case DT_FLOAT: return NUMBER_LIST(proto, float_val);
    case DT_DOUBLE: return NUMBER_LIST(proto, double_val);
    case DT_COMPLEX64: return NUMBER_LIST(proto, scomplex_val);
    case DT_COMPLEX128: return NUMBER_LIST(proto, dcomplex_val);
    case DT_INT64: return NUMBER_LIST(proto, int64_val);
    case DT_UINT32: return NUMBER_LIST(proto, uint32_val);
    case DT_UINT64: return NUMBER_LIST(proto, uint64_val);
    case DT_BOOL: return NUMBER_LIST(proto, bool_val);
    case DT_FLOAT8_E5M2:
    case DT_FLOAT8_E4M3FN: return (NumberList){proto->float8_val.data, proto->float8_val.len, 1};
    case DT_HALF:
    case DT_BFLOAT16: return NUMBER_LIST(proto, half_val);
    default: return NUMBER_LIST(proto, int_val);
  }
}

// A list that is too short goes on with its last value, and an empty one stands for zeros.
static void fill_numbers(const Tensor *tensor, NumberList list) {
  const size_t size = dtype_size(tensor->type), total = tensor_size(tensor);
  const size_t parts = dtype_in(tensor->type, DTYPES_COMPLEX) ? 2 : 1;
  const size_t given = MIN(list.count / parts, (size_t)tensor_count(tensor)),
               stride = list.item_size * parts;
  char *data = tensor->data;
  if (given == 0) {
    memset(data, 0, total);
    return;
  }
  if (stride == size) {
    memcpy(data, list.items, given * size);
  } else {
    for (size_t i = 0; i < given; i++) {
      memcpy(data + i * size, (const char *)list.items + i * stride, size);
    }
  }
  char *last = data + (given - 1) * size;
  const size_t tail = total - (given - 1) * size;
  for (size_t done = size; done < tail; done *= 2)
    memcpy(last + done, last, MIN(done, tail - done));
}

static bool fill_strings(const Tensor *tensor, const Pb__TensorProto *proto, Error *error) {
  String *strings = tensor->data;
  const size_t count = (size_t)tensor_count(tensor), given = proto->n_string_val;
  for (size_t i = 0; given > 0 && i < count; i++) {
    if (!string_set(&strings[i], field_bytes(proto->string_val[MIN(i, given - 1)]))) {
      return out_of_memory(error);
    }
  }
  return true;
}

// Strings as content are all their lengths, and then all their bytes.
static bool decode_strings(const Tensor *tensor, Bytes content, Error *error) {
  String *strings = tensor->data;
  const int64_t count = tensor_count(tensor);
  Bytes lengths = content;
  uint64_t length;
  bool fits = true;
  for (int64_t i = 0; fits && i < count; i++) fits = take_varint(&content, &length);
  for (int64_t i = 0; fits && i < count; i++) {
    Bytes text;
    fits = take_varint(&lengths, &length) && take_bytes(&content, length, &text);
    if (fits && !string_set(&strings[i], text)) return out_of_memory(error);
  }
  return (fits && content.size == 0) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "the strings do not fill a tensor of shape %s",
              shape_text(&tensor->shape).text);
}

// Elements that are left out, or have no type, stay unset.
static bool fill_variants(const Tensor *tensor, const Pb__TensorProto *proto, Error *error) {
  if (proto->tensor_content.len > 0) {
    return FAIL(error, CODE_UNIMPLEMENTED,
                "a variant constant must list its values in variant_val");
  }
  Object **elements = (Object **)tensor->data;
  for (size_t i = 0; i < MIN(proto->n_variant_val, (size_t)tensor_count(tensor)); i++) {
    const Pb__VariantTensorDataProto *item = proto->variant_val[i];
    if (!*item->type_name) continue;
    const DType type = boxed_type(bytes_of(item->type_name));
    if (type == DT_INVALID) {
      return FAIL(error, CODE_UNIMPLEMENTED,
                  "a variant constant can hold an int, float, double or bool, but not a '%s'",
                  item->type_name);
    }
    if (item->metadata.len != dtype_size(type)) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "a variant's %s needs %zu bytes, not %zu",
                  item->type_name, dtype_size(type), item->metadata.len);
    }
    if (!(elements[i] = box_number(type, item->metadata.data))) return out_of_memory(error);
  }
  return true;
}

static bool fill(const Tensor *tensor, const Pb__TensorProto *proto, Error *error) {
  const Bytes content = field_bytes(proto->tensor_content);
  if (tensor->type == DT_VARIANT) return fill_variants(tensor, proto, error);
  if (tensor->type == DT_STRING) {
    return content.size ? decode_strings(tensor, content, error)
                        : fill_strings(tensor, proto, error);
  }
  if (content.size == 0) {
    fill_numbers(tensor, listed_numbers(proto, tensor->type));
  } else if (tensor->type == DT_BOOL) {
    for (size_t i = 0; i < content.size; i++) ((bool *)tensor->data)[i] = content.data[i] != 0;
  } else {
    memcpy(tensor->data, content.data, content.size);
  }
  return true;
}

static void free_block(void *data, size_t size, void *block) {
  (void)data, (void)size;
  mem_free(block);
}

// Old graphs start each optimizer slot from such a constant. Its pages stay untouched until used.
static bool is_many_zeros(const Tensor *tensor, const Pb__TensorProto *proto) {
  if (!dtype_is_plain(tensor->type) || proto->tensor_content.len > 0 ||
      tensor_size(tensor) < MANY_BYTES)
    return false;
  const NumberList list = listed_numbers(proto, tensor->type);
  for (size_t i = 0; i < list.count * list.item_size; i++) {
    if (((const char *)list.items)[i]) return false;
  }
  return true;
}

static bool allocate_zeros(Tensor *tensor, Error *error) {
  char *block = mem_alloc_zeroed(tensor_size(tensor) + CACHE_LINE, 1);
  if (!block) return out_of_memory(error);
  char *data = block + (-(uintptr_t)block & (CACHE_LINE - 1));
  tensor->storage = storage_adopt(data, tensor_size(tensor), free_block, block);
  if (!tensor->storage) {
    mem_free(block);
    return out_of_memory(error);
  }
  tensor->data = data;
  return true;
}

uint64_t tensor_proto_padding(const Pb__TensorProto *proto) {
  Tensor tensor = {.type = dtype_from_proto(proto->dtype)};
  Error ignored;
  if (!shape_from_proto(&tensor.shape, proto->tensor_shape, &ignored) ||
      !shape_is_known(&tensor.shape) || is_many_zeros(&tensor, proto))
    return 0;
  const size_t strings = tensor.type == DT_STRING ? proto->n_string_val : 0;
  const uint64_t count = (uint64_t)tensor_count(&tensor);
  const uint64_t given =
      proto->tensor_content.len + strings + listed_numbers(proto, tensor.type).count;
  if (count <= given || (proto->tensor_content.len && dtype_is_plain(tensor.type))) return 0;
  return MIN(count - given, INT32_MAX) *
         (dtype_size(tensor.type) + (strings ? proto->string_val[strings - 1].len : 0));
}

bool tensor_from_proto(Tensor *tensor, const Pb__TensorProto *proto, Error *error) {
  *tensor = (Tensor){.type = dtype_from_proto(proto->dtype)};
  if (tensor->type == DT_INVALID || tensor->type == DT_RESOURCE) {
    return FAIL(error, proto->dtype ? CODE_UNIMPLEMENTED : CODE_INVALID_ARGUMENT,
                "a constant cannot have the data type with code %d", (int)proto->dtype);
  }
  if (!shape_from_proto(&tensor->shape, proto->tensor_shape, error)) return false;
  if (!shape_is_known(&tensor->shape)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "a constant needs a whole shape, not %s",
                shape_text(&tensor->shape).text);
  }
  const size_t given = proto->tensor_content.len;
  if (dtype_is_plain(tensor->type) && given > 0 && given != tensor_size(tensor)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "a %s constant of shape %s needs %zu bytes, not %zu",
                dtype_name(tensor->type), shape_text(&tensor->shape).text, tensor_size(tensor),
                given);
  }
  if (tensor_size(tensor) > INT32_MAX || tensor_proto_padding(proto) > INT32_MAX) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "a %s constant of shape %s is over the limit of 2 GiB", dtype_name(tensor->type),
                shape_text(&tensor->shape).text);
  }
  if (is_many_zeros(tensor, proto)) return allocate_zeros(tensor, error);
  if (tensor_allocate(tensor, NULL, error) && fill(tensor, proto, error)) return true;
  tensor_release(tensor);
  return false;
}

Pb__TensorShapeProto *shape_to_proto(const Shape *shape, Arena *arena) {
  Pb__TensorShapeProto *proto = message_create(&pb__tensor_shape_proto__descriptor, arena);
  if (!proto) return NULL;
  proto->unknown_rank = shape->rank < 0;
  proto->n_dim = (size_t)MAX(shape->rank, 0);
  proto->dim = message_create_list(&pb__tensor_shape_proto__dim__descriptor, proto->n_dim, arena);
  if (!proto->dim) return NULL;
  for (int i = 0; i < shape->rank; i++) proto->dim[i]->size = shape->dims[i];
  return proto;
}

// Of an object that is no number only the kind is written, which a reader then refuses.
static bool list_variants(Pb__TensorProto *proto, const Tensor *tensor, Arena *arena) {
  proto->n_variant_val = (size_t)tensor_count(tensor);
  proto->variant_val =
      message_create_list(&pb__variant_tensor_data_proto__descriptor, proto->n_variant_val, arena);
  for (size_t i = 0; proto->variant_val && i < proto->n_variant_val; i++) {
    Object *object = ((Object *const *)tensor->data)[i];
    Pb__VariantTensorDataProto *item = proto->variant_val[i];
    Tensor number;
    if (unbox_number(object, &number)) {
      item->type_name = (char *)boxed_type_name(number.type);
      item->metadata = bytes_field((Bytes){number.data, tensor_size(&number)});
    } else if (object) {
      item->type_name = (char *)object->kind->name;
    }
  }
  return proto->variant_val != NULL;
}

Pb__TensorProto *tensor_to_proto(const Tensor *tensor, Arena *arena) {
  Pb__TensorProto *proto = message_create(&pb__tensor_proto__descriptor, arena);
  if (!proto) return NULL;
  proto->dtype = (Pb__DataType)tensor->type;
  proto->tensor_shape = shape_to_proto(&tensor->shape, arena);
  if (dtype_is_plain(tensor->type)) {
    proto->tensor_content = bytes_field((Bytes){tensor->data, tensor_size(tensor)});
  } else if (tensor->type == DT_STRING) {
    proto->n_string_val = (size_t)tensor_count(tensor);
    proto->string_val = ARENA_NEW(arena, ProtobufCBinaryData, proto->n_string_val);
    if (!proto->string_val) return NULL;
    for (size_t i = 0; i < proto->n_string_val; i++) {
      proto->string_val[i] = bytes_field(string_bytes((const String *)tensor->data + i));
    }
  } else if (tensor->type == DT_VARIANT && !list_variants(proto, tensor, arena)) {
    return NULL;
  }
  return proto->tensor_shape ? proto : NULL;
}
