// Unpredictable bytes from the operating system.
#include "base/entropy.h"

#include <errno.h>
#include <unistd.h>

bool entropy_fill(void *bytes, size_t size, Error *error) {
  return getentropy(bytes, size) == 0 ||
         FAIL(error, CODE_UNAVAILABLE, "the system gives no random seed (error %d); set one",
              errno);
}
