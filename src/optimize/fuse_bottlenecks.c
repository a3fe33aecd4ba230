// Joins each _Depthwise with the _Dense layers just before and after it, and with
// squeeze-and-excite in between, as a _Bottleneck.
#include "base/macros.h"
#include "optimize/passes.h"

// A layer's input, weights and bias. A _Dense may have a residual after them.
enum { LAYER_INPUTS = 3 };

enum { LARGE_IMAGE_BYTES = 512 * 1024 };

// In the order of the op's inputs. All but the first may be NULL.
enum { DEPTHWISE, EXPANSION, SQUEEZE, EXCITATION, PROJECTION, LAYERS };
typedef const Node *Layers[LAYERS];

static bool is_full_image(Value value) {
  return value_shape(value)->rank == 4 && shape_count(value_shape(value)) > 0;
}

// The _Dense that gives the value for one use, if it has no residual.
static const Node *plain_dense(Value value) {
  const Node *dense = sole_producer(value, "_Dense");
  return dense && dense->input_count == LAYER_INPUTS ? dense : NULL;
}

static bool find_depthwise(Value filtered, int uses, Layers layers) {
  const Node *depthwise = layers[DEPTHWISE] = producer(filtered, "_Depthwise");
  if (!depthwise || value_uses(filtered) != uses) return false;
  const Value input = depthwise->inputs[0], filter = depthwise->inputs[1];
  const Node *dense = plain_dense(input);
  layers[EXPANSION] = dense && is_full_image(dense->inputs[0]) ? dense : NULL;
  return is_full_image(input) && is_full_image(filtered) && is_full_image(filter) &&
         value_shape(filter)->dims[3] == 1;
}

static Value before_reshapes(Value value) {
  while (sole_producer(value, "Reshape")) value = value.node->inputs[0];
  return value;
}

static bool has_rows(Value value, int64_t rows, int64_t length) {
  const Shape *shape = value_shape(value);
  return shape_is_known(shape) && shape->dims[shape->rank - 1] == length &&
         shape_count(shape) / length == rows;
}

static bool averages_pixels(Value means, Value images) {
  const Node *mean = sole_producer(means, "Mean");
  const Tensor *axes = mean ? value_elements(mean->inputs[1]) : NULL;
  return axes && value_equal(mean->inputs[0], images) && tensor_count(axes) == 2 &&
         (tensor_int(axes, 0) & 3) * (tensor_int(axes, 1) & 3) == 2;
}

static bool find_excitation(Value images, Value gates, Layers layers) {
  if (!find_depthwise(images, 2, layers)) return false;
  const int64_t batch = value_shape(images)->dims[0], channels = value_shape(images)->dims[3];
  const Node *excitation = plain_dense(before_reshapes(gates));
  if (!excitation || !shape_equal(value_shape(gates), &SHAPE(batch, 1, 1, channels))) return false;
  const Node *squeeze = plain_dense(before_reshapes(excitation->inputs[0]));
  if (!squeeze || !averages_pixels(before_reshapes(squeeze->inputs[0]), images)) return false;
  layers[SQUEEZE] = squeeze;
  layers[EXCITATION] = excitation;
  return has_rows(squeeze->inputs[0], batch, channels) &&
         has_rows(excitation->inputs[0], batch, node_attr(squeeze, "units")->integer);
}

static Value emit_bottleneck(Rewriter *rewriter, Layers layers) {
  const Node *depthwise = layers[DEPTHWISE];
  Value inputs[LAYERS * LAYER_INPUTS] = {
      (layers[EXPANSION] ? layers[EXPANSION] : depthwise)->inputs[0]};
  int64_t activations[LAYERS] = {0}, counts[LAYERS] = {0};
  float slopes[LAYERS] = {0};
  int count = 1;
  for (int i = 0; i < LAYERS; i++) {
    const Node *layer = layers[i];
    if (!layer) continue;
    activations[i] = node_attr(layer, "activation")->integer;
    slopes[i] = node_attr(layer, "slope")->real;
    counts[i] = layer->input_count - 1;
    for (int k = 1; k < layer->input_count; k++) inputs[count++] = layer->inputs[k];
  }
  return emit(
      rewriter, "_Bottleneck", (Values){inputs, count},
      ATTRS(int_attr("E", counts[EXPANSION]), int_attr("S", counts[SQUEEZE] + counts[EXCITATION]),
            int_attr("P", counts[PROJECTION]), ints_attr("activations", activations, LAYERS),
            floats_attr("slopes", slopes, LAYERS), *node_attr(depthwise, "strides"),
            *node_attr(depthwise, "padding"), *node_attr(depthwise, "explicit_paddings"),
            *node_attr(depthwise, "dilations")));
}

static void end_at_projection(Rewriter *rewriter, Node *node) {
  if (!node_is(node, "_Dense") || !is_full_image(node_output(node, 0))) return;
  Layers layers = {[PROJECTION] = node};
  const Node *product = sole_producer(node->inputs[0], "Mul");
  if (product ? find_excitation(product->inputs[0], product->inputs[1], layers) ||
                    find_excitation(product->inputs[1], product->inputs[0], layers)
              : find_depthwise(node->inputs[0], 1, layers)) {
    replace(rewriter, node_output(node, 0), emit_bottleneck(rewriter, layers));
  }
}

// Without a projection, the only gain is to keep a large expanded image in the cache.
static void end_at_depthwise(Rewriter *rewriter, Node *node) {
  if (!node_is(node, "_Depthwise")) return;
  Layers layers = {NULL};
  const Value filtered = node_output(node, 0);
  if (find_depthwise(filtered, value_uses(filtered), layers) && layers[EXPANSION] &&
      tensor_size(value_tensor(node->inputs[0])) > LARGE_IMAGE_BYTES) {
    replace(rewriter, filtered, emit_bottleneck(rewriter, layers));
  }
}

bool fuse_bottlenecks(Graph *graph, Error *error) {
  return rewrite_graph(graph, end_at_projection, error) &&
         rewrite_graph(graph, end_at_depthwise, error);
}
