// The passes for normalisation, Einsum and attention, against running each node eagerly.
#include "support/sketch.h"

#include <math.h>

static Value reduced(const char *type, Value x, Value axes) {
  return add_op(graph, type, VALUES(x, axes), ATTRS(bool_attr("keep_dims", true)));
}

static Value inverse_deviation(Value x, Value mean, Value axes) {
  const Value squares = OP("SquaredDifference", x, OP("StopGradient", mean));
  return OP("Rsqrt", OP("AddV2", reduced("Mean", squares, axes), NUMBER(1e-3)));
}

static Value keras_norm(Value x, Value axes, Value scale, Value offset) {
  const Value mean = reduced("Mean", x, axes);
  const Value factor = OP("Mul", inverse_deviation(x, mean, axes), scale);
  return OP("AddV2", OP("Mul", x, factor), OP("AddV2", OP("Mul", OP("Neg", mean), factor), offset));
}

static void layer_and_group_norms_become_one_step(void **state) {
  begin();
  assert_string_equal(
      steps_of(keras_norm(INPUT(2, 5, 20), LIST(-1), WEIGHTS(20), WEIGHTS(1, 1, 20))),
      "_Normalize");
  begin();
  assert_string_equal(
      steps_of(keras_norm(INPUT(2, 3, 3, 4, 5), LIST(1, 2, 4), WEIGHTS(4, 5), WEIGHTS(4, 5))),
      "_Normalize");
  begin();
  assert_string_equal(steps_of(keras_norm(INPUT(6, 3, 5), LIST(1, 2), WEIGHTS(3, 1), WEIGHTS(5))),
                      "_Normalize");
}

static void other_spellings_of_a_norm_do_too(void **state) {
  for (int spelling = 0; spelling < 4; spelling++) {
    begin();
    const Value x = INPUT(3, 4, 10), axes = LIST(2), mean = reduced("Mean", x, axes);
    const Value centered = OP("Sub", x, mean), factor = inverse_deviation(x, mean, axes);
    const Value mean_square = reduced("Mean", OP("Mul", x, x), axes);
    const Value variance = spelling == 1 ? reduced("Mean", OP("Square", centered), axes)
                                         : OP("Sub", mean_square, OP("Square", mean));
    const Value y =
        spelling == 0
            ? OP("AddV2", OP("Mul", x, factor), OP("Sub", WEIGHTS(10), OP("Mul", mean, factor)))
        : spelling < 3 ? OP("RealDiv", centered, OP("Sqrt", OP("AddV2", variance, NUMBER(1e-5))))
                       : OP("Mul", x, OP("Rsqrt", OP("AddV2", mean_square, NUMBER(1e-5))));
    assert_string_equal(steps_of(OP("AddV2", OP("Mul", WEIGHTS(10), y), WEIGHTS(10))),
                        "_Normalize");
  }
}

static void near_misses_keep_their_meaning(void **state) {
  begin();
  assert_contains(steps_of(keras_norm(INPUT(4, 6), LIST(1), WEIGHTS(4, 1), WEIGHTS(2, 1, 6))),
                  "_Normalize ");
  begin();
  Value x = INPUT(5, 5), mean = reduced("Mean", x, LIST(0));
  assert_contains(steps_of(OP("Mul", OP("Sub", x, mean), inverse_deviation(x, mean, LIST(1)))),
                  "Mean");
  begin();
  x = INPUT(5, 5);
  mean = OP("Mean", x, LIST(1));  // Broadcasts along the wrong axis.
  assert_contains(steps_of(OP("Mul", OP("Sub", x, mean), inverse_deviation(x, mean, LIST(1)))),
                  "Mean");
}

