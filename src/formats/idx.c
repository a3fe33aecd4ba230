// An idx file has two zeros, a type's code and the rank, then the dimensions and the elements. All
// numbers are big-endian.
#include "formats/idx.h"

#include "formats/varint.h"

static DType type_of_code(char code) {
  switch (code) {
    case 0x08: return DT_UINT8;
    case 0x09: return DT_INT8;
    case 0x0b: return DT_INT16;
    case 0x0c: return DT_INT32;
    case 0x0d: return DT_FLOAT;
    case 0x0e: return DT_DOUBLE;
    default: return DT_INVALID;
  }
}

bool looks_like_idx(Bytes contents) {
  return contents.size >= 4 && !contents.data[0] && !contents.data[1] &&
         type_of_code(contents.data[2]);
}

// Whether the bytes are exactly the elements, found without multiplying.
static bool holds_elements(Bytes bytes, const Shape *shape, size_t element_size) {
  size_t left = bytes.size;
  bool divides = true;
  for (int i = 0; i < shape->rank; i++) {
    if (!shape->dims[i]) return !bytes.size;
    divides &= left % (size_t)shape->dims[i] == 0;
    left /= (size_t)shape->dims[i];
  }
  return divides && left == element_size;
}

bool idx_parse(Bytes contents, Tensor *tensor, Error *error) {
  Bytes head, dimension;
  if (!looks_like_idx(contents) || !take_bytes(&contents, 4, &head)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "this is not an idx file");
  }
  const DType type = type_of_code(head.data[2]);
  const int rank = (uint8_t)head.data[3];
  if (rank > MAX_RANK) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the rank is %d, but may be at most %d", rank,
                MAX_RANK);
  }
  Shape shape = {0};
  while (shape.rank < rank) {
    if (!take_bytes(&contents, 4, &dimension))
      return FAIL(error, CODE_DATA_LOSS, "the idx file is truncated");
    shape.dims[shape.rank++] = __builtin_bswap32(fixed32_at(dimension.data));
  }
  const size_t size = dtype_size(type);
  if (!holds_elements(contents, &shape, size)) {
    return FAIL(error, CODE_DATA_LOSS,
                "the idx file is truncated or corrupt: it has %zu bytes for %s %s", contents.size,
                dtype_name(type), shape_text(&shape).text);
  }
  if (!tensor_create(tensor, type, &shape, error)) return false;
  char *elements = tensor->data;
  if (size == 1) {
    memcpy(elements, contents.data, contents.size);
  } else {
    for (size_t i = 0; i < contents.size; i++) elements[i] = contents.data[i ^ (size - 1)];
  }
  return true;
}
