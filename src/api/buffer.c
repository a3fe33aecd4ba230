// Buffers and leases. Inside, a buffer is a vector of uint8.
#include <beck/buffer.h>

#include "api/call.h"
#include "base/file_writer.h"

static void free_bytes(void *data, size_t size, void *context) {
  (void)size;
  (void)context;
  mem_free(data);
}

static beck_buffer give_storage(Call *call, Storage *storage) {
  if (!storage) return (beck_buffer){0};
  Operand operand = {.tensor = {DT_UINT8, storage->data ? storage->data : "", storage,
                                SHAPE((int64_t)storage->size)}};
  return (beck_buffer){give_operand(call, KIND_BUFFER, &operand)};
}

beck_buffer give_buffer(Call *call, Bytes bytes) {
  void *data = (void *)bytes.data;
  Storage *storage = check_memory(call, storage_wrap(data, bytes.size, free_bytes, NULL));
  if (!storage) mem_free(data);
  return give_storage(call, storage);
}

beck_lease give_lease(Call *call, const Tensor *tensor) {
  if (!tensor) return (beck_lease){0};
  const uint64_t id = give_operand(call, KIND_LEASE, &(Operand){.tensor = tensor_share(tensor)});
  if (!id || !dtype_is_plain(tensor->type)) return (beck_lease){.id = id};
  return (beck_lease){id, tensor->data, tensor_size(tensor)};
}

static Storage *new_storage(Call *call, size_t size) {
  return call_ok(call) ? check_memory(call, storage_create(NULL, DT_UINT8, size)) : NULL;
}

beck_buffer beck_buffer_create(beck_scope scope, const void *data, size_t size) {
  CALL(scope);
  Storage *storage = check_bytes(call, data, size) ? new_storage(call, size) : NULL;
  if (storage && size) memcpy(storage->data, data, size);
  return give_storage(call, storage);
}

beck_buffer beck_buffer_load(beck_scope scope, const char *path) {
  CALL(scope);
  File file;
  if (!check_given(call, path, "the path") || !file_open(&file, path, call->error)) {
    return (beck_buffer){0};
  }
  Storage *storage = new_storage(call, (size_t)file.size);
  if (storage) file_read_at(&file, 0, storage->data, storage->size, call->error);
  file_close(&file);
  return give_storage(call, storage);
}

static const Tensor *pin_buffer(Call *call, beck_buffer buffer) {
  const Slot *slot = pin(call, buffer.id, KIND_BUFFER);
  return slot ? &slot->operand.tensor : NULL;
}

void beck_buffer_save(beck_scope scope, beck_buffer buffer, const char *path) {
  CALL(scope);
  const Tensor *bytes = pin_buffer(call, buffer);
  if (!bytes || !check_given(call, path, "the path")) return;
  file_write_all(path, (Bytes){bytes->data, tensor_size(bytes)}, call->error);
}

beck_bytes beck_buffer_view(beck_scope scope, beck_buffer buffer) {
  CALL(scope);
  const Tensor *bytes = pin_buffer(call, buffer);
  return bytes ? (beck_bytes){bytes->data, tensor_size(bytes)} : (beck_bytes){"", 0};
}

beck_lease beck_buffer_lease(beck_scope scope, beck_buffer buffer) {
  CALL(scope);
  return give_lease(call, pin_buffer(call, buffer));
}

size_t beck_buffer_read(beck_scope scope, beck_buffer buffer, void *data, size_t capacity) {
  CALL(scope);
  const Tensor *bytes = pin_buffer(call, buffer);
  const size_t size = bytes ? tensor_size(bytes) : 0;
  if (!size || !check_bytes(call, data, capacity) ||
      !CHECK(call, size <= capacity, "the buffer has %zu bytes, but the room given is %zu", size,
             capacity)) {
    return 0;
  }
  memcpy(data, bytes->data, size);
  return size;
}
