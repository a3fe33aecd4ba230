// Networks, weights and settings as a call's arguments and results.
#pragma once

#include <beck/op.h>

#include "api/terms.h"
#include "train/predictor.h"

enum { INFERENCE_BATCH_SIZE = 256 };

// A network's handle holds a predictor.
static inline Trainable *pin_trainable(Call *call, beck_network network) {
  const Predictor *predictor = pin_object(call, network.id, KIND_NETWORK);
  return predictor ? predictor_trainable(predictor) : NULL;
}

// Takes over the reference to `trainable`, which is NULL if the call has failed.
beck_network give_trainable(Call *call, Trainable *trainable);

// They last as long as the call.
Attrs read_settings(Call *call, const beck_attr *settings, int count);

// A pass on the scope's builder, whose sheet is NULL if the call has failed. In a graph, weights
// become its variables.
Forward call_forward(Call *call, beck_scope scope, bool is_training);

beck_variable give_weight(Call *call, beck_scope scope, Weight *weight);

// Records an op that waits for the pass's effects, of which there are some.
Term apply_after_effects(const Forward *forward, const char *op, Terms inputs);

// Tensors that have elements, in the call's arena.
const Tensor **pin_tensors(Call *call, const beck_tensor *tensors, int count);
