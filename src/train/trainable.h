// All that a trainer needs to know of what it trains: a network of layers, or a loaded model.
#pragma once

#include "train/forward.h"

typedef struct {
  const char *name;
  DType type;
  Shape shape;  // With the batch first.
} TrainablePort;

typedef Array(TrainablePort) TrainablePorts;
typedef struct Trainable Trainable;

// The first member of what implements it. Nothing but the weights changes once it is in use.
struct Trainable {
  Object object;
  // Sets a signal for each output. It reaches its variables through forward_handle or forward_read.
  void (*forward)(Trainable *self, Forward *forward, const Signal *inputs, Signal *outputs);
  TrainablePorts inputs, outputs;
  WeightList weights;  // Their names differ.
};