static void batch_norm_becomes_a_layer_norm_or_weights(void **state) {
  const Attr channels_first = string_attr("data_format", "NCHW");
  const Attr infers = bool_attr("is_training", false);
  begin();
  Value y = add_op(
      graph, "FusedBatchNormV3",
      VALUES(OP("Reshape", INPUT(2, 300, 8), LIST(1, 600, 8, 1)), OP("Fill", LIST(600), NUMBER(1)),
             OP("Fill", LIST(600), NUMBER(0)), WEIGHTS(0), WEIGHTS(0)),
      ATTRS(channels_first));
  y = OP("AddV2", OP("Mul", OP("Reshape", y, LIST(2, 300, 8)), WEIGHTS(8)), WEIGHTS(8));
  assert_string_equal(steps_of(y), "_Normalize");
  for (int is_first = 0; is_first < 2; is_first++) {
    begin();
    y = add_op(
        graph, "Conv2D", VALUES(INPUT(2, 6, 6, 3), WEIGHTS(3, 3, 3, 4)),
        ATTRS(ints_attr("strides", (int64_t[]){1, 1, 1, 1}, 4), string_attr("padding", "VALID")));
    y = add_op(graph, "FusedBatchNorm",
               VALUES(y, WEIGHTS(4), WEIGHTS(4), WEIGHTS(4), OP("Exp", WEIGHTS(4))),
               is_first ? ATTRS(infers, channels_first) : ATTRS(infers));
    assert_string_equal(steps_of(y), is_first ? "_Conv _Pointwise" : "_Conv");
  }
}

static void a_written_out_softmax_is_recognised(void **state) {
  for (int axis = 0; axis < 2; axis++) {
    begin();
    const Value x = INPUT(7, 7), terms = OP("Exp", OP("Sub", x, reduced("Max", x, LIST(axis))));
    const char *steps = steps_of(OP("RealDiv", terms, reduced("Sum", terms, LIST(axis))));
    assert_int_equal(same_text(steps, "Softmax"), axis);
  }
}

static void a_row_that_is_all_masked_can_be_selected_away(void **state) {
  begin();
  const Value mask = fed(TENSOR(DT_BOOL, SHAPE(3, 3), 1, 0, 1, 0, 0, 0, 0, 1, 0));
  const Value scores = OP("MatMul", INPUT(3, 4), INPUT(4, 3));
  const Value softmax = OP("Softmax", OP("SelectV2", mask, scores, NUMBER(-INFINITY)));
  assert_contains(steps_of(OP("MatMul", OP("SelectV2", mask, softmax, NUMBER(0)), INPUT(3, 5))),
                  "_Attention");
}

static Value einsum(const char *equation, Value a, Value b) {
  return add_op(graph, "Einsum", VALUES(a, b), ATTRS(string_attr("equation", equation)));
}

static void einsum_becomes_a_matrix_product(void **state) {
  begin();
  Value y = einsum("abc,cde->abde", INPUT(2, 3, 8), WEIGHTS(8, 4, 5));
  assert_string_equal(steps_of(OP("Relu", OP("AddV2", y, WEIGHTS(4, 5)))), "_Dense");
  begin();
  assert_string_equal(steps_of(einsum("edc,abcd->abe", WEIGHTS(6, 5, 4), INPUT(2, 3, 4, 5))),
                      "_Dense");
  begin();
  y = INPUT(3, 2, 4, 7);
  assert_string_equal(steps_of(einsum("bkix,bjk->jbi", y, INPUT(3, 5, 2))),
                      "Sum BatchMatMulV2 Transpose");
  begin();
  assert_string_equal(steps_of(einsum("ii,ij->j", INPUT(3, 3), WEIGHTS(3, 2))), "Einsum");
}

typedef enum { NO_MASK, WIDENED_MASK, ZEROING_MASK, ADDED_MASK, TWO_BIASES, MASKINGS } Masking;

// The scores are [batch, 4, queries, 7].
static Value masked_softmax(Value scores, Masking masking) {
  const int64_t batch = value_shape(scores)->dims[0], queries = value_shape(scores)->dims[2];
  if (masking == NO_MASK) return OP("Softmax", scores);
  if (masking == TWO_BIASES) {
    scores = OP("AddV2", INPUT(4, queries, 7), scores);
    return OP("Softmax", OP("Sub", scores, INPUT(batch, 1, 1, 7)));
  }
  Value mask = fed_mask(SHAPE(batch, 1, queries, 7));
  if (masking == ADDED_MASK) {
    return OP("Softmax", OP("SelectV2", mask, OP("Sub", scores, NUMBER(20)), scores));
  }
  if (masking == WIDENED_MASK) {
    const Value truth = add_constant(graph, TENSOR(DT_BOOL, SCALAR, 1));
    mask = OP("LogicalAnd", OP("Fill", OP("Shape", scores), truth), mask);
  }
  const Value probabilities = OP("Softmax", OP("SelectV2", mask, scores, NUMBER(-1e9)));
  return masking == ZEROING_MASK ? OP("SelectV2", mask, probabilities, NUMBER(0)) : probabilities;
}

