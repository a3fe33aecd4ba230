// The allowance for what a graph expands to. A few bytes can spell a large constant, or a node with
// a million outputs. What is made that way is added to `*spent`, in bytes, and these fail once that
// is too much.
#pragma once

#include "base/error.h"
#include "proto/graph.pb-c.h"

// For the elements that the attributes' tensors leave to be filled in.
bool spend_on_constants(uint64_t *spent, Pb__AttrEntry *const *attrs, size_t count, Error *error);

// For inputs, outputs or parameters that the bytes do not spell one by one.
bool spend_on_tensors(uint64_t *spent, int64_t count, Error *error);
