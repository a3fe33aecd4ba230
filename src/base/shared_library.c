// Libraries that are loaded on first use, through the dynamic linker.
#include "base/shared_library.h"

#include <dlfcn.h>
#include <string.h>

bool shared_library_find(const char *library, const char *function, void *function_address,
                         Error *error) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void *address = handle ? dlsym(handle, function) : NULL;
  if (!address) {
    return FAIL(error, CODE_UNAVAILABLE, "this needs the library %s: %s", library, dlerror());
  }
  memcpy(function_address, (const void *)&address, sizeof address);
  return true;
}
