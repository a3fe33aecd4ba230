// The order in which Keras makes the calls of a Functional model. It can change results, since
// some layers take the masks off their inputs.
#pragma once

#include "base/array.h"

typedef Array(int) CallNumbers;

typedef struct {
  CallNumbers parents;  // The calls that give its arguments, in their order.
  int layer;            // A number below the count of calls, which the calls of one layer share.
} CallFacts;

// Appends the calls that the outputs depend on. False when out of memory.
bool schedule_calls(const CallFacts *calls, int count, const CallNumbers *outputs, Arena *arena,
                    CallNumbers *order);
