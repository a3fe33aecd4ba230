// Libraries that are loaded on first use, through the dynamic linker.
#include "base/shared_library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/sync.h"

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

bool shared_library_is_loaded(const char *library) {
  return dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD) != NULL;
}

bool shared_library_load(const char *library, const SharedFunction *functions, int count,
                         bool *is_loaded, Error *error) {
  static Mutex lock = MUTEX_INITIALIZER;
  mutex_lock(&lock);
  bool ok = true;
  for (int i = 0; ok && !*is_loaded && i < count; i++) {
    ok = shared_library_find(library, functions[i].name, functions[i].address, error);
  }
  *is_loaded = ok;
  mutex_unlock(&lock);
  return ok;
}
