// Turns SpaceToBatchND, a convolution and BatchToSpaceND, which is how TensorFlow writes a dilated
// convolution, into one.
#include "optimize/passes.h"

enum { IMAGE_RANK = 4 };

static bool all_ones(const Attr *list) {
  for (int i = 0; i < list->count; i++) {
    if (list->integers[i] != 1) return false;
  }
  return true;
}

static bool is_plain_convolution(const Node *node) {
  return (node_is(node, "Conv2D") || node_is(node, "DepthwiseConv2dNative")) &&
         node_attr_is(node, "padding", "VALID") && node_attr_is(node, "data_format", "NHWC") &&
         all_ones(node_attr(node, "strides")) && all_ones(node_attr(node, "dilations"));
}

// A sequence is convolved as an image of height 1.
static Shape as_image(const Shape *shape) {
  return shape->rank == 3 ? SHAPE(shape->dims[0], 1, shape->dims[1], shape->dims[2]) : *shape;
}

// Looks past a Reshape between a sequence and its image.
static Value image_behind(Value value) {
  const Node *reshape = producer(value, "Reshape");
  if (!reshape) return value;
  const Shape before = as_image(value_shape(reshape->inputs[0]));
  const Shape after = as_image(value_shape(value));
  return shape_is_known(&before) && shape_equal(&before, &after) ? reshape->inputs[0] : value;
}

typedef struct {
  int64_t dilations[IMAGE_RANK], paddings[2 * IMAGE_RANK];
} Dilation;

// What is cropped after the convolution need not be padded before it.
static bool find_dilation(const Node *to_batch, const Node *to_space, Dilation *dilation) {
  const Shape *input = value_shape(to_batch->inputs[0]), *output = &to_space->outputs[0].shape;
  const Tensor *blocks = value_elements(to_batch->inputs[1]);
  const Tensor *paddings = value_elements(to_batch->inputs[2]);
  const Tensor *blocks_after = value_elements(to_space->inputs[1]);
  const Tensor *crops = value_elements(to_space->inputs[2]);
  if (!blocks || !paddings || !blocks_after || !crops) return false;
  if (!shape_is_known(input) || shape_count(output) <= 0 || input->rank != output->rank)
    return false;
  const int count = input->rank - 2;
  if (tensor_count(blocks) != count || tensor_count(blocks_after) != count) return false;
  *dilation = (Dilation){.dilations = {1, 1, 1, 1}};
  for (int64_t i = 0, axis = IMAGE_RANK - 1 - count; i < count; i++, axis++) {
    dilation->dilations[axis] = tensor_int(blocks, i);
    if (tensor_int(blocks_after, i) != dilation->dilations[axis]) return false;
    for (int side = 0; side < 2; side++) {
      const int64_t padding = tensor_int(paddings, 2 * i + side) - tensor_int(crops, 2 * i + side);
      if (padding < 0) return false;
      dilation->paddings[2 * axis + side] = padding;
    }
  }
  return true;
}

static void dilate_convolution(Rewriter *rewriter, Node *node) {
  if (!node_is(node, "BatchToSpaceND") || node->facts[0].is_constant) return;
  const Value convolved = image_behind(node->inputs[0]);
  const Node *convolution = convolved.node;
  if (value_uses(node->inputs[0]) != 1 || value_uses(convolved) != 1) return;
  if (!is_plain_convolution(convolution)) return;
  const Node *to_batch = producer(image_behind(convolution->inputs[0]), "SpaceToBatchND");
  Dilation dilation;
  if (!to_batch || !find_dilation(to_batch, node, &dilation)) return;
  const Shape image = as_image(value_shape(to_batch->inputs[0]));
  const Value dilated =
      emit(rewriter, convolution->type,
           VALUES(emit_reshape(rewriter, to_batch->inputs[0], &image), convolution->inputs[1]),
           ATTRS(*node_attr(convolution, "strides"), string_attr("padding", "EXPLICIT"),
                 ints_attr("explicit_paddings", dilation.paddings, 2 * IMAGE_RANK),
                 ints_attr("dilations", dilation.dilations, IMAGE_RANK)));
  replace(rewriter, node_output(node, 0), emit_reshape(rewriter, dilated, &node->outputs[0].shape));
}

bool dilate_convolutions(Graph *graph, Error *error) {
  return rewrite_graph(graph, dilate_convolution, error);
}
