// Respelling, recognising and fusing element-wise nodes.
#include "support/graphs.h"

#include <math.h>

#include "base/macros.h"

static Graph *graph;
static const Tensor *feeds[32];
static int feed_count;

// Between -8 and 8, to reach every bend of an activation.
static Value input(Shape shape) {
  feeds[feed_count++] =
      run_op("Mul", TENSORS(random_tensor(DT_FLOAT, shape), FLOATS(SCALAR, 8)), NO_ATTRS);
  return add_placeholder(graph, DT_FLOAT, shape);
}

static Value start(Shape shape) {
  graph = test_graph();
  feed_count = 0;
  return input(shape);
}

static Value constant(const Tensor *tensor) { return add_constant(graph, tensor); }
static Value number(double value) { return constant(FLOATS(SCALAR, value)); }
#define OP(type, ...) add_op(graph, type, VALUES(__VA_ARGS__), NO_ATTRS)
#define MUL(...) OP("Mul", __VA_ARGS__)
#define ADD(...) OP("AddV2", __VA_ARGS__)

static const char *steps_of(Value result) {
  return check_against_eager(graph, result, (Tensors){feeds, feed_count});
}

static Value swish(Value x) { return MUL(x, OP("Sigmoid", MUL(number(1), x))); }
static Value scaled_swish(Value x) { return MUL(x, OP("Sigmoid", MUL(number(1.702), x))); }
static Value gelu_erf(Value x) {
  return MUL(MUL(number(0.5), x), ADD(number(1), OP("Erf", OP("RealDiv", x, number(M_SQRT2)))));
}
static Value gelu_erfc(Value x) {
  return MUL(MUL(number(0.5), x), OP("Erfc", MUL(OP("Neg", x), number(M_SQRT1_2))));
}
static Value gelu_tanh(Value x) {
  const Value cubic = ADD(x, MUL(number(0.044715), OP("Pow", x, number(3))));
  return MUL(x, MUL(number(0.5), ADD(number(1), OP("Tanh", MUL(number(sqrt(2 / M_PI)), cubic)))));
}
static Value hard_sigmoid(Value x) {
  return OP("RealDiv", OP("Relu6", ADD(x, number(3))), number(6));
}
static Value hard_swish(Value x) { return MUL(x, hard_sigmoid(x)); }
static Value regrouped_hard_swish(Value x) {
  return MUL(MUL(x, OP("Relu6", OP("Add", number(3), x))), number(1.0 / 6));
}
static Value rough_hard_sigmoid(Value x) {
  return MUL(OP("Relu6", ADD(x, number(3))), number(0.1667));
}
static Value bounded(Value x) { return OP("Maximum", OP("Minimum", x, number(6)), number(0)); }
static Value capped_relu(Value x) { return OP("Minimum", number(6), OP("Maximum", number(0), x)); }
static Value clipped(Value x) { return OP("ClipByValue", OP("Relu", x), number(0), number(6)); }
static Value leaky(Value x) { return OP("Maximum", MUL(number(0.1), x), x); }
static Value steep(Value x) { return OP("Maximum", MUL(number(1.5), x), x); }
static Value with_new_axes(Value x) {
  return OP("Maximum", x, constant(FLOATS(SHAPE(1, 1, 1), 0)));
}

static void activations_are_recognised_and_lookalikes_are_not(void **state) {
  static const struct {
    Value (*build)(Value);
    const char *steps;
  } cases[] = {
      {swish, "_Activation"},
      {gelu_erf, "_Activation"},
      {gelu_erfc, "_Activation"},
      {gelu_tanh, "_Activation"},
      {hard_sigmoid, "_Activation"},
      {hard_swish, "_Activation"},
      {regrouped_hard_swish, "_Activation"},
      {bounded, "Relu6"},
      {capped_relu, "Relu6"},
      {clipped, "Relu6"},
      {leaky, "LeakyRelu"},
      {scaled_swish, "_Pointwise"},
      {rough_hard_sigmoid, "_Pointwise"},
      {steep, "_Pointwise"},
      {with_new_axes, "Maximum"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_string_equal(steps_of(cases[i].build(start(SHAPE(7, 45)))), cases[i].steps);
  }
}

static void an_lstm_cell_is_one_step(void **state) {
  const int64_t sizes[][2] = {{1, 20}, {5, 33}, {70, 128}, {3, 2500}, {6, 1}};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    const Value sums = start(SHAPE(sizes[i][0], 4 * sizes[i][1])),
                old = input(SHAPE(sizes[i][0], sizes[i][1]));
    Node *gates = add_op(graph, "Split", VALUES(constant(INTS(SCALAR, 1)), sums),
                         ATTRS(int_attr("num_split", 4)))
                      .node;
    const Value cell =
        ADD(MUL(OP("Sigmoid", node_output(gates, 1)), old),
            MUL(OP("Sigmoid", node_output(gates, 0)), OP("Tanh", node_output(gates, 2))));
    const Value hidden = MUL(OP("Sigmoid", node_output(gates, 3)), OP("Tanh", cell));
    assert_string_equal(steps_of(OP("Pack", hidden, cell)), "_Pointwise Pack");
  }
}

