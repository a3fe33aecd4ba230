// Loads libtensorflow, and makes sure that it is the real one.
#include "runtime/libtensorflow/library.h"

#include <stdlib.h>

#include "base/shared_library.h"
#include "formats/message.h"
#include "formats/wire.h"

enum { MAJOR_VERSION = 2, OLDEST_MINOR_VERSION = 15 };

TfFunctions tf;

typedef const char *(*VersionFunction)(void);

static bool check_version(const char *path, const char *version, Error *error) {
  char *rest;
  const long major = strtol(version, &rest, 10);
  const long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
  return (major == MAJOR_VERSION && minor >= OLDEST_MINOR_VERSION) ||
         FAIL(error, CODE_FAILED_PRECONDITION,
              "'%s' is libtensorflow %s, but Beck needs %d.%d or a later %d.x", path, version,
              MAJOR_VERSION, OLDEST_MINOR_VERSION, MAJOR_VERSION);
}

// The drop-in has TensorFlow's name and version, but not the op that carries tensors between
// devices.
static bool check_real(const char *path, Error *error) {
  if (!shared_library_find(path, "TF_GetAllOpList", (void *)&tf.TF_GetAllOpList, error) ||
      !shared_library_find(path, "TF_DeleteBuffer", (void *)&tf.TF_DeleteBuffer, error)) {
    return false;
  }
  TfBuffer *list = tf.TF_GetAllOpList();
  Bytes rest = list ? (Bytes){list->data, list->size} : bytes_of(""), name;
  bool is_real = false;
  for (Record op; !is_real && take_record(&rest, &op);)
    is_real = message_peek(op.contents, 1, &name) && bytes_equal(name, bytes_of("_Send"));
  tf.TF_DeleteBuffer(list);
  return is_real || FAIL(error, CODE_FAILED_PRECONDITION,
                         "'%s' is Beck's own drop-in: give the path of the real libtensorflow as "
                         "the engine",
                         path);
}

static bool find_version(const char *path, VersionFunction *version, Error *error) {
  if (shared_library_find(path, "TF_Version", (void *)version, error)) return true;
  if (shared_library_is_loaded(path))
    return FAIL(error, CODE_FAILED_PRECONDITION, "'%s' is a library, but not libtensorflow", path);
  error_append(error, "; install libtensorflow, or give its path as the engine");
  return false;
}

#define TF_ENTRY(Result, name, ...) {#name, (void *)&tf.name},

static bool load_first(const char *path, VersionFunction *loaded, Error *error) {
  static const SharedFunction functions[] = {TF_FUNCTIONS(TF_ENTRY)};
  VersionFunction version;
  const bool ok = find_version(path, &version, error) && check_version(path, version(), error) &&
                  check_real(path, error) &&
                  shared_library_load(path, functions, COUNT_OF(functions), &(bool){false}, error);
  if (ok) *loaded = version;
  return ok;
}

// A second copy would register its ops again, which ends the process.
static bool check_same(const char *path, VersionFunction loaded, Error *error) {
  VersionFunction version = NULL;
  Error ignored;
  if (shared_library_is_loaded(path)) find_version(path, &version, &ignored);
  return version == loaded ||
         FAIL(error, CODE_FAILED_PRECONDITION,
              "cannot load '%s': this process already has another libtensorflow, %s", path,
              loaded());
}

bool tf_load(const char *path, Error *error) {
  static Mutex lock = MUTEX_INITIALIZER;
  static VersionFunction loaded;
  mutex_lock(&lock);
  const bool ok = loaded ? !path || check_same(path, loaded, error)
                         : load_first(path ? path : "libtensorflow.so.2", &loaded, error);
  mutex_unlock(&lock);
  return ok;
}

bool tf_check(const TfStatus *status, Error *error) {
  const int code = tf.TF_GetCode(status);
  if (code == CODE_OK) return true;
  const char *message = tf.TF_Message(status);
  // Its file system in memory gives no message of its own.
  const bool lacks_file = code == CODE_NOT_FOUND && !strcspn(message, "\n");
  return FAIL(error, code <= CODE_DATA_LOSS ? (Code)code : CODE_UNKNOWN, "%s%s",
              lacks_file ? "a file is missing" : "", message);
}
