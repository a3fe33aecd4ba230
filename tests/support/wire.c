// Protocol buffers for tests.
#include "support/wire.h"

static Bytes keep(const void *data, size_t size) {
  return (Bytes){arena_copy(test_arena(), data, size), size};
}

static Bytes varint(uint64_t value) {
  uint8_t bytes[10];
  size_t size = 0;
  for (; value >= 128; value /= 128) bytes[size++] = 128 + value % 128;
  bytes[size++] = value;
  return keep(bytes, size);
}

Bytes wire_join(const Bytes *parts, size_t count) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++) size += parts[i].size;
  char *data = arena_alloc_raw(test_arena(), size), *end = data;
  for (size_t i = 0; i < count; end += parts[i++].size) memcpy(end, parts[i].data, parts[i].size);
  return (Bytes){data, size};
}

static Bytes tag(uint64_t number, int wire_type) { return varint(number * 8 + wire_type); }

Bytes wire_int(int number, int64_t value) { return JOIN(tag(number, 0), varint(value)); }

Bytes wire_float(int number, float value) { return JOIN(tag(number, 5), keep(&value, 4)); }

Bytes wire_bytes(int number, Bytes contents) {
  return JOIN(tag(number, 2), varint(contents.size), contents);
}

Bytes wire_text(int number, const char *text) { return wire_bytes(number, bytes_of(text)); }

Bytes wire_shape(Shape shape) {
  Bytes fields = shape.rank < 0 ? wire_int(3, true) : NOTHING;
  for (int i = 0; i < shape.rank; i++)
    fields = JOIN(fields, MESSAGE(2, wire_int(1, shape.dims[i])));
  return fields;
}

Bytes wire_attr(const char *name, Bytes value) {
  return MESSAGE(5, wire_text(1, name), wire_bytes(2, value));
}

Bytes wire_type_attr(const char *name, DType type) { return wire_attr(name, wire_int(6, type)); }

Bytes wire_node(const char *name, const char *op, const char *inputs, Bytes attrs) {
  Bytes fields = JOIN(wire_text(1, name), wire_text(2, op));
  for (size_t length; *inputs; inputs += length + (inputs[length] == ' ')) {
    length = strcspn(inputs, " ");
    fields = JOIN(fields, wire_bytes(3, (Bytes){inputs, length}));
  }
  return JOIN(fields, attrs);
}

Bytes wire_constant(const char *name, float value) {
  const Bytes tensor = MESSAGE(8, wire_int(1, DT_FLOAT), wire_float(5, value));
  return wire_node(name, "Const", "",
                   JOIN(wire_type_attr("dtype", DT_FLOAT), wire_attr("value", tensor)));
}

Bytes wire_float_op(const char *name, const char *op, const char *inputs) {
  return wire_bytes(1, wire_node(name, op, inputs, wire_type_attr("T", DT_FLOAT)));
}

Bytes wire_placeholder(const char *name) {
  return wire_bytes(1, wire_node(name, "Placeholder", "", wire_type_attr("dtype", DT_FLOAT)));
}
