// Attributes to and from their protocol buffers.
#pragma once

#include "formats/tensor_proto.h"
#include "graph/attr.h"
#include "proto/graph.pb-c.h"

// Sets all but the name. The result is in the arena, and borrows from the message and from
// `bindings`, which give placeholders their values. Fails with CODE_UNIMPLEMENTED for a data type
// that Beck lacks.
bool attr_from_proto(Attr *attr, const Pb__AttrValue *proto, Attrs bindings, Arena *arena,
                     Error *error);

// The same from a serialized AttrValue, which the result borrows from.
bool attr_unpack(Attr *attr, Bytes attr_value, Arena *arena, Error *error);

// Both give NULL when out of memory. The messages borrow from the attributes.
Pb__AttrValue *attr_to_proto(const Attr *attr, Arena *arena);
Pb__AttrEntry **attrs_to_proto(Attrs attrs, Arena *arena);

// A serialized AttrValue, for mem_free.
bool attr_pack(const Attr *attr, Bytes *attr_value, Error *error);
