// Buffers: bytes that never change, such as a serialized message.
#pragma once

#include <beck/types.h>

// Copies the bytes.
BECK_API beck_buffer beck_buffer_create(beck_scope scope, const void *data, size_t size);

// Saving replaces the file only once the new one is whole.
BECK_API beck_buffer beck_buffer_load(beck_scope scope, const char *path);
BECK_API void beck_buffer_save(beck_scope scope, beck_buffer buffer, const char *path);

// The bytes with no copy, valid while the handle is open.
BECK_API beck_bytes beck_buffer_view(beck_scope scope, beck_buffer buffer);

// The same, for as long as the lease is open.
BECK_API beck_lease beck_buffer_lease(beck_scope scope, beck_buffer buffer);

// Copies out the bytes, which must fit in `capacity`, and gives their number.
BECK_API size_t beck_buffer_read(beck_scope scope, beck_buffer buffer, void *data, size_t capacity);
