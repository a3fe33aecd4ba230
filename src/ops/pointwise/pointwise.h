// What the element-wise ops share. Each has an Operation as its variant, and a Chain as its params.
#pragma once

#include "kernels/pointwise/chain.h"
#include "ops/family.h"

// Pieces of declarations.
#define UNARY "(x: T) -> (y: T)"
#define BINARY "(x: T, y: T) -> (z: T)"
#define OUTPUT_GRADIENT "(y: T, dy: T) -> (z: T)"
#define FLOAT_TYPES "T: {floats}"
#define FIELD_TYPES "T: {floats, complex64, complex128}"

// The last fields of an Op whose inputs broadcast, and of one whose inputs have one shape.
#define BROADCASTING(operation) infer_broadcasting, run_chain, OP_IN_PLACE, operation
#define MATCHING(operation) infer_matching, run_chain, OP_IN_PLACE | OP_ANY_RANK, operation

bool infer_broadcasting(OpCall *call);
bool infer_matching(OpCall *call);
bool run_chain(OpCall *call);

// Sets the shape of output 0 to the one that all inputs from `first` on must have.
bool merge_input_shapes(OpCall *call, int first);

// Plans the op's formula, given the output's shape. `shapes` stand in for those of the inputs.
void plan_formula(OpCall *call, const Shape *const *shapes);

// False, with the call's error set, unless the outcome is FORMULA_DONE.
bool report_outcome(OpCall *call, Outcome outcome);

// Whether the op is one formula over inputs that broadcast as in NumPy, and which. `type` is that
// of its last input.
bool op_as_formula(const OpDef *def, Attrs attrs, DType type, DType result_type, Formula *formula);

// The params, with only their counts set.
static inline Chain *new_chain(OpCall *call, int step_count) {
  _Static_assert(sizeof(Chain) <= PARAMS_CAPACITY, "a chain must fit in an op's params");
  Chain *chain = call->params;
  call->params_size = sizeof *chain;
  chain->input_count = call->input_count;
  chain->step_count = step_count;
  return chain;
}
