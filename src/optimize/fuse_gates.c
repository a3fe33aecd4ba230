// Fuses a sigmoid with what it lets through, as recurrent cells and gated layers have it.
#include "optimize/passes.h"

// The input of a node of this type that gives the value, which is as large as `shape` and has this
// many uses. Otherwise a value without a node.
static Value input_of(Value value, const char *type, const Shape *shape, int uses) {
  const Node *node = producer(value, type);
  return node && value_uses(value) == uses && shape_equal(value_shape(value), shape)
             ? node->inputs[0]
             : (Value){0};
}

static Value gated_tanh(Rewriter *rewriter, Value gate, Value other, const Shape *shape) {
  const Value a = input_of(gate, "Sigmoid", shape, 1), b = input_of(other, "Tanh", shape, 1);
  return a.node && b.node ? emit(rewriter, "_GatedTanh", VALUES(a, b), NO_ATTRS) : (Value){0};
}

// What `term` multiplies 1 - gate by, if that is all it does.
static Value beside_complement(Value term, Value gate) {
  const Node *product = sole_producer(term, "Mul");
  for (int side = 0; product && side < 2; side++) {
    const Node *rest = sole_producer(product->inputs[side], "Sub");
    double one;
    if (rest && value_equal(rest->inputs[1], gate) && value_as_number(rest->inputs[0], &one) &&
        one == 1 && shape_equal(&rest->outputs[0].shape, value_shape(gate))) {
      return product->inputs[!side];
    }
  }
  return (Value){0};
}

static Value gated_sum(Rewriter *rewriter, Value term, Value other, const Shape *shape) {
  const Node *product = sole_producer(term, "Mul");
  for (int side = 0; product && side < 2; side++) {
    const Value gate = product->inputs[side], rest = beside_complement(other, gate);
    const Value a = input_of(gate, "Sigmoid", shape, rest.node ? 2 : 1);
    if (!a.node) continue;
    return emit(rewriter, rest.node ? "_GatedBlend" : "_GatedSum",
                VALUES(a, product->inputs[!side], rest.node ? rest : other), NO_ATTRS);
  }
  return (Value){0};
}

static void fuse_gate(Rewriter *rewriter, Node *node) {
  const bool adds = node_is(node, "AddV2");
  if (!adds && !node_is(node, "Mul")) return;
  const Tensor *output = &node->outputs[0];
  if (output->type != DT_FLOAT || !shape_is_known(&output->shape)) return;
  for (int side = 0; side < 2; side++) {
    const Value fused = (adds ? gated_sum : gated_tanh)(rewriter, node->inputs[side],
                                                        node->inputs[!side], &output->shape);
    if (!fused.node) continue;
    replace(rewriter, node_output(node, 0), fused);
    return;
  }
}

bool fuse_gates(Graph *graph, Error *error) { return rewrite_graph(graph, fuse_gate, error); }
