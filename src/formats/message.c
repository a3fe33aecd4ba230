// Protocol buffers. protobuf-c describes and writes them. They are read here, because its reader
// has no depth limit and copies every weight and every field that it does not know.
#include "formats/message.h"

#include <limits.h>

#include "base/memory.h"
#include "base/pace.h"
#include "formats/wire.h"

typedef ProtobufCFieldDescriptor Field;

typedef struct {
  Arena *arena;
  Error *error;
  Pace pace;
} Reader;

enum { CYCLES_FOR_A_RECORD = 100, CYCLES_FOR_A_VARINT = 10 };

// How a field's values look on the wire and in the struct. The schemas have no zigzag integers.
static const struct {
  ProtobufCWireType wire_type;
  uint8_t size;
} layouts[] = {
    [PROTOBUF_C_TYPE_INT32] = {PROTOBUF_C_WIRE_TYPE_VARINT, 4},
    [PROTOBUF_C_TYPE_UINT32] = {PROTOBUF_C_WIRE_TYPE_VARINT, 4},
    [PROTOBUF_C_TYPE_ENUM] = {PROTOBUF_C_WIRE_TYPE_VARINT, 4},
    [PROTOBUF_C_TYPE_BOOL] = {PROTOBUF_C_WIRE_TYPE_VARINT, sizeof(protobuf_c_boolean)},
    [PROTOBUF_C_TYPE_INT64] = {PROTOBUF_C_WIRE_TYPE_VARINT, 8},
    [PROTOBUF_C_TYPE_UINT64] = {PROTOBUF_C_WIRE_TYPE_VARINT, 8},
    [PROTOBUF_C_TYPE_FIXED32] = {PROTOBUF_C_WIRE_TYPE_32BIT, 4},
    [PROTOBUF_C_TYPE_FLOAT] = {PROTOBUF_C_WIRE_TYPE_32BIT, 4},
    [PROTOBUF_C_TYPE_FIXED64] = {PROTOBUF_C_WIRE_TYPE_64BIT, 8},
    [PROTOBUF_C_TYPE_DOUBLE] = {PROTOBUF_C_WIRE_TYPE_64BIT, 8},
    [PROTOBUF_C_TYPE_STRING] = {PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, sizeof(char *)},
    [PROTOBUF_C_TYPE_BYTES] = {PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, sizeof(ProtobufCBinaryData)},
    [PROTOBUF_C_TYPE_MESSAGE] = {PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, sizeof(void *)},
};

static bool malformed(const Reader *reader, const ProtobufCMessage *message) {
  return FAIL(reader->error, CODE_INVALID_ARGUMENT, "the bytes of a %s are cut short or corrupt",
              message->descriptor->short_name);
}

static const Field *find_field(const ProtobufCMessageDescriptor *descriptor, uint32_t number) {
  for (unsigned i = 0; i < descriptor->n_fields; i++) {
    if (descriptor->fields[i].id == number) return &descriptor->fields[i];
  }
  return NULL;
}

static size_t list_capacity(size_t count) {
  return count <= 2 ? 2 : (size_t)1 << (64 - __builtin_clzll(count - 1));
}

// Room for `added` more items of a repeated field. A list's capacity follows from its length.
static char *extend_list(ProtobufCMessage *message, const Field *field, size_t added,
                         Arena *arena) {
  size_t *count = (size_t *)((char *)message + field->quantifier_offset);
  char **items = (char **)((char *)message + field->offset);
  const size_t size = layouts[field->type].size;
  if (!*items || *count + added > list_capacity(*count)) {
    char *grown = arena_alloc_raw(arena, list_capacity(*count + added) * size);
    if (!grown) return NULL;
    if (*items) memcpy(grown, *items, *count * size);
    *items = grown;
  }
  *count += added;
  return *items + (*count - added) * size;
}

static void store_scalar(const Field *field, uint64_t value, void *target) {
  if (field->type == PROTOBUF_C_TYPE_BOOL) value = value != 0;
  if (layouts[field->type].size == 8) {
    memcpy(target, &value, 8);
  } else {
    memcpy(target, &(uint32_t){(uint32_t)value}, 4);
  }
}

static bool read_packed(Reader *reader, ProtobufCMessage *message, const Field *field, Bytes rest) {
  const bool is_fixed = layouts[field->type].wire_type != PROTOBUF_C_WIRE_TYPE_VARINT;
  const size_t size = layouts[field->type].size;
  size_t count = is_fixed ? rest.size / size : 0;
  for (size_t i = 0; !is_fixed && i < rest.size; i++) count += (uint8_t)rest.data[i] < 0x80;
  char *items = extend_list(message, field, count, reader->arena);
  if (!items) return out_of_memory(reader->error);
  if (is_fixed) {
    memcpy(items, rest.data, count * size);
    return count * size == rest.size || malformed(reader, message);
  }
  for (uint64_t value; rest.size > 0; items += size) {
    if (!may_go_on_after(&reader->pace, CYCLES_FOR_A_VARINT, reader->error)) return false;
    if (!take_varint(&rest, &value)) return malformed(reader, message);
    store_scalar(field, value, items);
  }
  return true;
}

