// Joins each _Depthwise with the _Dense layers just before and after it, as a _Bottleneck.
// Squeeze-and-excite, between the last two, is left with no pass of its own over a large image.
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
static Value emit_bottleneck(Rewriter *rewriter, const Node *depthwise, const Node *projection,
                             bool gives_means) {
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
      ATTRS(int_attr("E", counts[0]), int_attr("P", counts[2]), int_attr("M", gives_means),
            ints_attr("activations", activations, 3), floats_attr("slopes", slopes, 3),
            *node_attr(depthwise, "strides"), *node_attr(depthwise, "padding"),
            *node_attr(depthwise, "explicit_paddings"), *node_attr(depthwise, "dilations")));
}

static void end_at_projection(Rewriter *rewriter, Node *node) {
  if (!node_is(node, "_Dense") || !is_full_image(node_output(node, 0))) return;
  Node *depthwise = sole_producer(node->inputs[0], "_Depthwise");
  if (depthwise && can_join(depthwise)) {
    replace(rewriter, node_output(node, 0), emit_bottleneck(rewriter, depthwise, node, false));
  }
}

static bool averages_pixels(const Node *node) {
  const Tensor *axes = node_is(node, "Mean") ? value_elements(node->inputs[1]) : NULL;
  if (!axes || tensor_count(axes) != 2) return false;
  const int64_t first = tensor_int(axes, 0) & 3, second = tensor_int(axes, 1) & 3;
  return first * second == 2;
}

// The mean of an image is that of its rows' means.
static void end_at_mean(Rewriter *rewriter, Node *node) {
  Node *depthwise = averages_pixels(node) ? producer(node->inputs[0], "_Depthwise") : NULL;
  if (!depthwise || !can_join(depthwise)) return;
  rewriter->current = depthwise;
  const Value filtered = emit_bottleneck(rewriter, depthwise, NULL, true);
  rewriter->current = node;
  if (!filtered.node) return;
  replace(rewriter, node_output(depthwise, 0), filtered);
  replace(rewriter, node_output(node, 0),
          emit_like(rewriter, node, VALUES(node_output(filtered.node, 1), node->inputs[1])));
}

static bool are_gates_of(Value gates, Value images) {
  const int64_t *dims = value_shape(images)->dims;
  return is_full_image(images) && shape_equal(value_shape(gates), &SHAPE(dims[0], 1, 1, dims[3]));
}

// Gates go into the weights where those are fewer than the elements of an image.
static void gate_weights(Rewriter *rewriter, Node *node) {
  const Node *product = node_is(node, "_Dense") ? sole_producer(node->inputs[0], "Mul") : NULL;
  if (!product || !is_full_image(node_output(node, 0))) return;
  const Shape *output = &node->outputs[0].shape;
  const int side = are_gates_of(product->inputs[1], product->inputs[0]);
  const Value gates = product->inputs[side], images = product->inputs[1 - side];
  if (!are_gates_of(gates, images) || shape_product(output, 1, 3) <= output->dims[3]) return;
  Value inputs[LAYER_INPUTS + 2] = {images, gates};
  for (int i = 1; i < node->input_count; i++) inputs[i + 1] = node->inputs[i];
  replace(rewriter, node_output(node, 0),
          emit(rewriter, "_GatedDense", (Values){inputs, node->input_count + 1},
               ATTRS(*node_attr(node, "activation"), *node_attr(node, "slope"))));
}

static void join_ends(Rewriter *rewriter, Node *node) {
  end_at_projection(rewriter, node);
  end_at_mean(rewriter, node);
  gate_weights(rewriter, node);
}

static void end_at_depthwise(Rewriter *rewriter, Node *node) {
  if (node_is(node, "_Depthwise") && can_join(node) && find_expansion(node)) {
    replace(rewriter, node_output(node, 0), emit_bottleneck(rewriter, node, NULL, false));
  }
}

bool fuse_bottlenecks(Graph *graph, Error *error) {
  return rewrite_graph(graph, join_ends, error) && rewrite_graph(graph, end_at_depthwise, error);
}
