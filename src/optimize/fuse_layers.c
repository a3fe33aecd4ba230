// Turns float32 products and convolutions with constant weights into _Dense, _Conv and _Depthwise,
// which absorb the padding before them and the scaling, sums and activation after them.
#include "base/macros.h"
#include "optimize/layer_tail.h"
#include "optimize/passes.h"

enum { MAX_IMAGE_RANK = 5 };

typedef struct {
  Rewriter rewriter;
  Node **sole_users;
} Fuser;

static bool are_weights(Value value) {
  return value_is_constant(value) && value_type(value) == DT_FLOAT &&
         shape_count(value_shape(value)) > 0;
}

static Value pack(Rewriter *rewriter, Value weights, const LayerTail *tail, int64_t groups,
                  bool is_transposed) {
  return emit(rewriter, "_PackWeights",
              (Values){(Value[]){weights, tail->scale}, tail->scale.node ? 2 : 1},
              ATTRS(int_attr("groups", groups), bool_attr("is_transposed", is_transposed)));
}

// Puts a layer in the place of `node` and its tail. It takes at most six `attrs`.
static void emit_layer(Rewriter *rewriter, const Node *node, const char *type, Value input,
                       Value weights, const LayerTail *tail, Attrs attrs) {
  Attr all[8] = {int_attr("activation", tail->activation.kind),
                 float_attr("slope", tail->activation.slope)};
  memcpy(all + 2, attrs.items, (size_t)attrs.count * sizeof *all);
  const Value inputs[] = {input, weights, tail->bias,
                          emit_reshape(rewriter, tail->residual, &node->outputs[0].shape)};
  Value layer = emit(rewriter, type, (Values){inputs, tail->residual.node ? 4 : 3},
                     (Attrs){all, attrs.count + 2});
  if (shape_is_known(&node->outputs[0].shape)) {
    layer = emit_reshape(rewriter, layer, value_shape(tail->end));
  }
  replace(rewriter, tail->end, layer);
}

// All but the last two dimensions of the weights are 1.
static void fuse_dense(Fuser *fuser, Node *node, Value input, Value weights, bool is_transposed) {
  Rewriter *rewriter = &fuser->rewriter;
  const LayerTail tail = follow_tail(rewriter, fuser->sole_users, node, true);
  const int64_t depth = shape_count(value_shape(weights)) / tail.channels;
  emit_layer(rewriter, node, "_Dense", input, pack(rewriter, weights, &tail, 1, is_transposed),
             &tail, ATTRS(int_attr("depth", depth), int_attr("units", tail.channels)));
}

static void fuse_product(Fuser *fuser, Node *node, const char *transposes_a,
                         const char *transposes_b) {
  const Value a = node->inputs[0], b = node->inputs[1];
  if (!are_weights(b) || value_type(a) != DT_FLOAT || node_attr(node, transposes_a)->boolean)
    return;
  const Shape *matrix = value_shape(b);
  if (matrix->rank > value_shape(a)->rank || shape_product(matrix, 0, matrix->rank - 2) != 1)
    return;
  fuse_dense(fuser, node, a, b, node_attr(node, transposes_b)->boolean);
}

// A convolution's input and how it is padded.
typedef struct {
  Value value;
  Attr padding;
  int64_t amounts[2 * MAX_IMAGE_RANK];
  int count;
} PaddedInput;

// The Pad that gives the image, if any. A sequence is padded before it gets its height of 1.
static const Node *find_pad(Value image) {
  const Node *reshape = producer(image, "Reshape");
  const Node *pad = producer(reshape ? reshape->inputs[0] : image, "Pad");
  if (!pad || !value_elements(pad->inputs[1])) return NULL;
  if (!reshape) return pad;
  const Shape *before = &pad->outputs[0].shape;
  if (before->rank != 3 || !shape_is_known(before)) return NULL;
  const Shape flat = SHAPE(before->dims[0], 1, before->dims[1], before->dims[2]);
  return shape_equal(&flat, value_shape(image)) ? pad : NULL;
}

static void absorb_pad(Rewriter *rewriter, PaddedInput *input) {
  const Node *pad = find_pad(input->value);
  if (!pad || bytes_equal(input->padding.string, bytes_of("SAME"))) return;
  const Tensor *amounts = value_elements(pad->inputs[1]);
  const Shape *source = value_shape(pad->inputs[0]);
  const int rank = value_shape(input->value)->rank, count = 2 * source->rank;
  if (count != tensor_count(amounts)) return;
  for (int i = 0; i < count; i++) {
    const int64_t amount = tensor_int(amounts, i);
    if (amount < 0 || amount > (i < 2 || i >= count - 2 ? 0 : INT16_MAX)) return;
  }
  for (int i = 2; i < count; i++) input->amounts[2 * rank - count + i] += tensor_int(amounts, i);
  input->padding = string_attr("padding", "EXPLICIT");
  input->count = 2 * rank;
  input->value = pad->inputs[0];
  if (source->rank == rank) return;
  input->value = emit_reshape(rewriter, input->value,
                              &SHAPE(source->dims[0], 1, source->dims[1], source->dims[2]));
}

static PaddedInput padded_input(const Node *node, Value value) {
  PaddedInput input = {.value = value, .padding = *node_attr(node, "padding")};
  const Attr *given = node_attr(node, "explicit_paddings");
  for (; given && input.count < given->count; input.count++) {
    input.amounts[input.count] = given->integers[input.count];
  }
  return input;
}

#define WINDOW_ATTRS(node, input)                                              \
  *node_attr(node, "strides"), *node_attr(node, "dilations"), (input).padding, \
      ints_attr("explicit_paddings", (input).amounts, (input).count)

