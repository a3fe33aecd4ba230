// Libraries that are loaded on first use, so that a program that never needs one pays nothing.
#pragma once

#include "base/error.h"
#include "base/macros.h"

// Stores the address of a function in `*function_address`. The library, named as the linker would
// look for it, stays loaded. Thread-safe.
bool shared_library_find(const char *library, const char *function, void *function_address,
                         Error *error);

// Loads nothing.
bool shared_library_is_loaded(const char *library);

typedef struct {
  const char *name;
  void *address;  // Of the pointer that is to hold the function.
} SharedFunction;

// Finds them all, unless `*is_loaded` says that an earlier call did.
bool shared_library_load(const char *library, const SharedFunction *functions, int count,
                         bool *is_loaded, Error *error);

// Defines `lib`, with a pointer for each X(function) of the list, and `lib_load`, which fills it.
#define SHARED_LIBRARY(library, FUNCTIONS)                                                  \
  static struct { FUNCTIONS(SHARED_POINTER) } lib;                                          \
  static bool lib_load(Error *error) {                                                      \
    static bool is_loaded;                                                                  \
    const SharedFunction functions[] = {FUNCTIONS(SHARED_ENTRY)};                           \
    return shared_library_load(library, functions, COUNT_OF(functions), &is_loaded, error); \
  }
#define SHARED_POINTER(function) __typeof__(function) *(function);
#define SHARED_ENTRY(function) {#function, (void *)&lib.function},
