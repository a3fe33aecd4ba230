// The arguments of a function that was applied to Keras tensors, as terms.
#pragma once

#include "models/keras/config.h"
#include "train/layer.h"

// An input of the call, a literal, or the stack of a list that has inputs in it.
Term term_of_config(LayerCall *call, const Config *config);

// x[key], for a key of integers, slices, None and an ellipsis.
Term term_at_key(LayerCall *call, Term x, const Config *key);

// Casts those that are no literals to the type that they have in common. `needs_reals` asks for
// floats. NULL ones are skipped.
void promote(Term *terms, int count, bool needs_reals);
