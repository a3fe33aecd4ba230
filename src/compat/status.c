// Statuses and the version.
#include <errno.h>

#include "base/hash.h"
#include "base/macros.h"
#include "compat/internal.h"

typedef struct {
  const char *key, *value;
} Payload;

// The engine sees only the error, so payloads are tied to its message, and lapse with it.
typedef struct {
  Error error;
  Hash owner;
  Arena arena;
  Array(Payload) payloads;
} Status;

// Clients compare this with the release that they were built for.
const char *TF_Version(void) { return "2.19.1"; }

TF_Status *TF_NewStatus(void) {
  Status *status = mem_alloc(sizeof *status);
  if (!status) return NULL;
  error_clear(&status->error);
  memset(&status->owner, 0, sizeof *status - offsetof(Status, owner));
  return &status->error;
}

static void drop_payloads(TF_Status *status) {
  Status *whole = (Status *)status;
  arena_free(&whole->arena);
  memset(&whole->payloads, 0, sizeof whole->payloads);
}

void TF_DeleteStatus(TF_Status *status) {
  if (status) drop_payloads(status);
  mem_free(status);
}

void TF_SetStatus(TF_Status *status, Code code, const char *message) {
  Error copy;  // The message may be the status's own.
  error_set(&copy, code, "%s", code != CODE_OK && message ? message : "");
  *status = copy;
  drop_payloads(status);
}

void TF_MakeInternalErrorStatus(TF_Status *status, const char *message) {
  TF_SetStatus(status, CODE_INTERNAL, message);
}

// How TensorFlow sorts the system's errors.
static const int numbers_of_code[][14] = {
    [CODE_CANCELLED] = {ECANCELED},
    [CODE_INVALID_ARGUMENT] = {E2BIG, EFAULT, EINVAL, ENOTTY, ESPIPE, EDOM, ENAMETOOLONG, ENOSTR,
                               EILSEQ, ENOTSOCK, EDESTADDRREQ, EPROTOTYPE, ENOPROTOOPT},
    [CODE_DEADLINE_EXCEEDED] = {ETIME, ETIMEDOUT},
    [CODE_NOT_FOUND] = {ENOENT, ESRCH, ENXIO, ENODEV},
    [CODE_ALREADY_EXISTS] = {EEXIST, EADDRNOTAVAIL, EALREADY},
    [CODE_PERMISSION_DENIED] = {EPERM, EACCES, EROFS},
    [CODE_RESOURCE_EXHAUSTED] = {ENOMEM, ENFILE, EMFILE, ENOSPC, EMLINK, ENODATA, ENOSR, EUSERS,
                                 ENOBUFS, EDQUOT},
    [CODE_FAILED_PRECONDITION] = {EBADF, ECHILD, ENOTBLK, EBUSY, ENOTDIR, EISDIR, ETXTBSY, EPIPE,
                                  ENOTEMPTY, EADDRINUSE, EISCONN, ENOTCONN, ESHUTDOWN},
    [CODE_ABORTED] = {EDEADLK, ESTALE},
    [CODE_OUT_OF_RANGE] = {EFBIG, ERANGE, EOVERFLOW},
    [CODE_UNIMPLEMENTED] = {EXDEV, ENOSYS, EPROTONOSUPPORT, ESOCKTNOSUPPORT, ENOTSUP, EPFNOSUPPORT,
                            EAFNOSUPPORT},
    [CODE_UNAVAILABLE] = {EINTR, EAGAIN, ENOLCK, ENONET, ENOLINK, ENETDOWN, ENETUNREACH, ENETRESET,
                          ECONNABORTED, ECONNRESET, ECONNREFUSED, EHOSTDOWN, EHOSTUNREACH},
};

void TF_SetStatusFromIOError(TF_Status *status, int number, const char *context) {
  Error error;
  char words[128];
  error_set(&error, CODE_UNKNOWN, "%s; %s", context ? context : "",
            strerror_r(number, words, sizeof words));
  for (int code = COUNT_OF(numbers_of_code) - 1; code >= 0; code--) {
    for (int i = 0; i < COUNT_OF(*numbers_of_code); i++) {
      if (numbers_of_code[code][i] == number) error.code = (Code)code;
    }
  }
  TF_SetStatus(status, error.code, error.message);
}

static Hash hash_of(const Error *error) {
  Hash hash = {0};
  hash_add_word(&hash, error->code);
  hash_add_bytes(&hash, error->message, strlen(error->message));
  return hash;
}

void TF_SetPayload(TF_Status *status, const char *key, const char *value) {
  if (status->code == CODE_OK || !key || !value) return;
  Status *whole = (Status *)status;
  if (!hash_equal(whole->owner, hash_of(status))) drop_payloads(status);
  whole->owner = hash_of(status);
  const Payload payload = {arena_text(&whole->arena, bytes_of(key)),
                           arena_text(&whole->arena, bytes_of(value))};
  if (!payload.key || !payload.value) return;
  for (int i = 0; i < whole->payloads.count; i++) {
    if (!same_text(whole->payloads.items[i].key, key)) continue;
    whole->payloads.items[i] = payload;
    return;
  }
  (void)ARRAY_PUSH(&whole->arena, &whole->payloads, payload);
}

void TF_ForEachPayload(const TF_Status *status, void (*visit)(const char *, const char *, void *),
                       void *context) {
  const Status *whole = (const Status *)status;
  if (!hash_equal(whole->owner, hash_of(status))) return;
  for (int i = 0; i < whole->payloads.count; i++) {
    visit(whole->payloads.items[i].key, whole->payloads.items[i].value, context);
  }
}

Code TF_GetCode(const TF_Status *status) { return status->code; }

const char *TF_Message(const TF_Status *status) { return status->message; }
