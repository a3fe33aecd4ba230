// The fields of a protocol buffer, one by one and in place.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/macros.h"
#include "formats/varint.h"

// One occurrence of a field.
typedef struct {
  uint32_t number;
  ProtobufCWireType wire_type;
  uint64_t scalar;
  Bytes contents;
} Record;

static inline bool take_scalar(Bytes *rest, ProtobufCWireType wire_type, uint64_t *value) {
  if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT) return take_varint(rest, value);
  if (wire_type != PROTOBUF_C_WIRE_TYPE_32BIT && wire_type != PROTOBUF_C_WIRE_TYPE_64BIT) {
    return false;
  }
  Bytes fixed;
  if (!take_bytes(rest, wire_type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 8, &fixed)) return false;
  *value = 0;
  memcpy(value, fixed.data, fixed.size);
  return true;
}

ALWAYS_INLINE bool take_record(Bytes *rest, Record *record) {
  // Most have a byte for the tag and a byte for the length.
  const uint8_t *head = (const uint8_t *)rest->data;
  if (rest->size >= 2 && head[0] >= 8 && (head[0] & 0x87) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
      head[1] < 0x80) {
    const size_t length = head[1];
    if (length > rest->size - 2) return false;
    *record =
        (Record){head[0] >> 3, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, 0, {rest->data + 2, length}};
    *rest = (Bytes){rest->data + 2 + length, rest->size - 2 - length};
    return true;
  }
  uint64_t tag, size;
  if (!take_varint(rest, &tag) || tag < 8 || tag > UINT32_MAX) return false;
  *record = (Record){.number = (uint32_t)(tag >> 3), .wire_type = (ProtobufCWireType)(tag & 7)};
  if (record->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
    return take_scalar(rest, record->wire_type, &record->scalar);
  }
  return take_varint(rest, &size) && take_bytes(rest, size, &record->contents);
}