static void attention_reads_its_heads_in_place(void **state) {
  static const char *const expected[MASKINGS] = {"_Attention", "_Attention", "Cast _Attention",
                                                 "SelectV2 _Attention", "Neg _Attention"};
  for (int i = 0; i < 4 * MASKINGS; i++) {
    const int64_t batch = i % 2 ? 1 : 3, queries = i / 2 % 2 ? 1 : 5;
    begin();
    const Value query = INPUT(batch, queries, 4, 6), key = INPUT(batch, 7, 4, 6);
    const Value value = INPUT(batch, 7, 4, 9);
    const Value scores =
        i % 3 ? einsum("btnh,bsnh->bnts", query, key) : einsum("aecd,abcd->acbe", key, query);
    const Value weights = masked_softmax(OP("Mul", scores, NUMBER(0.4)), i / 4);
    assert_string_equal(steps_of(einsum("bnts,bsnh->btnh", weights, value)), expected[i / 4]);
  }
}

static Value repeated_heads(Value x) {
  return OP("Reshape", OP("Tile", OP("Reshape", x, LIST(2, 7, 2, 1, 6)), LIST(1, 1, 1, 3, 1)),
            LIST(2, 7, 6, 6));
}

static void grouped_queries_share_their_keys(void **state) {
  begin();
  const Value query = INPUT(2, 5, 6, 6), key = repeated_heads(INPUT(2, 7, 2, 6));
  const Value weights = OP("Softmax", einsum("btnh,bsnh->bnts", query, key));
  assert_string_equal(
      steps_of(einsum("bnts,bsnh->btnh", weights, repeated_heads(INPUT(2, 7, 2, 6)))),
      "_Attention");
}

static Value times_transpose(Value a, Value b) {
  return add_op(graph, "BatchMatMulV2", VALUES(a, b), ATTRS(bool_attr("adj_y", true)));
}

// Square scores, so that a mix-up of queries and keys would go unnoticed but for the values.
static void attention_is_found_in_plain_products(void **state) {
  for (int i = 0; i < 4; i++) {
    const bool flips_scores = i % 2, flips_weights = i / 2;
    begin();
    const Value query = INPUT(2, 5, 5), key = INPUT(5, 5), value = INPUT(2, 5, 5);
    Value scores = times_transpose(query, key);
    if (flips_scores) scores = OP("Transpose", scores, LIST(0, 2, 1));
    Value weights = OP("Softmax", OP("RealDiv", scores, NUMBER(2)));
    if (flips_weights) weights = OP("Transpose", weights, LIST(0, 2, 1));
    const char *steps = steps_of(times_transpose(weights, value));
    assert_int_equal(same_text(steps, "_Attention"), !flips_weights);
  }
}

static void a_scale_after_the_bias_is_not_moved_before_it(void **state) {
  begin();
  const Value x = INPUT(2, 5, 3), biased = OP("AddV2", times_transpose(x, x), INPUT(5, 5));
  assert_contains(steps_of(OP("BatchMatMulV2", OP("Softmax", OP("Mul", biased, NUMBER(3))), x)),
                  "Softmax");
}

static Value project(Value x, int64_t units) {
  const Shape *shape = value_shape(x);
  return OP("BatchMatMulV2", x, WEIGHTS(shape->dims[shape->rank - 1], units));
}

static Value split_heads(Value x, Value order) {
  return OP("Transpose", OP("Reshape", OP("Tanh", project(x, 8)), LIST(2, 6, 2, 4)), order);
}

