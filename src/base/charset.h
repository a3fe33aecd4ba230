// Reads text in the older encodings that the system knows, such as Shift JIS and Windows-1252.
#pragma once

#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"

// For one thread.
typedef struct Charset Charset;

Charset *charset_open(const char *name, Error *error);

// Takes NULL too.
void charset_close(Charset *charset);

// Takes a character from text that is not empty, or takes one malformed byte and gives -1.
int32_t charset_take(Charset *charset, Bytes *rest);
