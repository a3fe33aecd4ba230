// Protocol buffers for tests, written by field number without Beck's schemas or its writer. All
// that these give is freed when the program ends.
#pragma once

#include "support/ops.h"

#define NOTHING ((Bytes){"", 0})

Bytes wire_join(const Bytes *parts, size_t count);
#define JOIN(...) \
  wire_join((const Bytes[]){__VA_ARGS__}, sizeof((Bytes[]){__VA_ARGS__}) / sizeof(Bytes))

Bytes wire_int(int number, int64_t value);
Bytes wire_float(int number, float value);
Bytes wire_text(int number, const char *text);
Bytes wire_bytes(int number, Bytes contents);
#define MESSAGE(number, ...) wire_bytes(number, JOIN(__VA_ARGS__))

// The fields of a TensorShapeProto.
Bytes wire_shape(Shape shape);

// One attribute of a NodeDef, from the fields of its AttrValue.
Bytes wire_attr(const char *name, Bytes value);
Bytes wire_type_attr(const char *name, DType type);

// The fields of a NodeDef. Its inputs have spaces between them.
Bytes wire_node(const char *name, const char *op, const char *inputs, Bytes attrs);
Bytes wire_constant(const char *name, float value);

// The same as a node of a GraphDef, with T or dtype as float32.
Bytes wire_float_op(const char *name, const char *op, const char *inputs);
Bytes wire_placeholder(const char *name);
