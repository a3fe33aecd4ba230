// Has a convolution read the parts of a concatenation of channels where they lie.
#include "ops/convolution.h"
#include "optimize/passes.h"

enum { LAYER_INPUTS = 3 };  // The input, weights and bias. A residual may follow.

static bool joins_channels(const Node *concat) {
  const int parts = concat->input_count - 1;
  const Shape *joined = &concat->outputs[0].shape;
  if (parts < 2 || parts > MOST_CONV_SOURCES || shape_count(joined) <= 0) return false;
  for (int i = 0; i < parts; i++) {
    const Shape *part = value_shape(concat->inputs[i]);
    const int last = joined->rank - 1;
    if (shape_count(part) <= 0 || part->dims[last] == joined->dims[last]) return false;
  }
  return true;
}

static void absorb_concat(Rewriter *rewriter, Node *conv) {
  if (!node_is(conv, "_Conv") || node_attr(conv, "transposed_shape")->shape->rank != UNKNOWN)
    return;
  const Node *concat = sole_producer(conv->inputs[0], "ConcatV2");
  if (!concat || !joins_channels(concat)) return;
  Value inputs[LAYER_INPUTS + MOST_CONV_SOURCES] = {concat->inputs[0]};
  int count = 1;
  for (int i = 1; i < conv->input_count; i++) inputs[count++] = conv->inputs[i];
  for (int i = 1; i < concat->input_count - 1; i++) inputs[count++] = concat->inputs[i];
  replace(rewriter, node_output(conv, 0),
          emit(rewriter, "_JoinedConv", (Values){inputs, count},
               ATTRS(*node_attr(conv, "N"), int_attr("M", count - conv->input_count),
                     *node_attr(conv, "filter_shape"), *node_attr(conv, "strides"),
                     *node_attr(conv, "padding"), *node_attr(conv, "explicit_paddings"),
                     *node_attr(conv, "dilations"), *node_attr(conv, "activation"),
                     *node_attr(conv, "slope"))));
}

bool absorb_concats(Graph *graph, Error *error) {
  return rewrite_graph(graph, absorb_concat, error);
}
