// Element types.
#include "tensor/dtype.h"

#include "tensor/string_element.h"

const uint8_t dtype_sizes[DT_COUNT] = {
    [DT_FLOAT] = 4,
    [DT_DOUBLE] = 8,
    [DT_INT32] = 4,
    [DT_UINT8] = 1,
    [DT_INT16] = 2,
    [DT_INT8] = 1,
    [DT_STRING] = sizeof(String),
    [DT_COMPLEX64] = 8,
    [DT_INT64] = 8,
    [DT_BOOL] = 1,
    [DT_QINT8] = 1,
    [DT_QUINT8] = 1,
    [DT_QINT32] = 4,
    [DT_BFLOAT16] = 2,
    [DT_QINT16] = 2,
    [DT_QUINT16] = 2,
    [DT_UINT16] = 2,
    [DT_COMPLEX128] = 16,
    [DT_HALF] = 2,
    [DT_RESOURCE] = sizeof(void *),
    [DT_VARIANT] = sizeof(void *),
    [DT_UINT32] = 4,
    [DT_UINT64] = 8,
    [DT_FLOAT8_E5M2] = 1,
    [DT_FLOAT8_E4M3FN] = 1,
    [DT_INT4] = 1,
    [DT_UINT4] = 1,
};

const char *dtype_name(DType type) {
  static const char *const names[DT_COUNT] = {
      "invalid",     "float32",       "float64",          "int32",   "uint8",   "int16",
      "int8",        "string",        "complex64",        "int64",   "bool",    "qint8",
      "quint8",      "qint32",        "bfloat16",         "qint16",  "quint16", "uint16",
      "complex128",  "float16",       "resource",         "variant", "uint32",  "uint64",
      "float8_e5m2", "float8_e4m3fn", [DT_INT4] = "int4", "uint4"};
  return names[dtype_is_valid(type) ? type : DT_INVALID];
}

DType dtype_from_name(Bytes name) {
  if (bytes_equal(name, bytes_of("float"))) return DT_FLOAT;
  if (bytes_equal(name, bytes_of("double"))) return DT_DOUBLE;
  if (bytes_equal(name, bytes_of("half"))) return DT_HALF;
  for (DType type = DT_FLOAT; type < DT_COUNT; type++) {
    if (dtype_is_valid(type) && bytes_equal(name, bytes_of(dtype_name(type)))) return type;
  }
  return DT_INVALID;
}
