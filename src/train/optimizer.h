// Keras's optimizers. One thread at a time uses one.
#pragma once

#include "autodiff/gradients.h"
#include "train/forward.h"

typedef struct Optimizer Optimizer;

// An Object with one reference. `kind` is Keras's name: "Adam".
Optimizer *optimizer_create(const char *kind, Attrs given, Error *error);

// The count of steps, the learning rate, and the slots of the weights that it has met.
const WeightList *optimizer_state(const Optimizer *optimizer);

// Changes the rate, or the one that its schedule starts from, also for steps that are recorded.
bool optimizer_set_rate(Optimizer *optimizer, double rate, Error *error);

// One step for weights that all have a gradient. Its ops are the pass's effects.
void optimizer_apply(Optimizer *optimizer, Forward *forward, Weight *const *weights,
                     const Gradient *gradients, int count);
