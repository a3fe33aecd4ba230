// Gradients that a body gives. It takes the inputs, the outputs and the outputs' gradients, and
// gives a gradient for each input.
#pragma once

#include "autodiff/rule.h"
#include "builder/body.h"

// For a CustomRule: runs the body now.
void differentiate_by_body(Backward *backward, Body gradient);

// For a graph: replaces `outputs` by those of a call that hands them on, and whose gradient
// function is the body. TensorFlow reads that from a GraphDef too.
bool record_custom_gradient(Builder *recorder, Body gradient, const Operand *const *inputs,
                            Operand *outputs, int output_count, Error *error);

// Sets the gradient of an input, if it is wanted, after checking its type and shape.
void give_checked(Backward *backward, int input, Term gradient);
