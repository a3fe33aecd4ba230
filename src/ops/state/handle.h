// What the ops on variables share. Input 0 of each is the variable: a resource or, in a user's
// graph, a TF1 reference with the variable's own type and shape.
#pragma once

#include "ops/variable.h"

// For `infer`: what is known of the variable's shape.
Shape variable_input_shape(const OpCall *call);

// For `infer`: sets output 0, a resource or a reference, to stand for a variable of this shape.
void output_variable(OpCall *call, DType type, const Shape *shape);

// For `run`: the variable, which must hold this type.
Variable *variable_input_at(OpCall *call, int index, DType type);

static inline Variable *variable_input(OpCall *call, DType type) {
  return variable_input_at(call, 0, type);
}

// For `run`: gives the variable as the output, if the op has one.
bool pass_variable_on(OpCall *call);

// For `run`: sets output 0 to a new variable with this value, which belongs to that handle alone.
bool output_new_variable(OpCall *call, const Tensor *value);

// For `run`: makes an output that points to the object, and takes over the reference.
bool output_object(OpCall *call, int index, Object *object);

// The two halves of an op that gives the object which `container` and `shared_name` name, or else
// its node's own. It is made on first use.
bool infer_shared_object(OpCall *call);
bool output_shared_object(OpCall *call, const ObjectKind *kind,
                          Object *(*make)(const void *unused));

// For `run`: the object that a resource input points to, borrowed. It must be of this kind.
Object *object_input(OpCall *call, int index, const ObjectKind *kind);