// Where the field's next value goes. It holds the earlier value if that one is to be merged with.
static void *value_slot(ProtobufCMessage *message, const Field *field, Arena *arena) {
  const size_t size = layouts[field->type].size;
  if (field->label == PROTOBUF_C_LABEL_REPEATED) {
    char *item = extend_list(message, field, 1, arena);
    return item ? memset(item, 0, size) : NULL;
  }
  char *slot = (char *)message + field->offset;
  if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
    uint32_t *chosen = (uint32_t *)((char *)message + field->quantifier_offset);
    if (*chosen != field->id) memset(slot, 0, size);
    *chosen = field->id;
  }
  return slot;
}

static bool read_message(Reader *reader, ProtobufCMessage *message, Bytes rest, int depth) {
  if (depth > MAX_MESSAGE_DEPTH) {
    return FAIL(reader->error, CODE_INVALID_ARGUMENT, "messages are nested more than %d deep",
                MAX_MESSAGE_DEPTH);
  }
  for (Record record; rest.size > 0;) {
    if (!may_go_on_after(&reader->pace, CYCLES_FOR_A_RECORD, reader->error)) return false;
    if (!take_record(&rest, &record)) return malformed(reader, message);
    const Field *field = find_field(message->descriptor, record.number);
    if (!field) continue;
    if (record.wire_type != layouts[field->type].wire_type) {
      // A record of any other wrong type counts as an unknown field.
      const bool is_packed = field->label == PROTOBUF_C_LABEL_REPEATED && record.contents.size > 0;
      if (is_packed && !read_packed(reader, message, field, record.contents)) return false;
      continue;
    }
    void *slot = value_slot(message, field, reader->arena);
    if (!slot) return out_of_memory(reader->error);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
      ProtobufCMessage **child = slot;
      if (!*child) *child = message_create(field->descriptor, reader->arena);
      if (!*child) return out_of_memory(reader->error);
      if (!read_message(reader, *child, record.contents, depth + 1)) return false;
    } else if (field->type == PROTOBUF_C_TYPE_STRING) {
      *(char **)slot = arena_text(reader->arena, record.contents);
      if (!*(char **)slot) return out_of_memory(reader->error);
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
      *(ProtobufCBinaryData *)slot = bytes_field(record.contents);
    } else {
      store_scalar(field, record.scalar, slot);
    }
  }
  return true;
}

static bool check_size(const ProtobufCMessageDescriptor *descriptor, size_t size, Error *error) {
  return size <= INT_MAX ||
         FAIL(error, CODE_INVALID_ARGUMENT, "a %s of %zu bytes is over the limit of 2 GiB",
              descriptor->short_name, size);
}

void *message_unpack(const ProtobufCMessageDescriptor *descriptor, Bytes bytes, Arena *arena,
                     Error *error) {
  if (!check_size(descriptor, bytes.size, error)) return NULL;
  ProtobufCMessage *message = message_create(descriptor, arena);
  if (!message) return out_of_memory(error), NULL;
  return read_message(&(Reader){.arena = arena, .error = error}, message, bytes, 0) ? message
                                                                                    : NULL;
}

bool message_peek(Bytes bytes, uint32_t number, Bytes *contents) {
  *contents = bytes_of("");
  for (Record record; bytes.size > 0;) {
    if (!take_record(&bytes, &record)) return false;
    if (record.number == number && record.contents.data) *contents = record.contents;
  }
  return true;
}

void message_copy_fields(Text *copy, Bytes bytes, FieldChoice choice, uint32_t number) {
  Record record;
  for (const char *start = bytes.data; take_record(&bytes, &record); start = bytes.data) {
    if ((record.number == number) != (choice == ONLY_FIELD)) continue;
    text_append(copy, (Bytes){start, (size_t)(bytes.data - start)});
  }
}

void message_append_field(Text *message, uint32_t number, Bytes contents) {
  put_varint(message, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  put_varint(message, contents.size);
  text_append(message, contents);
}

void *message_create(const ProtobufCMessageDescriptor *descriptor, Arena *arena) {
  ProtobufCMessage *message = arena_alloc_raw(arena, descriptor->sizeof_message);
  if (message) descriptor->message_init(message);
  return message;
}

void *message_create_list(const ProtobufCMessageDescriptor *descriptor, size_t count,
                          Arena *arena) {
  ProtobufCMessage **list = ARENA_NEW(arena, ProtobufCMessage *, count);
  for (size_t i = 0; list && i < count; i++) {
    list[i] = message_create(descriptor, arena);
    if (!list[i]) return NULL;
  }
  return list;
}

bool message_pack(const void *message, Bytes *bytes, Error *error) {
  if (!message) return out_of_memory(error);
  const size_t size = protobuf_c_message_get_packed_size(message);
  if (!check_size(((const ProtobufCMessage *)message)->descriptor, size, error)) return false;
  uint8_t *data = mem_alloc(size + 1);
  if (!data) return out_of_memory(error);
  *bytes = (Bytes){(const char *)data, protobuf_c_message_pack(message, data)};
  return true;
}

bool message_pack_in(const void *message, Arena *arena, Bytes *bytes, Error *error) {
  return message_pack(message, bytes, error) &&
         (arena_defer(arena, mem_free, (void *)bytes->data) || out_of_memory(error));
}
