// Unpredictable bytes from the operating system.
#pragma once

#include <stddef.h>

#include "base/error.h"

// At most 256 bytes.
bool entropy_fill(void *bytes, size_t size, Error *error);
