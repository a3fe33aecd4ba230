// Checks that several of this folder's ops make.
#pragma once

#include "graph/op_call.h"

// Both read a scalar input, and give UNKNOWN until its value is known.
bool input_as_axis(OpCall *call, int index, int rank, int *axis);
bool input_as_count(OpCall *call, int index, int64_t *count);  // Refuses a negative one.

// Fails unless every index below `count` fits the integer type.
bool check_indices_fit(OpCall *call, DType type, int64_t count);
