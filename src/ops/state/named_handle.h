// The handles of TF1's oldest ops: two strings that name an object. The name holds for as long as
// the tensor that was given out lives.
#pragma once

#include "graph/op_call.h"
#include "tensor/object.h"

// For `run`: makes output 0, the strings or a reference to them. Takes over the object's reference.
bool output_named_handle(OpCall *call, Object *object);

// For `run`: a new reference to the object that input 0 names, itself or through a reference.
Object *named_handle_input(OpCall *call);
