// Buffers.
#include "compat/internal.h"
#include "formats/message.h"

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
  TF_Buffer *buffer = HAS(data, length) ? TF_NewBuffer() : NULL;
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

TF_Buffer *buffer_of_text(Text *text) {
  text_append(text, bytes_of(""));
  TF_Buffer *buffer = text->failed ? NULL : TF_NewBuffer();
  if (buffer) *buffer = (TF_Buffer){text->data, text->size, free_bytes};
  if (!buffer) text_free(text);
  return buffer;
}

bool buffer_fill_copy(TF_Buffer *buffer, Bytes bytes, Error *error) {
  Text copy = {0};
  text_append(&copy, bytes);
  return copy.failed ? out_of_memory(error)
                     : buffer_fill(buffer, (Bytes){copy.data, copy.size}, error);
}
