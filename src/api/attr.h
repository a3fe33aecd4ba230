// Attributes as callers give and read them.
#pragma once

#include <beck/op.h>

#include "api/call.h"

// The result lasts as long as the call. `*library` is replaced by one that also has the
// attribute's functions.
bool read_attr(Call *call, const beck_attr *given, Attr *attr, Library **library);

// Borrows from `attr`, which belongs to `graph`, and gives new handles to tensors and functions.
beck_attr public_attr(Call *call, const Attr *attr, const Graph *graph);
