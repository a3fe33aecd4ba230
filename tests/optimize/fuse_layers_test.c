// Products and convolutions absorb their neighbours, and only where that is right.
#include "support/graphs.h"

#include "base/macros.h"

typedef struct {
  Graph *graph;
  const Tensor *feeds[2];
  int feed_count;
} Model;

static Value input(Model *model, Shape shape) {
  model->feeds[model->feed_count++] = random_tensor(DT_FLOAT, shape);
  return add_placeholder(model->graph, DT_FLOAT, shape);
}

static Value weights(const Model *model, Shape shape) {
  return add_constant(model->graph, random_tensor(DT_FLOAT, shape));
}

static Value unary(const char *type, Value x) {
  return add_op(x.node->graph, type, VALUES(x), NO_ATTRS);
}

static Value binary(const char *type, Value x, Value y) {
  return add_op(x.node->graph, type, VALUES(x, y), NO_ATTRS);
}

static Value with_tensor(const char *type, Value x, const Tensor *tensor) {
  return binary(type, x, add_constant(x.node->graph, tensor));
}

static Value slide(const char *type, Values inputs, int64_t stride, const char *padding) {
  return add_op(inputs.items[0].node->graph, type, inputs,
                ATTRS(ints_attr("strides", (int64_t[]){1, stride, stride, 1}, 4),
                      string_attr("padding", padding)));
}

static Value normalize(const Model *model, Value x) {
  const Shape channels = SHAPE(value_shape(x)->dims[value_shape(x)->rank - 1]);
  x = binary("Sub", binary("BiasAdd", x, weights(model, channels)), weights(model, channels));
  return binary("AddV2", binary("Mul", weights(model, channels), x), weights(model, channels));
}

// All but a first Reshape, which is only a view of a feed.
static const char *steps(const Model *model, Value result) {
  const char *types =
      check_against_eager(model->graph, result, (Tensors){model->feeds, model->feed_count});
  return strstr(types, "Reshape ") == types ? types + strlen("Reshape ") : types;
}

static void fuses_a_dense_layer(void **state) {
  for (int transposes = 0; transposes < 2; transposes++) {
    Model model = {.graph = test_graph()};
    const Value matrix = weights(&model, transposes ? SHAPE(21, 9) : SHAPE(9, 21));
    Value x = add_op(model.graph, "MatMul", VALUES(input(&model, SHAPE(7, 9)), matrix),
                     ATTRS(bool_attr("transpose_b", transposes)));
    x = with_tensor("RealDiv", normalize(&model, x), FLOATS(SCALAR, 4));
    x = binary("AddV2", input(&model, SHAPE(7, 21)), x);
    x = unary("Tanh", binary("Sub", x, weights(&model, SHAPE(1, 21))));
    assert_string_equal(steps(&model, x), "_Dense");
  }
}

static void looks_across_a_reshape(void **state) {
  Model model = {.graph = test_graph()};
  Value x = binary("BatchMatMulV2", input(&model, SHAPE(2, 5, 4)), weights(&model, SHAPE(1, 4, 6)));
  x = with_tensor("Reshape", x, INTS(SHAPE(3), 10, 2, 3));
  x = binary("AddV2", binary("AddV2", x, weights(&model, SHAPE(2, 3))),
             input(&model, SHAPE(10, 2, 3)));
  assert_string_equal(steps(&model, unary("Relu", x)), "_Dense");
}

static void leaves_what_is_not_per_channel(void **state) {
  const Shape shapes[] = {SHAPE(6, 1), SHAPE(1, 1, 6), SHAPE(2, 6, 6), SHAPE(6, 6)};
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    Model model = {.graph = test_graph()};
    const Value x = binary("MatMul", input(&model, SHAPE(6, 4)), weights(&model, SHAPE(4, 6)));
    assert_contains(steps(&model, binary("Mul", x, weights(&model, shapes[i]))), "_Dense ");
  }
}

