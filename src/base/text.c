// Text that grows on the heap.
#include "base/text.h"

#include <stdarg.h>

#include "base/c_locale.h"
#include "base/macros.h"
#include "base/memory.h"

// Makes room for `size` more bytes and a NUL.
static bool reserve(Text *text, size_t size) {
  if (!text->failed && size >= text->capacity - text->size) {
    const size_t capacity = MAX(2 * text->capacity, text->size + size + 64);
    char *data = mem_resize(text->data, capacity);
    text->failed = !data;
    if (data) *text = (Text){data, text->size, capacity, false};
  }
  return !text->failed;
}

void text_append(Text *text, Bytes bytes) {
  if (!reserve(text, bytes.size)) return;
  if (bytes.size) memcpy(text->data + text->size, bytes.data, bytes.size);
  text->size += bytes.size;
  text->data[text->size] = '\0';
}

void text_format(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = c_format_list(NULL, 0, format, arguments);
  va_end(arguments);
  text->failed |= length < 0;
  if (!reserve(text, (size_t)length)) return;
  va_start(arguments, format);
  c_format_list(text->data + text->size, (size_t)length + 1, format, arguments);
  va_end(arguments);
  text->size += (size_t)length;
}

void text_free(Text *text) {
  mem_free(text->data);
  *text = (Text){0};
}
