// Joins each _Depthwise with the _Dense layers just before and after it, as a _Bottleneck.
#include "base/macros.h"
#include "optimize/passes.h"

// A layer's input, weights and bias. A _Dense may have a residual after them.
enum { LAYER_INPUTS = 3 };

static bool is_full_image(Value value) {
  return value_shape(value)->rank == 4 && shape_count(value_shape(value)) > 0;
}

static bool can_join(Node *depthwise) {
  const Value filter = depthwise->inputs[1];
  return is_full_image(depthwise->inputs[0]) && is_full_image(node_output(depthwise, 0)) &&
         is_full_image(filter) && value_shape(filter)->dims[3] == 1;
}

static const Node *find_expansion(const Node *depthwise) {
  const Node *dense = sole_producer(depthwise->inputs[0], "_Dense");
  return dense && dense->input_count == LAYER_INPUTS && is_full_image(dense->inputs[0]) ? dense
                                                                                        : NULL;
}

// `projection` may be NULL.
static Value emit_bottleneck(Rewriter *rewriter, const Node *depthwise, const Node *projection) {
  const Node *expansion = find_expansion(depthwise);
  const Node *const layers[] = {expansion, depthwise, projection};
  Value inputs[3 * LAYER_INPUTS] = {(expansion ? expansion : depthwise)->inputs[0],
                                    depthwise->inputs[1], depthwise->inputs[2]};
  int64_t activations[3] = {0}, counts[3] = {0};
  float slopes[3] = {0};
  int count = LAYER_INPUTS;
  for (int i = 0; i < COUNT_OF(layers); i++) {
    const Node *layer = layers[i];
    if (!layer) continue;
    activations[i] = node_attr(layer, "activation")->integer;
    slopes[i] = node_attr(layer, "slope")->real;
    counts[i] = layer->input_count - 1;
    for (int k = 1; layer != depthwise && k < layer->input_count; k++)
      inputs[count++] = layer->inputs[k];
  }
  return emit(
      rewriter, "_Bottleneck", (Values){inputs, count},
      ATTRS(int_attr("E", counts[0]), int_attr("P", counts[2]),
            ints_attr("activations", activations, 3), floats_attr("slopes", slopes, 3),
            *node_attr(depthwise, "strides"), *node_attr(depthwise, "padding"),
            *node_attr(depthwise, "explicit_paddings"), *node_attr(depthwise, "dilations")));
}

static void end_at_projection(Rewriter *rewriter, Node *node) {
  if (!node_is(node, "_Dense") || !is_full_image(node_output(node, 0))) return;
  Node *depthwise = sole_producer(node->inputs[0], "_Depthwise");
  if (depthwise && can_join(depthwise)) {
    replace(rewriter, node_output(node, 0), emit_bottleneck(rewriter, depthwise, node));
  }
}

static void end_at_depthwise(Rewriter *rewriter, Node *node) {
  if (node_is(node, "_Depthwise") && can_join(node) && find_expansion(node)) {
    replace(rewriter, node_output(node, 0), emit_bottleneck(rewriter, node, NULL));
  }
}

bool fuse_bottlenecks(Graph *graph, Error *error) {
  return rewrite_graph(graph, end_at_projection, error) &&
         rewrite_graph(graph, end_at_depthwise, error);
}
