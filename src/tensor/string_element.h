// The element of a string tensor. It has the layout of TensorFlow's TF_TString on a little-endian
// machine, so that tensors cross that ABI as they are. A zeroed String is empty.
#pragma once

#include <stdint.h>

#include "base/bytes.h"

// The low two bits of the first byte. The size is above them.
typedef enum { STRING_SMALL, STRING_LARGE, STRING_OFFSET, STRING_VIEW } StringKind;

enum { STRING_SMALL_CAPACITY = 22 };

typedef union {
  struct {
    uint8_t tagged_size;
    char data[STRING_SMALL_CAPACITY + 1];
  } small;
  struct {
    size_t tagged_size, capacity;
    char *data;
  } large;
  struct {
    uint32_t tagged_size, distance;
  } offset;
  struct {
    size_t tagged_size;
    const char *data;
  } view;
} String;

static inline StringKind string_kind(const String *string) {
  return (StringKind)(string->small.tagged_size & 3);
}

Bytes string_bytes(const String *string);

// Copies `bytes` in, with a NUL after them. False, with the string unchanged, when out of memory.
bool string_set(String *string, Bytes bytes);

// Leaves it empty.
void string_free(String *string);
