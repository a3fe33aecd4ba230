// Handles as inputs and outputs. Input 0 of an op on a variable is that variable: a resource or, in
// a user's graph, a TF1 reference with the variable's own type and shape.
#pragma once

#include "graph/resources.h"
#include "ops/variable.h"
#include "tensor/locked_object.h"

// For `infer`: what is known of the variable's shape.
Shape variable_input_shape(const OpCall *call);

// For `infer`: sets output 0, a resource or a reference, to stand for a variable of this shape.
void output_variable(OpCall *call, DType type, const Shape *shape);

// For `run`: the variable, which must hold this type.
Variable *variable_input_at(OpCall *call, int index, DType type);

static inline Variable *variable_input(OpCall *call, DType type) {
  return variable_input_at(call, 0, type);
}

// For `run`: calls `update` with the variable's value, which it may change in place.
bool update_variable(OpCall *call, DType type, bool (*update)(OpCall *, const Tensor *value));

// For `run`: gives the variable as the output, if the op has one.
bool pass_variable_on(OpCall *call);

// For `run`: sets output 0 to a new variable with this value, which belongs to that handle alone.
bool output_new_variable(OpCall *call, const Tensor *value);

// For `run`: makes an output that points to the object, and takes over the reference.
bool output_object(OpCall *call, int index, Object *object);

// Points into an op's attributes `container` and `shared_name`.
typedef struct {
  Bytes container, name;
} SharedName;

// For `infer`. An op without those attributes gives a new object in each run.
SharedName shared_name_of(const OpCall *call);

// For `run`: sets output 0 to the object of that name, or else to its node's own. It is made on
// first use.
bool output_named_object(OpCall *call, SharedName shared, const ObjectKind *kind,
                         ResourceMaker make, const void *context);

// The two halves of an op that does only that, for an object that starts out zeroed.
bool infer_shared_object(OpCall *call);
bool output_shared_object(OpCall *call, const LockedKind *kind);

// For `run`: the object that a resource input points to, borrowed. It must be of this kind.
Object *object_input(OpCall *call, int index, const ObjectKind *kind);
