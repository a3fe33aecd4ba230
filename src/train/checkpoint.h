// Weights in checkpoints, each under its own name.
#pragma once

#include "train/weight.h"

bool weights_save(const WeightList *weights, const char *prefix, Error *error);

// The checkpoint must hold exactly these weights, but that a trainer's serves its network too.
// Otherwise the error names a variable that does not fit. A failure changes nothing.
bool weights_restore(const WeightList *weights, const char *prefix, int threads, Error *error);
