// The gradients behind max pooling are those that the dense ops give.
#include "support/graphs.h"

#include "base/macros.h"

typedef struct {
  Shape image, filter;
  int64_t stride, pool_size, pool_stride;
  const char *padding;
} Case;

static const char *steps_of(const Case *given, const char *wanted) {
  Graph *graph = test_graph();
  const Attr padding = string_attr("padding", given->padding);
  const Attrs conv = ATTRS(ints_attr("strides", (int64_t[]){1, given->stride, 1, 1}, 4), padding);
  const Attrs pool =
      ATTRS(ints_attr("ksize", (int64_t[]){1, given->pool_size, 2, 1}, 4),
            ints_attr("strides", (int64_t[]){1, 2, given->pool_stride, 1}, 4), padding);
  const Value x = add_placeholder(graph, DT_FLOAT, given->image),
              w = add_placeholder(graph, DT_FLOAT, given->filter);
  const Shape shape = *value_shape(add_op(graph, "Conv2D", VALUES(x, w), conv));
  const Value features =
      add_op(graph, "Relu", VALUES(add_placeholder(graph, DT_FLOAT, shape)), NO_ATTRS);
  const Value pooled = add_op(graph, "MaxPool", VALUES(features), pool);
  const Value seed = add_placeholder(graph, DT_FLOAT, *value_shape(pooled));
  const Value spread = add_op(graph, "MaxPoolGrad", VALUES(features, pooled, seed), pool);
  const Value g = add_op(graph, "ReluGrad", VALUES(spread, features), NO_ATTRS);
  const Value result =
      same_text(wanted, "BiasAddGrad") ? add_op(graph, wanted, VALUES(g), NO_ATTRS)
      : same_text(wanted, "Conv2DBackpropInput")
          ? add_op(graph, wanted, VALUES(add_op(graph, "Shape", VALUES(x), NO_ATTRS), w, g), conv)
          : add_op(graph, wanted, VALUES(x, add_op(graph, "Shape", VALUES(w), NO_ATTRS), g), conv);
  return check_against_eager(
      graph, result,
      TENSORS(random_tensor(DT_FLOAT, given->image), random_tensor(DT_FLOAT, given->filter),
              random_tensor(DT_FLOAT, shape), random_tensor(DT_FLOAT, *value_shape(pooled))));
}

static void skips_the_spread_gradient(void **state) {
  const Case cases[] = {{SHAPE(3, 23, 22, 1), SHAPE(3, 3, 1, 32), 1, 2, 2, "VALID"},
                        {SHAPE(2, 9, 8, 1), SHAPE(5, 5, 1, 3), 2, 2, 2, "SAME"},
                        {SHAPE(5, 7, 9, 67), SHAPE(2, 3, 67, 21), 1, 3, 2, "SAME"},
                        {SHAPE(2, 14, 11, 5), SHAPE(1, 4, 5, 41), 3, 1, 3, "VALID"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_contains(steps_of(&cases[i], "Conv2DBackpropInput"), "ReluGrad _PooledConvGradient");
    assert_contains(steps_of(&cases[i], "Conv2DBackpropFilter"), "ReluGrad _PooledConvGradient");
    assert_contains(steps_of(&cases[i], "BiasAddGrad"), "MaxPool ReluGrad BiasAddGrad");
  }
  const Case mostly_dense = {SHAPE(2, 6, 6, 2), SHAPE(3, 3, 2, 4), 1, 2, 1, "SAME"};
  assert_contains(steps_of(&mostly_dense, "Conv2DBackpropInput"),
                  "MaxPoolGrad Conv2DBackpropInput");
}

static void turns_a_narrow_product(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(9, 70)),
              g = add_placeholder(graph, DT_FLOAT, SHAPE(9, 3));
  const Value product =
      add_op(graph, "MatMul", VALUES(x, g), ATTRS(bool_attr("transpose_a", true)));
  const Tensors feeds =
      TENSORS(random_tensor(DT_FLOAT, SHAPE(9, 70)), random_tensor(DT_FLOAT, SHAPE(9, 3)));
  assert_string_equal(check_against_eager(graph, product, feeds), "MatMul Transpose");
}

TEST_MAIN(cmocka_unit_test(skips_the_spread_gradient), cmocka_unit_test(turns_a_narrow_product))
