// A 1x1 convolution with a stride reads only some pixels. Where nothing else reads a layer's
// output, as between the stages of a ResNet, this has the layer compute only those.
#include "optimize/passes.h"

enum { IMAGE_RANK = 4, INPUT = 0, RESIDUAL = 3 };

// How the convolutions that skip pixels read one node.
typedef struct {
  const int64_t *strides;
  int count;
  Value sampled;
} Readers;

static bool is_forward_convolution(const Node *node) {
  return node_is(node, "_Conv") && node_attr(node, "transposed_shape")->shape->rank == UNKNOWN &&
         node->outputs[0].shape.rank == IMAGE_RANK && shape_count(&node->outputs[0].shape) > 0;
}

static bool is_unstrided(const Node *node) {
  const int64_t *strides = node_attr(node, "strides")->integers;
  return strides[1] == 1 && strides[2] == 1;
}

static bool skips_pixels(const Node *node) {
  const Node *dense = is_forward_convolution(node) ? producer(node->inputs[INPUT], "_Dense") : NULL;
  if (!dense || !shape_is_known(value_shape(dense->inputs[INPUT]))) return false;
  const Shape *filter = node_attr(node, "filter_shape")->shape;
  const Attr *paddings = node_attr(node, "explicit_paddings");
  for (int i = 0; i < paddings->count; i++) {
    if (paddings->integers[i] != 0) return false;
  }
  return shape_product(filter, 0, 2) == 1 &&
         filter->dims[2] == value_shape(node->inputs[INPUT])->dims[3];
}

// With a stride, SAME would pad otherwise, so the padding is spelled out.
static Value emit_strided(Rewriter *rewriter, const Node *conv, const int64_t *strides) {
  const Attr *given = node_attr(conv, "explicit_paddings");
  const Shape *input = value_shape(conv->inputs[INPUT]);
  const Attr *dilations = node_attr(conv, "dilations"), *filter = node_attr(conv, "filter_shape");
  int64_t paddings[2 * IMAGE_RANK] = {0};
  for (int64_t axis = 1; axis <= 2; axis++) {
    const int64_t dilation = dilations->count ? dilations->integers[axis] : 1;
    const int64_t total = conv->outputs[0].shape.dims[axis] - input->dims[axis] +
                          (filter->shape->dims[axis - 1] - 1) * dilation;
    paddings[2 * axis] = given->count ? given->integers[2 * axis] : total / 2;
    paddings[2 * axis + 1] = total - paddings[2 * axis];
  }
  return emit(rewriter, "_Conv", node_inputs(conv),
              ATTRS(*filter, *dilations, ints_attr("strides", strides, IMAGE_RANK),
                    string_attr("padding", "EXPLICIT"),
                    ints_attr("explicit_paddings", paddings, 2 * IMAGE_RANK),
                    *node_attr(conv, "activation"), *node_attr(conv, "slope")));
}

static Value emit_sampled(Rewriter *rewriter, Value image, const int64_t *strides) {
  const Node *conv = sole_producer(image, "_Conv");
  if (conv && is_forward_convolution(conv) && conv->input_count == RESIDUAL && is_unstrided(conv)) {
    return emit_strided(rewriter, conv, strides);
  }
  return emit(rewriter, "StridedSlice",
              VALUES(image, emit_ints(rewriter, (int64_t[IMAGE_RANK]){0}, IMAGE_RANK),
                     emit_ints(rewriter, value_shape(image)->dims, IMAGE_RANK),
                     emit_ints(rewriter, strides, IMAGE_RANK)),
              NO_ATTRS);
}

static Value emit_sampled_layer(Rewriter *rewriter, const Node *dense, const int64_t *strides) {
  Value inputs[RESIDUAL + 1];
  for (int i = 0; i < dense->input_count; i++) {
    const Value input = dense->inputs[i];
    inputs[i] = i == INPUT || i == RESIDUAL ? emit_sampled(rewriter, input, strides) : input;
  }
  return emit_like(rewriter, dense, (Values){inputs, dense->input_count});
}

// A 1x1 filter is packed as a matrix is.
static void read_sampled(Rewriter *rewriter, Node *conv, Value sampled) {
  const Shape *filter = node_attr(conv, "filter_shape")->shape;
  Value inputs[RESIDUAL + 1] = {sampled};
  for (int i = INPUT + 1; i < conv->input_count; i++) inputs[i] = conv->inputs[i];
  replace(rewriter, node_output(conv, 0),
          emit(rewriter, "_Dense", (Values){inputs, conv->input_count},
               ATTRS(int_attr("depth", filter->dims[2]), int_attr("units", filter->dims[3]),
                     *node_attr(conv, "activation"), *node_attr(conv, "slope"))));
}

static void count_reader(Readers *readers, const Node *conv) {
  const int64_t *strides = node_attr(conv, "strides")->integers;
  if (!readers->strides) readers->strides = strides;
  readers->count += memcmp(readers->strides, strides, IMAGE_RANK * sizeof *strides) == 0;
}

bool hoist_strides(Graph *graph, Error *error) {
  Arena arena = {0};
  const int count = graph->nodes.count;
  Readers *all = ARENA_NEW(&arena, Readers, count);
  if (!all) return out_of_memory(error);
  for (int n = 0; n < count; n++) {
    const Node *node = graph->nodes.items[n];
    if (skips_pixels(node)) count_reader(&all[node->inputs[INPUT].node->id], node);
  }
  Rewriter rewriter = {.graph = graph, .error = error};
  for (int n = 0; n < count; n++) {
    Node *node = graph->nodes.items[n];
    rewriter.current = node;
    if (all[n].count > 0 && all[n].count == value_uses(node_output(node, 0))) {
      all[n].sampled = emit_sampled_layer(&rewriter, node, all[n].strides);
    } else if (skips_pixels(node) && all[node->inputs[INPUT].node->id].sampled.node) {
      read_sampled(&rewriter, node, all[node->inputs[INPUT].node->id].sampled);
    }
  }
  arena_free(&arena);
  return rewriter_finish(&rewriter);
}
