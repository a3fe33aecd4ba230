// Follows the result of a product or a convolution through the nodes that its kernel can absorb.
#include "optimize/layer_tail.h"

#include "optimize/activations.h"

Node **find_sole_users(const Graph *graph, Arena *arena) {
  Node **users = ARENA_NEW(arena, Node *, graph->nodes.count);
  for (int n = 0; users && n < graph->nodes.count; n++) {
    Node *node = graph->nodes.items[n];
    for (int i = 0; i < node->input_count; i++) {
      const Value input = node->inputs[i];
      if (input.index == 0 && value_uses(input) == 1) users[input.node->id] = node;
    }
  }
  return users;
}

// Whether broadcasting the constant against the value, whose elements run through the channels in
// turn, gives each channel one number and leaves the value's shape alone.
static bool is_per_channel(Value constant, const Shape *shape, int64_t channels) {
  const Shape *own = value_shape(constant);
  const int64_t count = shape_count(own);
  const bool is_weight = value_is_constant(constant) || producer(constant, "ReadVariableOp");
  if (!is_weight || own->rank > shape->rank) return false;
  if (count != channels) return count == 1;
  int64_t covered = 1;
  for (int back = 1; covered < channels; back++) {
    if (own->dims[own->rank - back] != shape->dims[shape->rank - back]) return false;
    covered *= own->dims[own->rank - back];
  }
  return true;
}

static Value as_channel_vector(Rewriter *rewriter, Value constant, int64_t channels) {
  const int64_t count = constant.node ? tensor_count(value_tensor(constant)) : 0;
  const Value vector = emit_reshape(rewriter, constant, &SHAPE(count));
  if (count == channels) return vector;
  return emit(rewriter, "BroadcastTo", VALUES(vector, emit_ints(rewriter, &channels, 1)), NO_ATTRS);
}

static bool absorb_constant(Rewriter *rewriter, LayerTail *tail, const Node *node, Value constant) {
  const bool adds = node_is(node, "AddV2"), multiplies = node_is(node, "Mul");
  const bool shifts = adds || node_is(node, "Sub");
  if (!adds && !multiplies && !value_equal(node->inputs[0], tail->end)) return false;
  if (!shifts && (tail->residual.node || !distributes_over_sums(constant, !multiplies)))
    return false;
  const Value vector = as_channel_vector(rewriter, constant, tail->channels);
  if (tail->bias.node) {
    tail->bias = emit_binary(rewriter, node->type, tail->bias, vector);
  } else if (shifts) {
    tail->bias = adds ? vector : emit(rewriter, "Neg", VALUES(vector), NO_ATTRS);
  }
  if (tail->scale.node && !shifts) {
    tail->scale = emit_binary(rewriter, node->type, tail->scale, vector);
  } else if (!shifts) {
    tail->scale = multiplies ? vector : emit(rewriter, "Reciprocal", VALUES(vector), NO_ATTRS);
  }
  return true;
}

static bool absorb(Rewriter *rewriter, LayerTail *tail, const Node *node, bool takes_residual) {
  const Shape *shape = value_shape(tail->end);
  if (node_as_activation(node, &tail->activation)) return true;
  if (node_is(node, "Reshape")) {
    return shape_is_known(shape) && shape_is_known(&node->outputs[0].shape);
  }
  const bool adds = node_is(node, "AddV2");
  if (!adds && !node_is(node, "Sub") && !node_is(node, "Mul") && !node_is(node, "RealDiv")) {
    return false;
  }
  const Value other = node->inputs[value_equal(node->inputs[0], tail->end) ? 1 : 0];
  if (is_per_channel(other, shape, tail->channels)) {
    return absorb_constant(rewriter, tail, node, other);
  }
  if (!adds || !takes_residual || tail->residual.node) return false;
  if (!shape_is_known(shape) || !shape_equal(shape, value_shape(other))) return false;
  tail->residual = other;
  return true;
}

LayerTail follow_tail(Rewriter *rewriter, Node **sole_users, Node *node, bool takes_residual) {
  const Shape *shape = &node->outputs[0].shape;
  LayerTail tail = {.channels = shape->dims[shape->rank - 1], .end = node_output(node, 0)};
  Node *next = sole_users[node->id];
  while (next && sole_users[next->id] != next && tail.activation.kind == ACTIVATION_NONE &&
         absorb(rewriter, &tail, next, takes_residual)) {
    tail.end = node_output(next, 0);
    next = sole_users[tail.end.node->id];
    sole_users[tail.end.node->id] = tail.end.node;
  }
  if (!tail.bias.node) {
    tail.bias = as_channel_vector(rewriter, emit_scalar(rewriter, DT_FLOAT, 0), tail.channels);
  }
  return tail;
}
