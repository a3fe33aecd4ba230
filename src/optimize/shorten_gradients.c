// Takes shorter ways through a backward pass. What follows the gradient of max pooling, which is
// mostly zeros, works on the pooled gradient in its place.
#include "kernels/convolution/pooled_gradient.h"
#include "optimize/passes.h"

enum {
  LEAST_POOL_AREA = 4,       // Of its strides. Below this the dense kernels win,
  LARGEST_FILTER = 1 << 17,  // and so they do once the filter leaves the second cache.
  LARGEST_IMAGE = 1 << 24,
  LARGEST_STRIDE = 16,
  NARROW_COLUMNS = 12,
};

static bool has_plain_layout(const Node *node) {
  bool is_plain = node->outputs[0].type == DT_FLOAT && shape_count(&node->outputs[0].shape) > 0 &&
                  node_attr_is(node, "data_format", "NHWC") &&
                  !node_attr_is(node, "padding", "EXPLICIT");
  for (int i = 0; i < node->input_count; i++)
    is_plain &= shape_count(value_shape(node->inputs[i])) > 0;
  return is_plain;
}

static const Node *pool_gradient_of(Value value) {
  const Node *node = producer(value, "MaxPoolGrad");
  return node && has_plain_layout(node) ? node : NULL;
}

static Hash window_hash(const Node *pool) {
  Hash hash = {0};
  attr_hash(node_attr(pool, "ksize"), &hash);
  attr_hash(node_attr(pool, "strides"), &hash);
  attr_hash(node_attr(pool, "padding"), &hash);
  attr_hash(node_attr(pool, "data_format"), &hash);
  return hash;
}

// Where a gradient arrives, the features equal the pooled ones.
static void mask_before_spreading(Rewriter *rewriter, Node *node) {
  const Node *spread = pool_gradient_of(node->inputs[0]);
  const Node *pool = spread ? producer(spread->inputs[1], "MaxPool") : NULL;
  if (!pool || !value_equal(spread->inputs[0], node->inputs[1]) ||
      !value_equal(pool->inputs[0], node->inputs[1]) ||
      !hash_equal(window_hash(pool), window_hash(spread))) {
    return;
  }
  const Value masked = emit_like(rewriter, node, VALUES(spread->inputs[2], spread->inputs[1]));
  replace(rewriter, node_output(node, 0),
          emit_like(rewriter, spread, VALUES(spread->inputs[0], spread->inputs[1], masked)));
}

static void sum_before_spreading(Rewriter *rewriter, Node *node) {
  const Node *spread = pool_gradient_of(node->inputs[0]);
  if (!spread || !node_attr_is(node, "data_format", "NHWC")) return;
  replace(rewriter, node_output(node, 0), emit_like(rewriter, node, VALUES(spread->inputs[2])));
}

// Sets the size, stride and padding of the height, and then of the width.
static void describe_window(const Node *node, const int64_t *sizes, const Shape *input,
                            const Shape *output, int64_t *settings) {
  for (int axis = 1; axis <= 2; axis++, settings += 3) {
    settings[0] = sizes[axis - 1];
    settings[1] = node_attr(node, "strides")->integers[axis];
    const int64_t excess = (output->dims[axis] - 1) * settings[1] + settings[0] - input->dims[axis];
    settings[2] = node_attr_is(node, "padding", "SAME") ? MAX(excess, 0) / 2 : 0;
  }
}

static void convolve_pooled(Rewriter *rewriter, Node *node, bool is_transposed) {
  const Node *spread = pool_gradient_of(node->inputs[2]);
  if (!spread || !has_plain_layout(node) || !value_elements(node->inputs[!is_transposed])) return;
  const Value source = node->inputs[is_transposed];
  const Shape *result = &node->outputs[0].shape, *features = &spread->outputs[0].shape;
  const Shape *image = is_transposed ? result : value_shape(source),
              *filter = is_transposed ? value_shape(source) : result;
  const int64_t *dilations = node_attr(node, "dilations")->integers;
  int64_t conv[6], pool[6];
  describe_window(node, filter->dims, image, features, conv);
  describe_window(spread, node_attr(spread, "ksize")->integers + 1, features,
                  value_shape(spread->inputs[2]), pool);
  if (dilations[1] != 1 || dilations[2] != 1 || filter->dims[2] != image->dims[3] ||
      shape_count(filter) > LARGEST_FILTER || image->dims[0] < 2 ||
      MAX(MAX(conv[1], conv[4]), MAX(pool[1], pool[4])) > LARGEST_STRIDE ||
      (double)(image->dims[1] + conv[0]) * (double)(image->dims[2] + conv[3]) *
              (double)image->dims[3] >
          LARGEST_IMAGE ||
      pool[0] > MOST_POOL_TAPS / pool[3] || pool[1] * pool[4] < LEAST_POOL_AREA) {
    return;
  }
  replace(
      rewriter, node_output(node, 0),
      emit(rewriter, "_PooledConvGradient", VALUES(source, spread->inputs[0], spread->inputs[2]),
           ATTRS(shape_attr("shape", result), ints_attr("convolution", conv, 6),
                 ints_attr("pooling", pool, 6), bool_attr("is_transposed", is_transposed))));
}

// The gradient of a layer with a few units. Turned around, the product fills its vectors and only
// its small operand and result are transposed.
static void turn_narrow_product(Rewriter *rewriter, Node *node) {
  const Shape *shape = &node->outputs[0].shape;
  if (node->outputs[0].type != DT_FLOAT || !node_attr(node, "transpose_a")->boolean ||
      node_attr(node, "transpose_b")->boolean || !shape_is_known(shape) || shape->dims[1] < 2 ||
      shape->dims[1] > NARROW_COLUMNS || shape->dims[0] < 4 * (int64_t)NARROW_COLUMNS) {
    return;
  }
  const Value turned = emit_like(rewriter, node, VALUES(node->inputs[1], node->inputs[0]));
  replace(rewriter, node_output(node, 0),
          emit(rewriter, "Transpose", VALUES(turned, emit_ints(rewriter, (int64_t[]){1, 0}, 2)),
               NO_ATTRS));
}

static void shorten(Rewriter *rewriter, Node *node) {
  if (node_is(node, "ReluGrad")) mask_before_spreading(rewriter, node);
  if (node_is(node, "BiasAddGrad")) sum_before_spreading(rewriter, node);
  if (node_is(node, "Conv2DBackpropFilter")) convolve_pooled(rewriter, node, false);
  if (node_is(node, "Conv2DBackpropInput")) convolve_pooled(rewriter, node, true);
  if (node_is(node, "MatMul")) turn_narrow_product(rewriter, node);
}

bool shorten_gradients(Graph *graph, Error *error) { return rewrite_graph(graph, shorten, error); }