// Each token's query is the only way that the token's result depends on `queries`.
static Value encoder(Value queries, Value x) {
  const Value scores =
      OP("BatchMatMulV2", split_heads(queries, LIST(0, 2, 1, 3)), split_heads(x, LIST(0, 2, 3, 1)));
  const Value weights =
      OP("Softmax", OP("SelectV2", fed_mask(SHAPE(2, 1, 6, 6)), scores, NUMBER(-1e9)));
  const Value mixed = OP("BatchMatMulV2", weights, split_heads(x, LIST(0, 2, 1, 3)));
  const Value joined = OP("Reshape", OP("Transpose", mixed, LIST(0, 2, 1, 3)), LIST(12, 8));
  const Value sum = OP("AddV2", OP("Reshape", project(joined, 6), LIST(2, 6, 6)), x);
  return project(keras_norm(OP("AddV2", sum, WEIGHTS(6, 6)), LIST(-1), WEIGHTS(6), WEIGHTS(6)), 6);
}

static void only_the_tokens_that_are_read_are_computed(void **state) {
  const struct {
    int begin[3], end[3], step, shrinks;
    const char *first_steps;
  } cases[] = {
      {{0, 0, 0}, {2, 1, 6}, 1, 2, "Slice _Dense"},  {{0, -1, 0}, {2, 0, 6}, 1, 2, "Slice _Dense"},
      {{0, 2, 0}, {2, 5, 6}, 1, 0, "Slice _Dense"},  {{1, 0, 0}, {2, 6, 6}, 1, 1, "_Dense _Dense"},
      {{0, 0, 0}, {2, 4, 6}, 2, 0, "_Dense _Dense"}, {{0, 3, 0}, {2, 1, 6}, -1, 0, "_Dense _Dense"},
      {{0, 1, 2}, {2, 2, 4}, 1, 0, "_Dense _Dense"}, {{0, 0, 3}, {2, 6, 4}, 1, 4, "_Dense _Dense"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    begin();
    const int *first = cases[i].begin, *end = cases[i].end;
    const Value all = encoder(INPUT(2, 6, 6), INPUT(2, 6, 6));
    const char *steps =
        steps_of(add_op(graph, "StridedSlice",
                        VALUES(all, LIST(first[0], first[1], first[2]),
                               LIST(end[0], end[1], end[2]), LIST(1, cases[i].step, 1)),
                        ATTRS(int_attr("shrink_axis_mask", cases[i].shrinks))));
    assert_ptr_equal(strstr(steps, cases[i].first_steps), steps);
  }
}

static void a_layer_for_each_turn_is_one_product(void **state) {
  for (int shares_weights = 0; shares_weights < 2; shares_weights++) {
    begin();
    const Tensor *weights = random_tensor(DT_FLOAT, SHAPE(5, 4));
    const Value bias = WEIGHTS(4);
    Value turns[3];
    for (int i = 0; i < COUNT_OF(turns); i++) {
      const Value product =
          OP("MatMul", INPUT(2, 5),
             shares_weights || i < 2 ? add_constant(graph, weights) : WEIGHTS(5, 4));
      turns[i] = OP("Relu", OP("BiasAdd", product, bias));
    }
    assert_string_equal(steps_of(add_op(graph, "Pack", (Values){turns, COUNT_OF(turns)}, NO_ATTRS)),
                        shares_weights ? "Pack _Dense" : "_Dense _Dense _Dense Pack");
  }
}

TEST_MAIN(cmocka_unit_test(only_the_tokens_that_are_read_are_computed),
          cmocka_unit_test(a_layer_for_each_turn_is_one_product),
          cmocka_unit_test(layer_and_group_norms_become_one_step),
          cmocka_unit_test(other_spellings_of_a_norm_do_too),
          cmocka_unit_test(near_misses_keep_their_meaning),
          cmocka_unit_test(batch_norm_becomes_a_layer_norm_or_weights),
          cmocka_unit_test(a_written_out_softmax_is_recognised),
          cmocka_unit_test(a_row_that_is_all_masked_can_be_selected_away),
          cmocka_unit_test(einsum_becomes_a_matrix_product),
          cmocka_unit_test(attention_reads_its_heads_in_place),
          cmocka_unit_test(grouped_queries_share_their_keys),
          cmocka_unit_test(attention_is_found_in_plain_products),
          cmocka_unit_test(a_scale_after_the_bias_is_not_moved_before_it))