static void a_sigmoid_joins_what_it_gates(void **state) {
  const char *const expected[] = {"_GatedTanh", "_GatedSum", "_GatedBlend", "_Pointwise",
                                  "_Pointwise"};
  for (int kind = 0; kind < COUNT_OF(expected); kind++) {
    const Value gate = OP("Sigmoid", start(SHAPE(3, 21)));
    const Value b = input(SHAPE(3, 21)), c = input(SHAPE(21));
    const Value rest = kind == 4 ? OP("Sub", gate, number(1)) : OP("Sub", number(kind - 1), gate);
    const Value result =
        kind == 0 ? MUL(OP("Tanh", b), gate) : ADD(kind == 1 ? c : MUL(rest, c), MUL(b, gate));
    assert_string_equal(steps_of(result), expected[kind]);
  }
}

static Value columns(Value x, int begin, int end, int step) {
  return add_op(graph, "StridedSlice",
                VALUES(x, constant(INTS(SHAPE(2), 0, begin)), constant(INTS(SHAPE(2), 0, end)),
                       constant(INTS(SHAPE(2), 1, step))),
                ATTRS(int_attr("ellipsis_mask", 1)));
}

static void only_adjacent_columns_are_read_in_place(void **state) {
  Value x = start(SHAPE(3, 4, 30));
  const Value bias = input(SHAPE(4, 25));
  const Value tail =
      OP("Slice", x, constant(INTS(SHAPE(3), 0, 0, 20)), constant(INTS(SHAPE(3), -1, -1, -1)));
  assert_string_equal(steps_of(ADD(MUL(columns(x, 3, 13, 1), tail), columns(bias, -12, -2, 1))),
                      "_Pointwise");
  x = start(SHAPE(3, 30));
  assert_string_equal(steps_of(MUL(columns(x, 0, 20, 2), columns(x, 20, 30, 1))),
                      "StridedSlice _Pointwise");
}

static void chains_mix_types_and_broadcast(void **state) {
  const Value x = start(SHAPE(9, 31, 40)), row = input(SHAPE(40)), column = input(SHAPE(9, 31, 1));
  const Value mask = OP("Greater", OP("BiasAdd", x, row), column);
  const Value weight =
      add_op(graph, "Cast", VALUES(OP("LogicalNot", mask)), ATTRS(type_attr("DstT", DT_FLOAT)));
  assert_string_equal(steps_of(OP("AddN", OP("Select", mask, x, MUL(x, x)), weight, x)),
                      "_Pointwise");
}

static void a_path_that_leaves_and_returns_makes_no_cycle(void **state) {
  const Value x = OP("Exp", OP("Tanh", start(SHAPE(6, 6))));
  const Value turned = OP("Transpose", x, constant(INTS(SHAPE(2), 1, 0)));
  assert_string_equal(steps_of(OP("Sqrt", ADD(x, turned))), "_Pointwise Transpose _Pointwise");
}

static void a_result_does_not_overwrite_a_view_that_it_repeats(void **state) {
  for (int fuses = 0; fuses < 2; fuses++) {
    const Value x = OP("Transpose", start(SHAPE(3000, 5)), constant(INTS(SHAPE(2), 1, 0)));
    const Value first_row =
        OP("Slice", x, constant(INTS(SHAPE(2), 0, 0)), constant(INTS(SHAPE(2), 1, -1)));
    const Value shifted = OP("Sub", x, first_row);
    steps_of(
        OP("Transpose", fuses ? OP("Tanh", shifted) : shifted, constant(INTS(SHAPE(2), 1, 0))));
  }
}

static void long_and_wide_work_is_cut_into_chains(void **state) {
  Value x = start(SHAPE(3000)), kept[8];
  for (int i = 0; i < 30; i++) x = OP("Sin", ADD(OP("Tanh", x), i < 25 ? input(SHAPE(3000)) : x));
  for (int i = 0; i < COUNT_OF(kept); i++) kept[i] = x = OP("Cos", OP("Neg", x));
  assert_contains(steps_of(add_op(graph, "Pack", (Values){kept, COUNT_OF(kept)}, NO_ATTRS)),
                  "_Pointwise _Pointwise");
}

TEST_MAIN(cmocka_unit_test(activations_are_recognised_and_lookalikes_are_not),
          cmocka_unit_test(an_lstm_cell_is_one_step),
          cmocka_unit_test(a_sigmoid_joins_what_it_gates),
          cmocka_unit_test(only_adjacent_columns_are_read_in_place),
          cmocka_unit_test(chains_mix_types_and_broadcast),
          cmocka_unit_test(a_path_that_leaves_and_returns_makes_no_cycle),
          cmocka_unit_test(a_result_does_not_overwrite_a_view_that_it_repeats),
          cmocka_unit_test(long_and_wide_work_is_cut_into_chains))