static void keeps_the_order_of_operations(void **state) {
  Model model = {.graph = test_graph()};
  const Value x = input(&model, SHAPE(3, 5)), vector = weights(&model, SHAPE(5));
  Value y =
      binary("Mul", binary("AddV2", binary("MatMul", x, weights(&model, SHAPE(5, 5))), x), vector);
  y = binary("Sub", vector, binary("MatMul", y, weights(&model, SHAPE(5, 5))));
  y = binary("AddV2", unary("Relu", binary("MatMul", y, weights(&model, SHAPE(5, 5)))), vector);
  const Value shared = binary("MatMul", y, weights(&model, SHAPE(5, 5)));
  assert_contains(steps(&model, binary("AddV2", unary("Relu", shared), shared)), "_Dense ");
}

static void fuses_a_residual_block(void **state) {
  Model model = {.graph = test_graph()};
  const Value x = input(&model, SHAPE(2, 9, 8, 3));
  Value y = with_tensor("Pad", x, INTS(SHAPE(4, 2), 0, 0, 1, 1, 0, 1, 0, 0));
  y = normalize(&model,
                slide("Conv2D", VALUES(y, weights(&model, SHAPE(3, 3, 3, 10))), 2, "VALID"));
  const Value shortcut = slide("Conv2D", VALUES(x, weights(&model, SHAPE(1, 1, 3, 10))), 2, "SAME");
  y = unary("Relu", binary("AddV2", y, normalize(&model, shortcut)));
  y = slide("Conv2D", VALUES(y, weights(&model, SHAPE(1, 1, 10, 4))), 1, "SAME");
  assert_string_equal(steps(&model, y), "_Conv _Conv _Dense");
}

static void keeps_a_pad_of_the_channels(void **state) {
  Model model = {.graph = test_graph()};
  Value x = with_tensor("Pad", input(&model, SHAPE(1, 4, 4, 3)),
                        INTS(SHAPE(4, 2), 0, 0, 1, 1, 0, 0, 1, 0));
  x = slide("Conv2D", VALUES(x, weights(&model, SHAPE(2, 2, 4, 3))), 1, "VALID");
  assert_string_equal(steps(&model, x), "Pad _Conv");
}

static void fuses_a_causal_sequence(void **state) {
  Model model = {.graph = test_graph()};
  Value x = with_tensor("Pad", input(&model, SHAPE(2, 11, 4)), INTS(SHAPE(3, 2), 0, 0, 2, 0, 0, 0));
  x = with_tensor("ExpandDims", x, INTS(SCALAR, 1));
  x = slide("Conv2D", VALUES(x, weights(&model, SHAPE(1, 3, 2, 6))), 1, "VALID");
  x = normalize(&model, with_tensor("Reshape", x, INTS(SHAPE(3), 2, 11, 6)));
  assert_string_equal(steps(&model, unary("Elu", x)), "_Conv");
}

static void fuses_depthwise_layers(void **state) {
  Model model = {.graph = test_graph()};
  Value x = with_tensor("Pad", input(&model, SHAPE(1, 8, 8, 5)),
                        INTS(SHAPE(4, 2), 0, 0, 0, 1, 0, 1, 0, 0));
  x = slide("DepthwiseConv2dNative", VALUES(x, weights(&model, SHAPE(3, 3, 5, 2))), 2, "VALID");
  x = unary("Relu6", normalize(&model, x));
  x = normalize(&model, slide("Conv2D", VALUES(x, weights(&model, SHAPE(3, 3, 1, 20))), 1, "SAME"));
  assert_string_equal(steps(&model, x), "_Depthwise _Depthwise");
}

