// The early passes leave only the steps that do something, and the same results.
#include "support/graphs.h"

#define NUMBER(value) add_constant(graph, FLOATS(SCALAR, value))
#define INT(value) add_constant(graph, INTS(SCALAR, value))
#define COUNT(...) (sizeof((double[]){__VA_ARGS__}) / sizeof(double))
#define VECTOR(...) add_constant(graph, INTS(SHAPE(COUNT(__VA_ARGS__)), __VA_ARGS__))
#define PAIRS(...) add_constant(graph, INTS(SHAPE(COUNT(__VA_ARGS__) / 2, 2), __VA_ARGS__))
#define OP(type, ...) add_op(graph, type, VALUES(__VA_ARGS__), NO_ATTRS)

// How many steps have `type` in their name, in a run on random values.
static int count_steps(Value result, Value input, const char *type) {
  const Tensor *feed = random_tensor(DT_FLOAT, *value_shape(input));
  const char *steps = check_against_eager(result.node->graph, result, TENSORS(feed));
  int count = 0;
  for (const char *at = strstr(steps, type); at; at = strstr(at + 1, type)) count++;
  return count;
}

static void no_ops_go(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2, 1, 3));
  Value y = OP("Mul", NUMBER(1), OP("Sub", x, NUMBER(0)));
  y = add_op(graph, "Cast", VALUES(y), ATTRS(type_attr("DstT", DT_FLOAT)));
  y = OP("Tile", OP("Pad", y, PAIRS(0, 0, 0, 0, 0, 0)), VECTOR(1, 1, 1));
  y = OP("Squeeze", OP("Transpose", y, VECTOR(1, 0, 2)));
  y = OP("ReverseV2", OP("ExpandDims", y, INT(1)), VECTOR(2));
  const Tensor *feed = random_tensor(DT_FLOAT, SHAPE(2, 1, 3));
  assert_string_equal(check_against_eager(graph, y, TENSORS(feed)), "ReverseV2");
}

static void near_no_ops_stay(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(3, 3));
  Value y = OP("Sub", NUMBER(0), OP("Mul", x, add_constant(graph, FLOATS(SHAPE(1, 1, 1), 1))));
  y = OP("StridedSlice", y, VECTOR(0, 2), VECTOR(1, -4), VECTOR(1, -1));
  assert_int_equal(count_steps(y, x, "StridedSlice"), 1);
}

static void transposes_merge(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2, 3, 4));
  const Value once = OP("Transpose", x, VECTOR(1, -1, 0));
  assert_int_equal(count_steps(OP("Transpose", once, VECTOR(0, 2, 1)), x, "Transpose"), 1);
  assert_int_equal(count_steps(OP("Transpose", once, VECTOR(2, 0, 1)), x, "Transpose"), 0);
}

static void broadcasting_replaces_repeats(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(4, 3));
  const Value column = OP("Tile", OP("Slice", x, VECTOR(0, 0), VECTOR(4, 1)), VECTOR(1, 3));
  const Value halves = OP("Tile", OP("Slice", x, VECTOR(0, 0), VECTOR(2, 3)), VECTOR(2, 1));
  assert_int_equal(count_steps(OP("Sub", x, column), x, "Tile"), 0);
  assert_int_equal(count_steps(OP("Sub", x, halves), x, "Tile"), 1);
  assert_int_equal(count_steps(OP("Sub", column, NUMBER(2)), x, "Tile"), 1);
}

static void duplicates_merge(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(4, 3));
  Value parts[3];
  for (int i = 0; i < 3; i++) {
    parts[i] = OP("Roll", OP("ReverseV2", x, VECTOR(1)), INT(i == 2 ? 2 : 1), INT(0));
  }
  const Value y = OP("Pack", parts[0], parts[1], parts[2]);
  assert_int_equal(count_steps(y, x, "ReverseV2"), 1);
  assert_int_equal(count_steps(y, x, "Roll"), 2);
}

static Value convolve(Graph *graph, const char *type, Value images, Shape filter) {
  return add_op(
      graph, type, VALUES(images, add_constant(graph, random_tensor(DT_FLOAT, filter))),
      ATTRS(ints_attr("strides", (int64_t[]){1, 1, 1, 1}, 4), string_attr("padding", "VALID")));
}

static void images_dilate(void **state) {
  const char *types[] = {"Conv2D", "DepthwiseConv2dNative"};
  for (int i = 0; i < 2; i++) {
    Graph *graph = test_graph();
    const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2, 7, 8, 3));
    const Value batched = OP("SpaceToBatchND", x, VECTOR(2, 3), PAIRS(2, 3, 3, 4));
    const Value y = convolve(graph, types[i], batched, SHAPE(3, 3, 3, 2));
    assert_int_equal(
        count_steps(OP("BatchToSpaceND", y, VECTOR(2, 3), PAIRS(0, 1, 1, 1)), x, "Space"), 0);
    // Other blocks on the way back make it something else.
    assert_int_equal(
        count_steps(OP("BatchToSpaceND", y, VECTOR(3, 2), PAIRS(0, 0, 0, 0)), x, "Space"), 2);
  }
}

static void sequences_dilate(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2, 10, 3));
  const Value batched = OP("ExpandDims", OP("SpaceToBatchND", x, VECTOR(4), PAIRS(4, 2)), INT(1));
  Value branches[2];
  for (int i = 0; i < 2; i++) {
    const Value y = OP("Squeeze", convolve(graph, "Conv2D", batched, SHAPE(1, 2, 3, 5)));
    branches[i] = OP("BatchToSpaceND", y, VECTOR(4), PAIRS(0, 2));
  }
  assert_int_equal(count_steps(OP("Mul", branches[0], branches[1]), x, "Space"), 0);
}

TEST_MAIN(cmocka_unit_test(no_ops_go), cmocka_unit_test(near_no_ops_stay),
          cmocka_unit_test(transposes_merge), cmocka_unit_test(broadcasting_replaces_repeats),
          cmocka_unit_test(duplicates_merge), cmocka_unit_test(images_dilate),
          cmocka_unit_test(sequences_dilate))
