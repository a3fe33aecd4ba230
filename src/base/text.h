// Text that grows on the heap. A zeroed Text is empty. Running out of memory is sticky, so one
// check of `failed` serves many appends.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
  char *data;  // Ends in a NUL once anything has been appended.
  size_t size, capacity;
  bool failed;
} Text;

void text_append(Text *text, Bytes bytes);
PRINTF_LIKE(2) void text_format(Text *text, const char *format, ...);
void text_free(Text *text);
