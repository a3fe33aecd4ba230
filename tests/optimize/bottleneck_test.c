// The blocks of mobile networks run as one step, with the results of their separate layers.
#include "support/graphs.h"

#define LIST(name, ...)                           \
  ints_attr(name, (const int64_t[]){__VA_ARGS__}, \
            sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
#define OP(type, ...) add_op(graph, type, VALUES(__VA_ARGS__), NO_ATTRS)

typedef struct {
  int64_t size, stride, dilation, padding, multiplier;
} Filter;

static const Filter plain = {3, 1, 1, 1, 1};

static Value weights(Graph *graph, Shape shape) {
  return add_constant(graph, random_tensor(DT_FLOAT, shape));
}

static Value finish(Value sums, const char *activation) {
  Graph *graph = sums.node->graph;
  const Value biased = OP("BiasAdd", sums, weights(graph, SHAPE(value_shape(sums)->dims[3])));
  return activation ? OP(activation, biased) : biased;
}

static Value mix(Value images, int64_t units, const char *activation) {
  Graph *graph = images.node->graph;
  const Value filter = weights(graph, SHAPE(1, 1, value_shape(images)->dims[3], units));
  return finish(add_op(graph, "Conv2D", VALUES(images, filter),
                       ATTRS(LIST("strides", 1, 1, 1, 1), string_attr("padding", "SAME"))),
                activation);
}

static Value filter_channels(Value images, Filter f, const char *activation) {
  Graph *graph = images.node->graph;
  const Value filter =
      weights(graph, SHAPE(f.size, f.size, value_shape(images)->dims[3], f.multiplier));
  const Attrs attrs =
      ATTRS(LIST("strides", 1, f.stride, f.stride, 1),
            LIST("dilations", 1, f.dilation, f.dilation, 1), string_attr("padding", "EXPLICIT"),
            LIST("explicit_paddings", 0, 0, f.padding, f.padding, f.padding, f.padding, 0, 0));
  return finish(add_op(graph, "DepthwiseConv2dNative", VALUES(images, filter), attrs), activation);
}

static Value new_input(Shape shape) { return add_placeholder(test_graph(), DT_FLOAT, shape); }

static const char *steps_of(Value input, Value result) {
  return check_against_eager(input.node->graph, result,
                             TENSORS(random_tensor(DT_FLOAT, *value_shape(input))));
}

static void a_block_with_a_residual_is_one_step(void **state) {
  const Shape shapes[] = {SHAPE(1, 1, 1, 3), SHAPE(1, 37, 41, 12), SHAPE(3, 30, 50, 5),
                          SHAPE(1, 3, 5, 200)};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    const Value x = new_input(shapes[i]);
    Graph *graph = x.node->graph;
    const Value inner = filter_channels(mix(x, 150, "Relu6"), plain, "LeakyRelu");
    assert_string_equal(steps_of(x, OP("AddV2", mix(inner, shapes[i].dims[3], NULL), x)),
                        "_Bottleneck");
  }
}

static void bands_follow_any_window(void **state) {
  const Filter filters[] = {{5, 2, 1, 2, 1}, {3, 1, 4, 4, 1}, {2, 3, 1, 0, 1}, {3, 1, 1, 12, 1}};
  for (size_t i = 0; i < sizeof filters / sizeof *filters; i++) {
    const Value x = new_input(SHAPE(2, 29, 45, 4));
    const Value inner = filter_channels(mix(x, 131, "Relu"), filters[i], "Relu");
    assert_string_equal(steps_of(x, mix(inner, 7, "Elu")), "_Bottleneck");
  }
}

static void either_end_may_be_missing(void **state) {
  Value x = new_input(SHAPE(1, 33, 40, 9));
  assert_string_equal(steps_of(x, filter_channels(mix(x, 140, "Relu"), plain, "Relu")),
                      "_Bottleneck");
  x = new_input(SHAPE(1, 33, 40, 140));
  const Value once = mix(filter_channels(x, plain, "Relu"), 20, "Relu");
  assert_string_equal(steps_of(x, mix(filter_channels(once, plain, NULL), 6, NULL)),
                      "_Bottleneck _Bottleneck");
}

static void shared_images_and_multipliers_stay_apart(void **state) {
  Value x = new_input(SHAPE(1, 6, 6, 4));
  Graph *graph = x.node->graph;
  const Value expanded = mix(x, 8, "Relu"), filtered = filter_channels(expanded, plain, "Relu");
  assert_null(
      strstr(steps_of(x, OP("Pack", expanded, filtered, mix(filtered, 8, NULL))), "_Bottleneck"));
  x = new_input(SHAPE(1, 6, 6, 4));
  const Value doubled = filter_channels(mix(x, 8, NULL), (Filter){3, 1, 1, 1, 2}, NULL);
  assert_string_equal(steps_of(x, mix(doubled, 3, NULL)), "_Dense _Depthwise _Dense");
}

static Value mean_over(Value images, int32_t first, int32_t second) {
  Graph *graph = images.node->graph;
  const Value axes = add_constant(graph, INTS(SHAPE(2), first, second));
  return add_op(graph, "Mean", VALUES(images, axes), ATTRS(bool_attr("keep_dims", true)));
}

// Keras shapes the means by their own batch size.
static Value gates_of(Value means) {
  Graph *graph = means.node->graph;
  const Value squeezed = mix(OP("Reshape", means, OP("Shape", means)), 4, "Elu");
  return mix(squeezed, value_shape(means)->dims[3], "Sigmoid");
}

static void squeeze_and_excite_joins_the_block(void **state) {
  const Shape shapes[] = {SHAPE(1, 19, 23, 21), SHAPE(3, 9, 11, 70), SHAPE(1, 3, 5, 40)};
  for (int i = 0; i < 3; i++) {
    const Value x = new_input(shapes[i]);
    Graph *graph = x.node->graph;
    const Value inner = filter_channels(i == 1 ? x : mix(x, 300, "Tanh"), plain, "Tanh");
    const Value gates = gates_of(i ? mean_over(inner, -2, 1) : mean_over(inner, 1, 2));
    const Value excited = i ? OP("Mul", gates, inner) : OP("Mul", inner, gates);
    assert_string_equal(steps_of(x, OP("AddV2", mix(excited, shapes[i].dims[3], NULL), x)),
                        "_Bottleneck");
  }
}

static void other_gates_are_left_alone(void **state) {
  for (int i = 0; i < 4; i++) {
    const Value x = new_input(SHAPE(2, 6, 6, 6));
    Graph *graph = x.node->graph;
    const Value inner = filter_channels(x, plain, "Relu");
    const Value means = mean_over(i == 0 ? x : inner, i == 1 ? 0 : 1, 2), gates = gates_of(means);
    Value result = mix(OP("Mul", inner, gates), 6, NULL);
    if (i > 1) result = OP("Sub", result, i == 2 ? means : gates);
    assert_null(strstr(steps_of(x, result), "_Bottleneck"));
  }
}

TEST_MAIN(cmocka_unit_test(squeeze_and_excite_joins_the_block),
          cmocka_unit_test(other_gates_are_left_alone),
          cmocka_unit_test(a_block_with_a_residual_is_one_step),
          cmocka_unit_test(bands_follow_any_window), cmocka_unit_test(either_end_may_be_missing),
          cmocka_unit_test(shared_images_and_multipliers_stay_apart))
