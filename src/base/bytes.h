// A borrowed run of bytes.
#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
  const char *data;
  size_t size;
} Bytes;

static inline Bytes bytes_of(const char *text) { return (Bytes){text, strlen(text)}; }

static inline bool bytes_equal(Bytes a, Bytes b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool same_text(const char *a, const char *b) {
  return a[0] == b[0] && strcmp(a, b) == 0;
}
