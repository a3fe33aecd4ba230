// Calls an op's functions, with all that op_call.h promises them.
#pragma once

#include "graph/op_call.h"

// Sets the types of the op's outputs from its bound attributes.
void op_type_outputs(const OpDef *def, const Attr *bound, Tensor *outputs);

// Runs the op's `infer`. The call needs room for params, and typed outputs.
bool op_infer(OpCall *call);

// Infers, allocates and runs. The outputs come typed. One that has data comes with its shape, and
// ends up holding the result; the others get storage, unless they view a borrowed input. On
// failure the outputs are as they were, and the message does not yet name the op.
bool op_execute(OpCall *call);

// Says in the call's error which op failed.
void op_blame(const OpCall *call);
