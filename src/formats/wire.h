// The fields of a protocol buffer, one by one and in place.
#pragma once

#include <protobuf-c/protobuf-c.h>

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

static inline bool take_record(Bytes *rest, Record *record) {
  uint64_t tag, size;
  if (!take_varint(rest, &tag) || tag < 8 || tag > UINT32_MAX) return false;
  *record = (Record){.number = (uint32_t)(tag >> 3), .wire_type = (ProtobufCWireType)(tag & 7)};
  if (record->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
    return take_scalar(rest, record->wire_type, &record->scalar);
  }
  return take_varint(rest, &size) && take_bytes(rest, size, &record->contents);
}
