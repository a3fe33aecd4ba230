// The attributes that give an Activation to one of the engine's fused ops.
#pragma once

#include <inttypes.h>

#include "graph/op_call.h"
#include "kernels/activation.h"

// `activation` is an ActivationKind.
#define ACTIVATION_ATTRS "activation: int >= 0 = 0; slope: float = 0"

static inline bool op_activation(OpCall *call, Activation *activation) {
  const int64_t kind = op_attr(call, "activation")->integer;
  REQUIRE(call, kind < ACTIVATION_COUNT, "there is no activation number %" PRId64, kind);
  *activation = (Activation){(ActivationKind)kind, op_attr(call, "slope")->real};
  return true;
}
