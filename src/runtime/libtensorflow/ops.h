// The ops of libtensorflow, as foreign ops where Beck lacks them. Thread-safe.
#pragma once

#include "graph/op.h"

// Reads the library's list of ops, unless that is done. The others need it.
bool tf_index_ops(Error *error);

// An OpFinder. A definition is never freed.
const OpDef *tf_find_op(Bytes name);

// A serialized OpList, for mem_free.
bool tf_pack_ops(Bytes *op_list, Error *error);

// Loads a library of custom ops.
bool tf_load_ops(const char *path, Error *error);
