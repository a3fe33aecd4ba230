// Protocol buffers to and from the structs that protobuf-c generates for formats/proto.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/text.h"

enum { MAX_MESSAGE_DEPTH = 100 };

// Reads a message into the arena, as the struct that the descriptor describes. Fields of type
// `bytes` point into `bytes`, and fields that the schema lacks are skipped, so neither costs time
// or memory. An absent string is "", and an absent message NULL.
// Malformed bytes, and nesting deeper than MAX_MESSAGE_DEPTH, fail with CODE_INVALID_ARGUMENT.
void *message_unpack(const ProtobufCMessageDescriptor *descriptor, Bytes bytes, Arena *arena,
                     Error *error);

// The contents of the last string, bytes or message field with this number, without reading the
// others. Empty when there is none. False when the bytes are malformed.
bool message_peek(Bytes bytes, uint32_t number, Bytes *contents);

// Appends the fields that have this number, or else all the others, as they are.
typedef enum { ONLY_FIELD, ALL_BUT_FIELD } FieldChoice;
void message_copy_fields(Text *copy, Bytes bytes, FieldChoice choice, uint32_t number);

// Appends a string, bytes or message field.
void message_append_field(Text *message, uint32_t number, Bytes contents);

// An empty message, or NULL when out of memory.
void *message_create(const ProtobufCMessageDescriptor *descriptor, Arena *arena);

// For a repeated field: `count` empty messages, and the array of pointers to them.
void *message_create_list(const ProtobufCMessageDescriptor *descriptor, size_t count, Arena *arena);

// Gives bytes that the caller frees with mem_free. Refuses a message over the format's 2 GiB.
// NULL stands for a message that could not be made, and fails as out of memory.
bool message_pack(const void *message, Bytes *bytes, Error *error);

// The same into the arena.
bool message_pack_in(const void *message, Arena *arena, Bytes *bytes, Error *error);

// A message that lasts until its block ends:
//   MESSAGE_OF(Pb__VersionDef, version_def, .producer = 1)
#define MESSAGE_OF(Type, name, ...) \
  (&(Type){.base = PROTOBUF_C_MESSAGE_INIT(&pb__##name##__descriptor), __VA_ARGS__})

static inline Bytes field_bytes(ProtobufCBinaryData field) {
  return (Bytes){field.data ? (const char *)field.data : "", field.len};
}

static inline ProtobufCBinaryData bytes_field(Bytes bytes) {
  return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}
