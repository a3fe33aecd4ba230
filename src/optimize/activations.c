// Recognises the activations that graphs spell with several ops.
#include "optimize/activations.h"

#include "base/macros.h"

bool node_as_activation(const Node *node, Activation *activation) {
  static const char *const ops[ACTIVATION_COUNT] = {
      [ACTIVATION_RELU] = "Relu", [ACTIVATION_RELU6] = "Relu6",
      [ACTIVATION_ELU] = "Elu",   [ACTIVATION_LEAKY_RELU] = "LeakyRelu",
      [ACTIVATION_TANH] = "Tanh", [ACTIVATION_SIGMOID] = "Sigmoid"};
  if (node->output_count != 1 || node->outputs[0].type != DT_FLOAT) return false;
  if (node_is(node, "_Activation")) {
    *activation = (Activation){(ActivationKind)node_attr(node, "kind")->integer, 0};
    return true;
  }
  for (ActivationKind kind = 0; kind < ACTIVATION_COUNT; kind++) {
    if (!ops[kind] || !node_is(node, ops[kind])) continue;
    *activation =
        (Activation){kind, kind == ACTIVATION_LEAKY_RELU ? node_attr(node, "alpha")->real : 0};
    return true;
  }
  return false;
}
