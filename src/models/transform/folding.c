// The transforms that compute with constants.
#include "models/transform/editor.h"

static bool is_constant(const Editor *editor, Value value) {
  return notes_of(editor, value.node)->is_constant;
}

void fold_constant_nodes(Editor *editor) {
  for (int n = 0; n < editor->count; n++) {
    Node *node = editor->rewriter.graph->nodes.items[n];
    const NodeNotes *notes = &editor->notes[n];
    if (notes->is_constant && notes->is_output && node->output_count == 1 &&
        !node->facts[0].uses++) {
      editor_fold(editor, node_output(node, 0));
    }
    for (int i = 0; i < node->input_count && !notes->is_constant; i++) {
      const Value input = node->inputs[i];
      if (is_constant(editor, input) && !value_facts(input)->uses++) editor_fold(editor, input);
    }
  }
}

// The product or convolution that gives the value, if its weights may be scaled for its one user.
static Node *scalable_layer(const Editor *editor, Value value) {
  Node *layer = value.node;
  if (!node_is(layer, "Conv2D") && !node_is(layer, "DepthwiseConv2dNative") &&
      !node_is(layer, "MatMul")) {
    return NULL;
  }
  return notes_of(editor, layer)->uses == 1 && !is_endpoint(editor, layer) &&
                 !layer->control_count && is_constant(editor, layer->inputs[1]) &&
                 shape_is_known(value_shape(layer->inputs[1])) && value_type(value) == DT_FLOAT
             ? layer
             : NULL;
}

static bool has_channels_first(const Node *node) {
  const Attr *format = node_attr(node, "data_format");
  return format && bytes_equal(format->string, bytes_of("NCHW"));
}

// The shape in which one factor for each output channel meets the layer's weights.
static Shape factors_shape(const Node *layer) {
  const Shape *weights = value_shape(layer->inputs[1]);
  if (node_is(layer, "DepthwiseConv2dNative")) return SHAPE(weights->dims[2], weights->dims[3]);
  const bool is_transposed = node_is(layer, "MatMul") && node_attr(layer, "transpose_b")->boolean;
  return is_transposed ? SHAPE(weights->dims[0], 1) : SHAPE(weights->dims[weights->rank - 1]);
}

static bool is_per_channel(const Editor *editor, Value value, const Node *layer) {
  const Shape *shape = value_shape(value), wanted = factors_shape(layer);
  return is_constant(editor, value) && value_type(value) == DT_FLOAT && shape->rank == 1 &&
         shape->dims[0] == shape_count(&wanted);
}

static Value add_binary(Editor *editor, const char *type, Value a, Value b) {
  return editor_add(editor, type, VALUES(a, b), NO_ATTRS);
}

static Value add_constant(Editor *editor, Tensor tensor) {
  return editor_add(editor, "Const", NO_VALUES,
                    ATTRS(tensor_attr("value", &tensor), type_attr("dtype", tensor.type)));
}

static Value add_scaled_layer(Editor *editor, const Node *layer, Value factors) {
  Shape shape = factors_shape(layer);
  editor->rewriter.current = layer->inputs[1].node;
  const Value dims = add_constant(
      editor, (Tensor){.type = DT_INT64, .data = shape.dims, .shape = SHAPE(shape.rank)});
  const Value weights =
      add_binary(editor, "Mul", layer->inputs[1], add_binary(editor, "Reshape", factors, dims));
  editor_fold(editor, weights);
  editor->rewriter.current = layer;
  return editor_add(editor, layer->type, VALUES(layer->inputs[0], weights), layer->attrs);
}

void fold_batch_norms(Editor *editor) {
  for (int n = 0; n < editor->count; n++) {
    Node *node = editor->rewriter.graph->nodes.items[n];
    if (!node_is(node, "Mul") || node->control_count || editor->notes[n].is_input) continue;
    for (int side = 0; side < 2; side++) {
      const Node *layer = scalable_layer(editor, node->inputs[side]);
      if (!layer || has_channels_first(layer) ||
          !is_per_channel(editor, node->inputs[!side], layer))
        continue;
      editor_swap(editor, node, add_scaled_layer(editor, layer, node->inputs[!side]));
    }
  }
}

typedef struct {
  Value scale, offset, mean, variance;
  const Attr *epsilon;
  bool scales;
} BatchNorm;

static bool match_batch_norm(const Node *node, BatchNorm *norm) {
  if (node->input_count != 5 || node->control_count) return false;
  const Value *in = node->inputs;
  if (node_is(node, "BatchNormWithGlobalNormalization")) {
    const Attr *scales = node_attr(node, "scale_after_normalization");
    *norm = (BatchNorm){in[4],
                        in[3],
                        in[1],
                        in[2],
                        node_attr(node, "variance_epsilon"),
                        scales && scales->kind == ATTR_BOOL && scales->boolean};
    return norm->epsilon && norm->epsilon->kind == ATTR_FLOAT && !norm->epsilon->is_list;
  }
  *norm = (BatchNorm){in[1], in[2], in[3], in[4], node_attr(node, "epsilon"), true};
  return (node_is(node, "FusedBatchNorm") || node_is(node, "FusedBatchNormV2") ||
          node_is(node, "FusedBatchNormV3")) &&
         !node_attr(node, "is_training")->boolean;
}

// Marks the nodes whose outputs other than the first are used.
static void count_later_uses(const Editor *editor) {
  for (int n = 0; n < editor->count; n++) {
    const Node *node = editor->rewriter.graph->nodes.items[n];
    for (int i = 0; i < node->input_count; i++)
      node->inputs[i].node->facts[0].uses += node->inputs[i].index > 0;
  }
}

void fold_old_batch_norms(Editor *editor) {
  count_later_uses(editor);
  for (int n = 0; n < editor->count; n++) {
    Node *node = editor->rewriter.graph->nodes.items[n];
    BatchNorm norm;
    if (!match_batch_norm(node, &norm) || node->facts[0].uses || editor->notes[n].is_input)
      continue;
    const Node *layer = scalable_layer(editor, node->inputs[0]);
    bool fits = layer && has_channels_first(layer) == has_channels_first(node);
    for (int i = 1; fits && i < node->input_count; i++)
      fits = is_per_channel(editor, node->inputs[i], layer);
    if (!fits) continue;
    editor->rewriter.current = node;
    float epsilon = norm.epsilon->real;
    const Value padded =
        add_binary(editor, "AddV2", norm.variance,
                   add_constant(editor, (Tensor){.type = DT_FLOAT, .data = &epsilon}));
    Value factors = editor_add(editor, "Rsqrt", VALUES(padded), NO_ATTRS);
    if (norm.scales) factors = add_binary(editor, "Mul", factors, norm.scale);
    const Value bias =
        add_binary(editor, "Sub", norm.offset, add_binary(editor, "Mul", norm.mean, factors));
    editor_fold(editor, bias);
    const Value scaled = add_scaled_layer(editor, layer, factors);
    const Attr format = string_attr("data_format", has_channels_first(node) ? "NCHW" : "NHWC");
    editor_swap(editor, node, editor_add(editor, "BiasAdd", VALUES(scaled, bias), ATTRS(format)));
  }
}