static void fuses_a_transposed_convolution(void **state) {
  Model model = {.graph = test_graph()};
  const Value sizes = add_constant(model.graph, INTS(SHAPE(4), 2, 7, 8, 5));
  const Value filter = weights(&model, SHAPE(3, 3, 5, 9)), x = input(&model, SHAPE(2, 4, 4, 9));
  Value y = normalize(&model, slide("Conv2DBackpropInput", VALUES(sizes, filter, x), 2, "SAME"));
  y = unary("Sigmoid", binary("AddV2", y, input(&model, SHAPE(2, 7, 8, 5))));
  assert_string_equal(steps(&model, y), "_Conv");
}

static Value convolve(const Model *model, Value x, int64_t size, int64_t filters, int64_t stride) {
  const Value filter = weights(model, SHAPE(size, size, value_shape(x)->dims[3], filters));
  return normalize(model, slide("Conv2D", VALUES(x, filter), stride, "SAME"));
}

static void computes_only_the_pixels_that_are_read(void **state) {
  for (int64_t size = 2; size <= 3; size++) {
    for (int64_t other_stride = 2; other_stride <= 3; other_stride++) {
      Model model = {.graph = test_graph()};
      const Value x = input(&model, SHAPE(2, 4, 4, 5));
      Value y = convolve(&model, unary("Relu", convolve(&model, x, size, 6, 1)), 1, 5, 1);
      y = unary("Relu", binary("AddV2", y, x));
      y = binary("AddV2", convolve(&model, y, 1, 3, 2), convolve(&model, y, 1, 3, other_stride));
      assert_string_equal(steps(&model, y), other_stride == 2
                                                ? "_Conv StridedSlice _Dense _Dense _Dense"
                                                : "_Conv _Dense _Conv _Conv");
    }
  }
}

static void takes_an_empty_batch(void **state) {
  Model model = {.graph = test_graph()};
  Value x = input(&model, SHAPE(0, 5, 5, 2));
  x = slide("Conv2D", VALUES(x, weights(&model, SHAPE(3, 3, 2, 4))), 1, "SAME");
  x = slide("Conv2D", VALUES(x, weights(&model, SHAPE(1, 1, 4, 3))), 1, "SAME");
  const Tensor *output;
  run_graph(model.graph, x, (Tensors){model.feeds, 1}, &output);
  assert_true(shape_equal(&output->shape, &SHAPE(0, 5, 5, 3)));
}

static void reads_joined_channels_in_place(void **state) {
  for (int64_t turn = 0; turn < 4; turn++) {
    Model model = {.graph = test_graph()};
    const Value x = input(&model, SHAPE(1, 12, 12, 13)), y = input(&model, SHAPE(1, 12, 12, 8));
    const bool joins_channels = turn < 3;
    const Value axis = add_constant(model.graph, INTS(SCALAR, joins_channels ? -1 : 1));
    const Value joined =
        add_op(model.graph, "ConcatV2", joins_channels ? VALUES(x, y, x, axis) : VALUES(x, x, axis),
               NO_ATTRS);
    const Value filter = weights(&model, SHAPE(3, 3, joins_channels ? 34 : 13, 13));
    Value result = slide("Conv2D", VALUES(joined, filter), turn == 2 ? 2 : 1, "SAME");
    if (turn == 1) result = binary("AddV2", result, x);
    assert_string_equal(steps(&model, result), joins_channels ? "_JoinedConv" : "ConcatV2 _Conv");
  }
}

TEST_MAIN(cmocka_unit_test(reads_joined_channels_in_place), cmocka_unit_test(fuses_a_dense_layer),
          cmocka_unit_test(looks_across_a_reshape),
          cmocka_unit_test(leaves_what_is_not_per_channel),
          cmocka_unit_test(keeps_the_order_of_operations), cmocka_unit_test(fuses_a_residual_block),
          cmocka_unit_test(keeps_a_pad_of_the_channels), cmocka_unit_test(fuses_a_causal_sequence),
          cmocka_unit_test(fuses_depthwise_layers),
          cmocka_unit_test(fuses_a_transposed_convolution),
          cmocka_unit_test(computes_only_the_pixels_that_are_read),
          cmocka_unit_test(takes_an_empty_batch))
