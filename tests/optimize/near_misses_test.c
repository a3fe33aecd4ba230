// Graphs that are close to a pass's pattern, and whose results it must leave as they are.
#include <math.h>

#include "support/sketch.h"

static Value convolve(Value image, Value filter, int64_t stride) {
  return add_op(graph, "Conv2D", VALUES(image, filter),
                ATTRS(ints_attr("strides", (int64_t[]){1, stride, stride, 1}, 4),
                      string_attr("padding", "SAME")));
}

// As in layers that are told each pixel's coordinates.
static Value joined_with_constant(void) {
  begin();
  const Value image = OP("Tanh", convolve(INPUT(8, 12, 12, 4), WEIGHTS(3, 3, 4, 8), 1));
  const Value joined =
      OP("ConcatV2", image, WEIGHTS(8, 12, 12, 2), add_constant(graph, INTS(SCALAR, 3)));
  return convolve(joined, WEIGHTS(3, 3, 10, 8), 1);
}

static void constant_channels_are_cut_with_their_samples(void **state) {
  assert_contains(steps_of(joined_with_constant()), "_JoinedConv");
  assert_string_equal(last_outer_steps(), "_Parts");
  const Value images = joined_with_constant();
  assert_contains(steps_of(OP("StridedSlice", images, LIST(2), LIST(4), LIST(1))), "_JoinedConv");
}

static void turns_stay_apart_where_an_op_does_not_broadcast(void **state) {
  begin();
  const Value matrix = WEIGHTS(4, 5), shared = INPUT(1, 5);
  Value turns[3];
  for (int i = 0; i < COUNT_OF(turns); i++)
    turns[i] = OP("TanhGrad", OP("MatMul", INPUT(1, 4), matrix), shared);
  steps_of(add_op(graph, "Pack", (Values){turns, COUNT_OF(turns)}, NO_ATTRS));
}

static void a_stride_passes_a_layer_whose_depth_only_a_run_knows(void **state) {
  begin();
  const Value all = OP("Range", add_constant(graph, INTS(SCALAR, 0)), fed(INTS(SCALAR, 4)),
                       add_constant(graph, INTS(SCALAR, 1)));
  const Value image = OP("GatherV2", INPUT(1, 6, 6, 4), all, add_constant(graph, INTS(SCALAR, 3)));
  steps_of(convolve(OP("BatchMatMulV2", image, WEIGHTS(4, 5)), WEIGHTS(1, 1, 5, 3), 2));
}

static void assert_gives(Value result, const Tensor *expected) {
  const Tensor *actual;
  run_graph(graph, result, (Tensors){feeds, feed_count}, &actual);
  assert_tensor_equal(actual, expected);
}

static void an_infinite_factor_gives_infinities(void **state) {
  for (int divides = 0; divides < 2; divides++) {
    begin();
    const Value matrix = add_constant(graph, FLOATS(SHAPE(2, 2), 3, 1, -1, -3));
    const Value sums = OP("MatMul", fed(FLOATS(SHAPE(1, 2), 1, 1)), matrix);
    assert_gives(OP(divides ? "RealDiv" : "Mul", sums, NUMBER(divides ? 0 : INFINITY)),
                 FLOATS(SHAPE(1, 2), INFINITY, -INFINITY));
  }
  begin();
  const Value x = fed(FLOATS(SHAPE(1, 2), 3, -1));
  const Value mean =
      add_op(graph, "Mean", VALUES(OP("Square", x), LIST(1)), ATTRS(bool_attr("keep_dims", true)));
  const Value normalized = OP("Mul", x, OP("Rsqrt", OP("AddV2", mean, NUMBER(1))));
  assert_gives(OP("Mul", normalized, NUMBER(INFINITY)), FLOATS(SHAPE(1, 2), INFINITY, -INFINITY));
}

TEST_MAIN(cmocka_unit_test(constant_channels_are_cut_with_their_samples),
          cmocka_unit_test(turns_stay_apart_where_an_op_does_not_broadcast),
          cmocka_unit_test(a_stride_passes_a_layer_whose_depth_only_a_run_knows),
          cmocka_unit_test(an_infinite_factor_gives_infinities))
