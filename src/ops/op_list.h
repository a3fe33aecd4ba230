// The registry as TensorFlow lists it.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

// A serialized OpList of all but the engine's own ops, sorted by name, for mem_free.
bool op_list_pack(Bytes *op_list, Error *error);
