// Older text encodings, through iconv.
#include "base/charset.h"

#include <errno.h>
#include <iconv.h>

Charset *charset_open(const char *name, Error *error) {
  iconv_t converter = iconv_open("UTF-32LE", name);
  if ((intptr_t)converter != -1) return converter;
  error_set(error, CODE_INVALID_ARGUMENT, "the encoding '%s' is unknown", name);
  return NULL;
}

void charset_close(Charset *charset) {
  if (charset) iconv_close(charset);
}

int32_t charset_take(Charset *charset, Bytes *rest) {
  int32_t code = -1;
  char *input = (char *)rest->data, *output = (char *)&code;
  size_t room = sizeof code;
  // One more byte at a time, until they make a character.
  for (const char *end = input + 1; room && end <= rest->data + rest->size; end++) {
    size_t left = (size_t)(end - input);
    if (iconv(charset, &input, &left, &output, &room) == SIZE_MAX && errno != EINVAL) break;
    // Some converters hold a character back, in case an accent follows.
    if (room && !left) iconv(charset, NULL, NULL, &output, &room);
  }
  const size_t taken = input > rest->data ? (size_t)(input - rest->data) : 1;
  *rest = (Bytes){rest->data + taken, rest->size - taken};
  return code;
}