static bool is_pointwise(const Node *node, const PaddedInput *input, const Shape *filter) {
  const Attr *strides = node_attr(node, "strides");
  bool is_plain = shape_product(filter, 0, filter->rank - 2) == 1;
  for (int i = 0; i < strides->count; i++) is_plain &= strides->integers[i] == 1;
  for (int i = 0; i < input->count; i++) is_plain &= input->amounts[i] == 0;
  return is_plain;
}

static void fuse_depthwise(Fuser *fuser, Node *node, const PaddedInput *input, int64_t channels) {
  Rewriter *rewriter = &fuser->rewriter;
  const LayerTail tail = follow_tail(rewriter, fuser->sole_users, node, false);
  const int64_t *sizes = value_shape(node->inputs[1])->dims, multiplier = tail.channels / channels;
  Value filter =
      emit_reshape(rewriter, node->inputs[1], &SHAPE(sizes[0], sizes[1], channels, multiplier));
  if (tail.scale.node) {
    const Value scale = emit_reshape(rewriter, tail.scale, &SHAPE(channels, multiplier));
    filter = emit(rewriter, "Mul", VALUES(filter, scale), NO_ATTRS);
  }
  emit_layer(rewriter, node, "_Depthwise", input->value, filter, &tail,
             ATTRS(WINDOW_ATTRS(node, *input)));
}

static bool has_channels_last(const Node *node) {
  return node_attr_is(node, "data_format", "NHWC") || node_attr_is(node, "data_format", "NDHWC") ||
         (node_attr_is(node, "data_format", "CHANNELS_LAST") &&
          node_attr(node, "batch_dims")->integer == 1);
}

static void fuse_convolution(Fuser *fuser, Node *node) {
  Rewriter *rewriter = &fuser->rewriter;
  const Value filter = node->inputs[1];
  const Shape *image = value_shape(node->inputs[0]), *sizes = value_shape(filter);
  // A convolution packs its filter anyway, so this pays for one that is being trained too.
  const bool is_trained = producer(filter, "ReadVariableOp") && shape_count(sizes) > 0;
  if (!are_weights(filter) && !is_trained) return;
  if (!has_channels_last(node) || image->rank != sizes->rank) return;
  const int64_t channels = image->dims[image->rank - 1];
  if (channels <= 0) return;
  const int64_t groups = channels / sizes->dims[sizes->rank - 2];
  PaddedInput input = padded_input(node, node->inputs[0]);
  absorb_pad(rewriter, &input);
  if (node_is(node, "DepthwiseConv2dNative") ||
      (groups > 1 && groups == channels && image->rank == 4)) {
    fuse_depthwise(fuser, node, &input, channels);
  } else if (groups == 1 && is_pointwise(node, &input, sizes)) {
    fuse_dense(fuser, node, input.value, filter, false);
  } else {
    const LayerTail tail = follow_tail(rewriter, fuser->sole_users, node, true);
    emit_layer(rewriter, node, "_Conv", input.value, pack(rewriter, filter, &tail, groups, false),
               &tail, ATTRS(shape_attr("filter_shape", sizes), WINDOW_ATTRS(node, input)));
  }
}

static void fuse_transposed_convolution(Fuser *fuser, Node *node) {
  Rewriter *rewriter = &fuser->rewriter;
  const Value filter = node->inputs[1];
  const Shape *image = &node->outputs[0].shape, *sizes = value_shape(filter);
  if (!are_weights(filter) || !has_channels_last(node) || shape_count(image) <= 0) return;
  // Only then is it sure that the batch of the sizes is that of the input.
  if (!value_elements(node->inputs[0]) || !shape_is_known(value_shape(node->inputs[2]))) return;
  const PaddedInput input = padded_input(node, node->inputs[2]);
  const LayerTail tail = follow_tail(rewriter, fuser->sole_users, node, true);
  const int64_t groups = tail.channels / sizes->dims[sizes->rank - 2];
  emit_layer(rewriter, node, "_Conv", input.value, pack(rewriter, filter, &tail, groups, true),
             &tail,
             ATTRS(shape_attr("filter_shape", sizes), shape_attr("transposed_shape", image),
                   WINDOW_ATTRS(node, input)));
}

static void fuse_node(Fuser *fuser, Node *node) {
  // A node whose shape rule failed has an output of unknown rank.
  if (node->output_count != 1 || node->outputs[0].type != DT_FLOAT ||
      node->outputs[0].shape.rank < 2 || node->facts[0].is_constant) {
    return;
  }
  if (node_is(node, "MatMul")) {
    fuse_product(fuser, node, "transpose_a", "transpose_b");
  } else if (node_is(node, "BatchMatMulV2") || node_is(node, "BatchMatMulV3")) {
    fuse_product(fuser, node, "adj_x", "adj_y");
  } else if (node_is(node, "Conv2D") || node_is(node, "Conv3D") || node_is(node, "Conv") ||
             node_is(node, "DepthwiseConv2dNative")) {
    fuse_convolution(fuser, node);
  } else if (node_is(node, "Conv2DBackpropInput") || node_is(node, "Conv3DBackpropInputV2")) {
    fuse_transposed_convolution(fuser, node);
  }
}

// Nodes keep their old inputs until the end, so that the sole users stay true.
bool fuse_layers(Graph *graph, Error *error) {
  Arena arena = {0};
  Fuser fuser = {{.graph = graph, .error = error}, find_sole_users(graph, &arena)};
  if (!fuser.sole_users) return out_of_memory(error);
  for (int n = 0, count = graph->nodes.count; n < count && rewriter_goes_on(&fuser.rewriter); n++) {
    fuser.rewriter.current = graph->nodes.items[n];
    fuse_node(&fuser, graph->nodes.items[n]);
  }
  arena_free(&arena);
  return rewriter_finish(&fuser.rewriter);
}
