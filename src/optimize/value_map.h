// What each value of a graph that is being copied has become.
#pragma once

#include "optimize/rewrite.h"

// By node id and output. It starts out with NULL for each node.
typedef Value **ValueMap;

// All of these use the rewriter's graph's arena, and give no items after a failure.

Values outputs_of(Rewriter *into, Node *node);  // Takes NULL.

// A value that is mapped already, as a fed one is, stays as it is.
void map_value(Rewriter *into, ValueMap map, Value source, Value copy);
void map_outputs(Rewriter *into, ValueMap map, Node *source, Values copies);

// The items are a new array, which the caller may change. Fails for a value that is not mapped.
Values mapped_values(Rewriter *into, ValueMap map, Values sources);
