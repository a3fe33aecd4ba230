// Libraries that are loaded on first use, so that a program that never needs one pays nothing.
#pragma once

#include "base/error.h"

// Stores the address of a function in `*function_address`. The library, named as the linker would
// look for it, stays loaded. Thread-safe.
bool shared_library_find(const char *library, const char *function, void *function_address,
                         Error *error);
