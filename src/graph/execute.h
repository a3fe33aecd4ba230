// Calls an op's functions, with all that op_call.h promises them.
#pragma once

#include "base/pace.h"
#include "graph/op_call.h"

// Sets the types of the op's outputs from its bound attributes. A reference is a resource.
void op_type_outputs(const OpDef *def, const Attr *bound, Tensor *outputs);

// Runs the op's `infer`. The call needs room for params, and typed outputs.
bool op_infer(OpCall *call);

// Infers, allocates and runs. The outputs come typed. One that has data comes with its shape, and
// ends up holding the result; the others get storage, unless they view a borrowed input. On
// failure none has gained storage, and the message does not yet name the op.
bool op_execute(OpCall *call);

// Allocates and runs, for a call with one output of known shape that was inferred before.
bool op_run_inferred(OpCall *call);

// Says in the call's error which op failed.
void op_blame(const OpCall *call);

// Whether the op must be given float32 for this call's 16-bit floats, which only op_execute does.
bool op_widens(const OpCall *call);

// Points the outputs into input 0, for a call whose `infer` asked for that.
void op_view_input(const OpCall *call);

// A buffer must have the type and shape of the result that is copied into it.
bool tensor_fits_buffer(const Tensor *buffer, const Tensor *result, Error *error);
bool tensor_fill_buffer(const Tensor *buffer, const Tensor *result, Error *error);

// Whether an inferred op, with these outputs, may take many milliseconds in tasks that are safe to
// skip: counted arithmetic, or element-wise work or movement of many plain elements.
static inline bool op_is_long(const OpCall *call, const Tensor *outputs) {
  enum { MANY = CYCLES_BETWEEN_LOOKS, MANY_FLOPS = MANY << 10 };
  if (op_has(call->def, OP_STATEFUL)) return false;
  if (call->flops >= MANY_FLOPS) return true;
  if (call->output_count == 0 || (outputs->storage && outputs->storage->size < MANY)) return false;
  return call->def->op.flags & (OP_IN_PLACE | OP_MOVES_ELEMENTS) && tensor_count(outputs) >= MANY &&
         dtype_is_plain(outputs->type);
}

// Calls `run` of such an op. It fails midway when the thread's interrupt comes due.
bool op_run_long(OpCall *call);
