// Branches and loops over bodies. A recorder gets an If or a While, and with any other builder the
// bodies run as C would run them. Outputs come zeroed, and are the caller's to release even on
// failure.
#pragma once

#include "builder/body.h"

// The two bodies take the same inputs and give as many outputs.
bool builder_cond(Builder *builder, const Operand *condition, Body if_true, Body if_false,
                  const Operand *const *inputs, Operand *outputs, Error *error);

// `step` gives as many outputs as it takes inputs, and `condition` one.
bool builder_while(Builder *builder, Body condition, Body step, const Operand *const *initial,
                   Operand *results, Error *error);
