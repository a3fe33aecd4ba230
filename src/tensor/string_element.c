// The element of a string tensor.
#include "tensor/string_element.h"

#include "base/memory.h"

enum { KIND_BITS = 2 };

Bytes string_bytes(const String *string) {
  switch (string_kind(string)) {
    case STRING_SMALL: return (Bytes){string->small.data, string->small.tagged_size >> KIND_BITS};
    case STRING_LARGE: return (Bytes){string->large.data, string->large.tagged_size >> KIND_BITS};
    case STRING_VIEW: return (Bytes){string->view.data, string->view.tagged_size >> KIND_BITS};
    default:
      return (Bytes){(const char *)string + string->offset.distance,
                     string->offset.tagged_size >> KIND_BITS};
  }
}

bool string_set(String *string, Bytes bytes) {
  if (bytes.size <= STRING_SMALL_CAPACITY && string_kind(string) == STRING_SMALL) {
    if (bytes.size) memmove(string->small.data, bytes.data, bytes.size);
    string->small.data[bytes.size] = '\0';
    string->small.tagged_size = (uint8_t)(bytes.size << KIND_BITS);
    return true;
  }
  String fresh = {.large = {0}};
  char *data = fresh.small.data;
  if (bytes.size <= STRING_SMALL_CAPACITY) {
    fresh.small.tagged_size = (uint8_t)(bytes.size << KIND_BITS);
  } else {
    data = mem_alloc(bytes.size + 1);
    if (!data) return false;
    fresh.large.tagged_size = bytes.size << KIND_BITS | STRING_LARGE;
    fresh.large.capacity = bytes.size;
    fresh.large.data = data;
  }
  if (bytes.size) memcpy(data, bytes.data, bytes.size);
  data[bytes.size] = '\0';
  string_free(string);
  *string = fresh;
  return true;
}

void string_free(String *string) {
  if (string_kind(string) == STRING_LARGE) mem_free(string->large.data);
  memset(string, 0, sizeof *string);
}
