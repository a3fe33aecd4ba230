// String tensors to and from their stored form.
#include "formats/checkpoint/string_tensor.h"

#include "base/pace.h"
#include "formats/crc32c.h"
#include "formats/varint.h"
#include "tensor/string_element.h"

enum { CYCLES_FOR_A_STRING = 50 };

// Checksums cover a length as a fixed-size integer, though it is stored as a varint.
static uint32_t add_length(uint32_t crc, uint64_t length) {
  return crc32c_extend(crc, &length, length > UINT32_MAX ? 8 : 4);
}

uint32_t strings_encode(const Tensor *tensor, Text *stored) {
  const String *strings = tensor->data;
  const int64_t count = tensor_count(tensor);
  uint32_t crc = 0;
  for (int64_t i = 0; i < count; i++) {
    put_varint(stored, string_bytes(&strings[i]).size);
    crc = add_length(crc, string_bytes(&strings[i]).size);
  }
  const size_t lengths_size = stored->size;
  put_fixed32(stored, crc32c_mask(crc));
  for (int64_t i = 0; i < count; i++) text_append(stored, string_bytes(&strings[i]));
  if (stored->failed) return 0;
  return crc32c_mask(crc32c_extend(crc, stored->data + lengths_size, stored->size - lengths_size));
}

bool strings_decode(Bytes stored, const Tensor *tensor, uint32_t *checksum, Error *error) {
  const int64_t count = tensor_count(tensor);
  Bytes rest = stored, bytes;
  uint64_t length;
  uint32_t crc = 0;
  bool ok = true;
  Pace pace = {0};
  for (int64_t i = 0; ok && i < count; i++) {
    if (!may_go_on_after(&pace, CYCLES_FOR_A_STRING, error)) return false;
    ok = take_varint(&rest, &length);
    crc = add_length(crc, length);
  }
  *checksum = crc32c_mask(crc32c_extend(crc, rest.data, rest.size));
  ok = ok && take_bytes(&rest, 4, &bytes) && crc32c_agree(fixed32_at(bytes.data), crc32c_mask(crc));
  for (int64_t i = 0; ok && i < count; i++) {
    ok = take_varint(&stored, &length) && take_bytes(&rest, length, &bytes);
    if (ok && !string_set((String *)tensor->data + i, bytes)) return out_of_memory(error);
    if (ok && !may_go_on_after(&pace, CYCLES_FOR_A_STRING + (int64_t)length, error)) return false;
  }
  return ok || FAIL(error, CODE_DATA_LOSS, "the lengths of its strings are corrupt");
}
