// The values that Beck's functions take and give.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// BECK_ARRAY(Type, a, b) stands for two arguments: an array, and its length.
#ifdef __cplusplus
#include <initializer_list>
template <class Item>
using beck_array_of = Item[];
#define BECK_API extern "C" __attribute__((visibility("default")))
#define BECK_LENGTH(Type, ...) int(sizeof(beck_array_of<Type>{__VA_ARGS__}) / sizeof(Type))
#define BECK_ITEMS(Type, ...) std::initializer_list<Type>{__VA_ARGS__}.begin()
#define BECK_STRUCT(Type, ...) (Type{__VA_ARGS__})
#else
#define BECK_API __attribute__((visibility("default")))
#define BECK_LENGTH(Type, ...) (int)(sizeof((Type[]){__VA_ARGS__}) / sizeof(Type))
#define BECK_ITEMS(Type, ...) ((const Type[]){__VA_ARGS__})
#define BECK_STRUCT(Type, ...) ((Type){__VA_ARGS__})
#endif
#define BECK_ARRAY(Type, ...) BECK_ITEMS(Type, __VA_ARGS__), BECK_LENGTH(Type, __VA_ARGS__)

// beck_concat(s, BECK_LIST(a, b), 0)
#define BECK_LIST(...) BECK_ARRAY(beck_tensor, __VA_ARGS__)
// beck_conv2d(s, image, filter, BECK_SIZES(1, 2, 2, 1), "SAME")
#define BECK_SIZES(...) BECK_ARRAY(int64_t, __VA_ARGS__)
// An array variable, not a pointer, and its length: beck_split(s, 0, x, BECK_ALL(parts))
#define BECK_ALL(array) (array), (int)(sizeof(array) / sizeof((array)[0]))

// Handles. One that is zeroed, closed or of the wrong kind gives BECK_INVALID_HANDLE.
// clang-format off
typedef struct { uint64_t id; } beck_scope;
typedef struct { uint64_t id; } beck_tensor;
typedef struct { uint64_t id; } beck_buffer;
typedef struct { uint64_t id; } beck_model;
typedef struct { uint64_t id; } beck_variable;
typedef struct { uint64_t id; } beck_function;
typedef struct { uint64_t id; } beck_graph;
typedef struct { uint64_t id; } beck_node;
typedef struct { uint64_t id; } beck_session;
typedef struct { uint64_t id; } beck_runner;
typedef struct { uint64_t id; } beck_layer;
typedef struct { uint64_t id; } beck_network;
typedef struct { uint64_t id; } beck_optimizer;
typedef struct { uint64_t id; } beck_trainer;
// clang-format on

// Keeps `size` bytes at `data` alive until it is closed, whatever happens to their owner.
typedef struct {
  uint64_t id;
  const void *data;
  size_t size;
} beck_lease;

typedef struct {
  const char *name;
  beck_tensor tensor;
} beck_named_tensor;

// Borrowed bytes, which may include NULs.
typedef struct {
  const void *data;
  size_t size;
} beck_bytes;

// Element types. The values are TensorFlow's.
typedef enum {
  BECK_NO_TYPE = 0,
  BECK_FLOAT32 = 1,
  BECK_FLOAT64 = 2,
  BECK_INT32 = 3,
  BECK_UINT8 = 4,
  BECK_INT16 = 5,
  BECK_INT8 = 6,
  BECK_STRING = 7,
  BECK_COMPLEX64 = 8,
  BECK_INT64 = 9,
  BECK_BOOL = 10,
  BECK_QINT8 = 11,
  BECK_QUINT8 = 12,
  BECK_QINT32 = 13,
  BECK_BFLOAT16 = 14,
  BECK_QINT16 = 15,
  BECK_QUINT16 = 16,
  BECK_UINT16 = 17,
  BECK_COMPLEX128 = 18,
  BECK_FLOAT16 = 19,
  BECK_RESOURCE = 20,
  BECK_VARIANT = 21,
  BECK_UINT32 = 22,
  BECK_UINT64 = 23,
  BECK_FLOAT8_E5M2 = 24,
  BECK_FLOAT8_E4M3FN = 25,
  BECK_INT4 = 29,  // In the low half of a byte each.
  BECK_UINT4 = 30
} beck_type;

// "float32", "string" and so on.
BECK_API const char *beck_type_name(beck_type type);

enum { BECK_MAX_RANK = 16, BECK_UNKNOWN = -1 };

// In a graph or a signature, the rank or any dimension may be BECK_UNKNOWN.
typedef struct {
  int rank;
  int64_t dims[BECK_MAX_RANK];
} beck_shape;

#define BECK_SHAPE(...) BECK_STRUCT(beck_shape, BECK_LENGTH(int64_t, __VA_ARGS__), {__VA_ARGS__})
#define BECK_SCALAR BECK_STRUCT(beck_shape, 0, {0})
#define BECK_ANY_SHAPE BECK_STRUCT(beck_shape, BECK_UNKNOWN, {0})

// The library's version, such as "0.1.0".
BECK_API const char *beck_version(void);
