// Op definitions to and from their protocol buffers.
#pragma once

#include "graph/attr_proto.h"
#include "graph/op.h"

// A function's signature as an op's. The result borrows nothing from the message.
const OpDef *op_from_proto(const Pb__OpDef *proto, Arena *arena, Error *error);

// NULL when out of memory. The message borrows from the definition.
Pb__OpDef *op_to_proto(const OpDef *def, Arena *arena);

// A serialized OpDef, for mem_free.
bool op_pack(const OpDef *def, Bytes *op_def, Error *error);
