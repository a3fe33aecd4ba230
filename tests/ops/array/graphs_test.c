// Array ops in graphs: what they know while dimensions or values are unknown, and what they reuse.
#include "support/graphs.h"

#define INT(value) add_constant(graph, INTS(SCALAR, value))
#define VECTOR(...) \
  add_constant(graph, INTS(SHAPE(sizeof((double[]){__VA_ARGS__}) / sizeof(double)), __VA_ARGS__))
#define OP(type, ...) add_op(graph, type, VALUES(__VA_ARGS__), NO_ATTRS)
#define assert_shape(value, expected) \
  assert_string_equal(shape_text(value_shape(value)).text, expected)

static Value entry(Graph *graph, Value vector, int index) {
  return add_op(graph, "StridedSlice", VALUES(vector, VECTOR(index), VECTOR(index + 1), VECTOR(1)),
                ATTRS(int_attr("shrink_axis_mask", 1)));
}

static void known_dimensions_pass_through_shape_vectors(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(UNKNOWN, 49, 3)), dims = OP("Shape", x);
  const Value batch = entry(graph, dims, 0), channels = entry(graph, dims, 2);
  assert_false(value_is_constant(batch));
  assert_true(value_is_constant(channels));
  assert_tensor_equal(value_tensor(channels), INTS(SCALAR, 3));
  assert_shape(OP("Reshape", x, OP("Pack", batch, INT(7), INT(7), channels)), "[?,7,7,3]");
  const Value leading = OP("Slice", dims, VECTOR(0), VECTOR(2));
  assert_shape(OP("Fill", OP("ConcatV2", leading, VECTOR(5), INT(0)), INT(1)), "[?,49,5]");
  assert_shape(OP("BroadcastTo", INT(1), OP("GatherV2", dims, VECTOR(2, 0), INT(0))), "[3,?]");
  assert_tensor_equal(value_tensor(OP("Rank", x)), INTS(SCALAR, 3));
}

static void unknown_dimensions_stay_on_their_axes(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(UNKNOWN, 6, 4));
  const Value margins = add_constant(graph, INTS(SHAPE(1, 2), 1, 1));
  assert_shape(OP("Transpose", x, VECTOR(2, 0, 1)), "[4,?,6]");
  assert_shape(OP("ConcatV2", x, x, INT(1)), "[?,12,4]");
  assert_shape(OP("ConcatV2", x, x, INT(0)), "[?,6,4]");
  assert_shape(OP("Tile", x, VECTOR(2, 1, 3)), "[?,6,12]");
  assert_shape(OP("Slice", x, VECTOR(1, 2, 0), VECTOR(3, -1, 1)), "[3,4,1]");
  assert_shape(OP("StridedSlice", x, VECTOR(0, 5), VECTOR(2, 0), VECTOR(1, -2)), "[?,3,4]");
  assert_shape(OP("SpaceToBatchND", x, VECTOR(2), margins), "[?,4,4]");
  assert_shape(OP("Where", x), "[?,3]");
}

static void ranks_follow_from_operands(void **state) {
  Graph *graph = test_graph();
  const Value any = add_placeholder(graph, DT_FLOAT, shape_unknown(UNKNOWN));
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2, 6));
  const Value pair = add_placeholder(graph, DT_INT32, SHAPE(2));
  const Value axis = add_placeholder(graph, DT_INT32, SCALAR);
  assert_shape(OP("Transpose", any, pair), "[?,?]");
  assert_shape(OP("Pad", any, add_placeholder(graph, DT_INT32, SHAPE(3, 2))), "[?,?,?]");
  assert_shape(OP("Slice", any, pair, VECTOR(1, -1)), "[1,?]");
  assert_shape(OP("Pack", any, x), "[2,2,6]");
  assert_shape(OP("ConcatV2", any, x, INT(0)), "[?,6]");
  assert_shape(OP("GatherV2", x, pair, axis), "[?,?]");
  const Value any_ints = add_placeholder(graph, DT_INT32, shape_unknown(UNKNOWN));
  assert_shape(OP("GatherV2", x, pair, any_ints), "[?,?]");
  assert_shape(OP("StridedSlice", x, any_ints, VECTOR(1), VECTOR(1)), "[?,6]");
  assert_shape(OP("ReverseV2", x, pair), "[2,6]");
  assert_shape(OP("Reshape", x, OP("Pack", axis, INT(4))), "[3,4]");
}

static void constants_that_fail_are_left_for_a_run(void **state) {
  Graph *graph = test_graph();
  const Value outside = OP("GatherV2", VECTOR(1, 2), VECTOR(2), INT(0));
  assert_false(value_is_constant(outside));
  assert_shape(outside, "[1]");
}

static void updates_leave_alone_what_is_read_later(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_INT32, SHAPE(2));
  const Value swapped = add_constant(graph, INTS(SHAPE(2, 1), 1, 0));
  const Value first = OP("TensorScatterAdd", x, swapped, x);
  const Value second = OP("TensorScatterSub", first, swapped, VECTOR(5, 7));
  const Value third = OP("TensorScatterMax", second, swapped, VECTOR(0, 0));
  const Value last = OP("TensorScatterUpdate", third, swapped, third);
  check_against_eager(graph, OP("Pack", x, first, last), TENSORS(INTS(SHAPE(2), 3, 40)));
}

TEST_MAIN(cmocka_unit_test(updates_leave_alone_what_is_read_later),
          cmocka_unit_test(constants_that_fail_are_left_for_a_run),
          cmocka_unit_test(known_dimensions_pass_through_shape_vectors),
          cmocka_unit_test(unknown_dimensions_stay_on_their_axes),
          cmocka_unit_test(ranks_follow_from_operands))
