// Element types.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"

// The values are TensorFlow's.
typedef enum {
  DT_INVALID = 0,  // Also the type of what an unknown op gives.
  DT_FLOAT = 1,
  DT_DOUBLE = 2,
  DT_INT32 = 3,
  DT_UINT8 = 4,
  DT_INT16 = 5,
  DT_INT8 = 6,
  DT_STRING = 7,  // Elements are String.
  DT_COMPLEX64 = 8,
  DT_INT64 = 9,
  DT_BOOL = 10,
  DT_QINT8 = 11,
  DT_QUINT8 = 12,
  DT_QINT32 = 13,
  DT_BFLOAT16 = 14,
  DT_QINT16 = 15,
  DT_QUINT16 = 16,
  DT_UINT16 = 17,
  DT_COMPLEX128 = 18,
  DT_HALF = 19,
  DT_RESOURCE = 20,  // Elements are Object pointers, as for DT_VARIANT.
  DT_VARIANT = 21,
  DT_UINT32 = 22,
  DT_UINT64 = 23,
  DT_FLOAT8_E5M2 = 24,  // These four can be moved and cast, and have no arithmetic.
  DT_FLOAT8_E4M3FN = 25,
  DT_INT4 = 29,  // In the low half of a byte each.
  DT_UINT4 = 30,
  DT_COUNT
} DType;

// 0 for an invalid type.
static inline size_t dtype_size(DType type) {
  extern const uint8_t dtype_sizes[DT_COUNT];
  return (unsigned)type < DT_COUNT ? dtype_sizes[type] : 0;
}

static inline bool dtype_is_valid(int64_t code) {
  return code > DT_INVALID && code < DT_COUNT && dtype_size((DType)code) > 0;
}

// As Python spells it: "float32", "float16", "string".
const char *dtype_name(DType type);

// Also takes the spellings of op definitions: "float", "double", "half". DT_INVALID if unknown.
DType dtype_from_name(Bytes name);

// Bit `type` is set for each member.
typedef uint32_t DTypeSet;
#define DTYPE_BIT(type) ((DTypeSet)1 << (type))

enum {
  DTYPES_FLOAT =
      DTYPE_BIT(DT_HALF) | DTYPE_BIT(DT_BFLOAT16) | DTYPE_BIT(DT_FLOAT) | DTYPE_BIT(DT_DOUBLE),
  DTYPES_FLOAT8 = DTYPE_BIT(DT_FLOAT8_E5M2) | DTYPE_BIT(DT_FLOAT8_E4M3FN),
  DTYPES_SIGNED =
      DTYPE_BIT(DT_INT8) | DTYPE_BIT(DT_INT16) | DTYPE_BIT(DT_INT32) | DTYPE_BIT(DT_INT64),
  DTYPES_UNSIGNED =
      DTYPE_BIT(DT_UINT8) | DTYPE_BIT(DT_UINT16) | DTYPE_BIT(DT_UINT32) | DTYPE_BIT(DT_UINT64),
  DTYPES_INTEGER = DTYPES_SIGNED | DTYPES_UNSIGNED,
  DTYPES_COMPLEX = DTYPE_BIT(DT_COMPLEX64) | DTYPE_BIT(DT_COMPLEX128),
  DTYPES_QUANTIZED = DTYPE_BIT(DT_QINT8) | DTYPE_BIT(DT_QUINT8) | DTYPE_BIT(DT_QINT16) |
                     DTYPE_BIT(DT_QUINT16) | DTYPE_BIT(DT_QINT32),
  DTYPES_OBJECT = DTYPE_BIT(DT_RESOURCE) | DTYPE_BIT(DT_VARIANT),
};

static inline bool dtype_in(DType type, DTypeSet set) {
  return (unsigned)type < DT_COUNT && (set & DTYPE_BIT(type));
}

// The size of one real number of an element, which is also the alignment that it needs.
static inline size_t dtype_part_size(DType type) {
  return dtype_size(type) / (dtype_in(type, DTYPES_COMPLEX) ? 2 : 1);
}

// Whether elements are just their bytes, and own nothing.
static inline bool dtype_is_plain(DType type) {
  return !dtype_in(type, DTYPES_OBJECT | DTYPE_BIT(DT_STRING));
}
