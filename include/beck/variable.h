// Variables: tensors that change. Reads and updates from many threads are each atomic.
#pragma once

#include <beck/types.h>

// In an eager scope the variable holds `initial` at once. In a graph scope it is a node with this
// name, of which each session holds a value of its own from beck_session_initialize on.
BECK_API beck_variable beck_variable_create(beck_scope scope, const char *name,
                                            beck_tensor initial);

// The present value, which later changes leave alone.
BECK_API beck_tensor beck_variable_read(beck_scope scope, beck_variable variable);

// In a graph scope these give the node to run, and in an eager scope a zeroed handle. The value
// must have the variable's type and shape.
BECK_API beck_node beck_variable_assign(beck_scope scope, beck_variable variable,
                                        beck_tensor value);
BECK_API beck_node beck_variable_add(beck_scope scope, beck_variable variable, beck_tensor value);
BECK_API beck_node beck_variable_sub(beck_scope scope, beck_variable variable, beck_tensor value);

// The resource tensor that ops such as beck_resource_gather take.
BECK_API beck_tensor beck_variable_resource(beck_scope scope, beck_variable variable);
