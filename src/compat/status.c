// Statuses, buffers and the version.
#include "base/log.h"
#include "compat/internal.h"
#include "formats/message.h"

// Clients compare this with the release that they were built for.
const char *TF_Version(void) { return "2.19.1"; }

TF_Status *TF_NewStatus(void) {
  TF_Status *status = mem_alloc(sizeof *status);
  if (status) error_clear(status);
  return status;
}

void TF_DeleteStatus(TF_Status *status) { mem_free(status); }

void TF_SetStatus(TF_Status *status, Code code, const char *message) {
  Error copy;  // The message may be the status's own.
  error_set(&copy, code, "%s", code != CODE_OK && message ? message : "");
  *status = copy;
}

Code TF_GetCode(const TF_Status *status) { return status->code; }

const char *TF_Message(const TF_Status *status) { return status->message; }

static void free_bytes(void *data, size_t length) {
  (void)length;
  mem_free(data);
}

bool buffer_check_empty(const TF_Buffer *buffer, Error *error) {
  return (buffer && !buffer->data) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "the result needs an empty buffer from TF_NewBuffer");
}

bool buffer_fill(TF_Buffer *buffer, Bytes bytes, Error *error) {
  if (!buffer_check_empty(buffer, error)) {
    mem_free((void *)bytes.data);
    return false;
  }
  *buffer = (TF_Buffer){bytes.data, bytes.size, free_bytes};
  return true;
}

bool buffer_fill_message(TF_Buffer *buffer, const void *message, Error *error) {
  Bytes bytes;
  return message_pack(message, &bytes, error) && buffer_fill(buffer, bytes, error);
}

TF_Buffer *buffer_of_message(const void *message, Error *error) {
  TF_Buffer *buffer = TF_NewBuffer();
  if (!buffer) return out_of_memory(error), NULL;
  if (buffer_fill_message(buffer, message, error)) return buffer;
  TF_DeleteBuffer(buffer);
  return NULL;
}

TF_Buffer *TF_NewBuffer(void) { return MEM_NEW(TF_Buffer, 1); }

TF_Buffer *TF_NewBufferFromString(const void *data, size_t length) {
  TF_Buffer *buffer = TF_NewBuffer();
  void *copy = buffer ? mem_alloc_aligned(length ? length : 1) : NULL;
  if (!copy) {
    mem_free(buffer);
    return NULL;
  }
  *buffer = (TF_Buffer){length ? memcpy(copy, data, length) : copy, length, free_bytes};
  return buffer;
}

void TF_DeleteBuffer(TF_Buffer *buffer) {
  if (buffer && buffer->deallocator) buffer->deallocator((void *)buffer->data, buffer->length);
  mem_free(buffer);
}

TF_Buffer TF_GetBuffer(TF_Buffer *buffer) { return *buffer; }

// Programs that were built for TensorFlow expect to see what their models print.
__attribute__((constructor)) static void show_prints(void) {
  log_set_receiver(log_to_streams, NULL);
}
