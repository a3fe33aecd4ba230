// Keras's optimizers.
#pragma once

#include "autodiff/gradients.h"
#include "train/forward.h"

typedef struct Optimizer Optimizer;

// An Object with one reference. `kind` is as for settings_parse: "Adam" or "SGD(0.1,
// momentum=0.9)".
Optimizer *optimizer_create(const char *kind, Attrs given, Error *error);

// The count of steps, the learning rate, and the slots of the weights that it has met.
const WeightList *optimizer_state(const Optimizer *optimizer);

// Holds the float32 rate, or the one that the schedule starts from. Steps read it as they run.
Weight *optimizer_rate(const Optimizer *optimizer);

// The number of steps so far.
int64_t optimizer_iterations(const Optimizer *optimizer);

// Makes the weight's slots, if it has none yet.
bool optimizer_prepare(Optimizer *optimizer, Weight *weight, Error *error);

// The weight with slots whose counterpart in a graph this is, or NULL.
Weight *optimizer_find_in_graph(Optimizer *optimizer, Value handle);

// One step for weights that all have a gradient. It commits the pass, whose effects are its ops.
void optimizer_apply(Optimizer *optimizer, Forward *forward, Weight *const *weights,
                     const Gradient *gradients, int count);
