// The ops of src/ops/reduction, on values worked out from their definitions.
#include "support/ops.h"

#include <float.h>
#include <math.h>

#define AXIS(axis) INTS(SCALAR, axis)
#define EMPTY(type, ...) random_tensor(type, SHAPE(__VA_ARGS__))
#define RUN(type, ...) run_op(type, TENSORS(__VA_ARGS__), NO_ATTRS)
#define assert_refused(type, part, ...) \
  assert_op_fails(type, TENSORS(__VA_ARGS__), NO_ATTRS, CODE_INVALID_ARGUMENT, part)
#define assert_close(actual, ...) assert_tensor_near(actual, __VA_ARGS__, 1e-6)

static void reductions_follow_their_axes(void **state) {
  const Tensor *x = FLOATS(SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
  assert_tensor_equal(RUN("Sum", x, AXIS(0)), FLOATS(SHAPE(3), 5, 7, 9));
  assert_tensor_equal(RUN("Prod", x, AXIS(-1)), FLOATS(SHAPE(2), 6, 120));
  assert_tensor_equal(RUN("Max", x, EMPTY(DT_INT32, 0)), x);
  assert_tensor_equal(
      run_op("Mean", TENSORS(x, INTS(SHAPE(2), 1, 0)), ATTRS(bool_attr("keep_dims", true))),
      FLOATS(SHAPE(1, 1), 3.5));
  assert_tensor_equal(RUN("EuclideanNorm", INTS(SHAPE(2), 3, -4), AXIS(0)), INTS(SCALAR, 5));
  assert_tensor_equal(RUN("EuclideanNorm", FLOATS(SHAPE(1), -3), AXIS(0)), FLOATS(SCALAR, 3));
  assert_tensor_equal(RUN("L2Loss", x), FLOATS(SCALAR, 45.5));
  assert_tensor_equal(run_op("BiasAddGrad", TENSORS(FLOATS(SHAPE(1, 2, 2), 1, 2, 3, 4)),
                             ATTRS(string_attr("data_format", "NCHW"))),
                      FLOATS(SHAPE(2), 3, 7));
  const Tensor *flags = TENSOR(DT_BOOL, SHAPE(3, 2), 1, 1, 0, 1, 0, 0);
  assert_tensor_equal(RUN("All", flags, AXIS(1)), TENSOR(DT_BOOL, SHAPE(3), 1, 0, 0));
  assert_tensor_equal(RUN("Any", flags, AXIS(1)), TENSOR(DT_BOOL, SHAPE(3), 1, 1, 0));
  assert_refused("Sum", "axis 1 is given twice", x, INTS(SHAPE(2), 1, -1));
  assert_refused("Sum", "2", x, AXIS(2));
}

static void integers_wrap_in_sums_but_not_in_means(void **state) {
  const Tensor *large = INTS(SHAPE(2), INT32_MAX, INT32_MAX);
  assert_tensor_equal(RUN("Sum", large, AXIS(0)), INTS(SCALAR, -2));
  assert_tensor_equal(RUN("Mean", large, AXIS(0)), INTS(SCALAR, INT32_MAX));
  assert_tensor_equal(RUN("Mean", TENSOR(DT_INT8, SHAPE(2), -128, -127), AXIS(0)),
                      TENSOR(DT_INT8, SCALAR, -127));
  assert_tensor_equal(RUN("Max", TENSOR(DT_UINT64, SHAPE(2), 1, 0x1p63), AXIS(0)),
                      TENSOR(DT_UINT64, SCALAR, 0x1p63));
}

static void reducing_nothing_gives_the_identity(void **state) {
  assert_tensor_equal(RUN("Prod", EMPTY(DT_HALF, 0, 2), AXIS(0)), TENSOR(DT_HALF, SHAPE(2), 1, 1));
  assert_tensor_equal(RUN("Max", EMPTY(DT_INT8, 0), AXIS(0)), TENSOR(DT_INT8, SCALAR, -128));
  assert_tensor_equal(RUN("Min", EMPTY(DT_UINT16, 0), AXIS(0)), TENSOR(DT_UINT16, SCALAR, 65535));
  assert_tensor_equal(RUN("All", EMPTY(DT_BOOL, 0), AXIS(0)), TENSOR(DT_BOOL, SCALAR, 1));
  assert_tensor_equal(RUN("Mean", EMPTY(DT_INT32, 0), AXIS(0)), INTS(SCALAR, 0));
  assert_true(tensor_real(RUN("Max", EMPTY(DT_FLOAT, 0), AXIS(0)), 0) == -INFINITY);
  assert_true(isnan(tensor_real(RUN("Mean", EMPTY(DT_FLOAT, 0), AXIS(0)), 0)));
  assert_tensor_equal(RUN("Sum", EMPTY(DT_INT8, 0, 3), AXIS(1)), EMPTY(DT_INT8, 0));
}

static void scans_run_either_way(void **state) {
  const Tensor *x = TENSOR(DT_INT16, SHAPE(3, 2), 1, 2, 3, 4, 5, 6);
  const Attr exclusive = bool_attr("exclusive", true), reverse = bool_attr("reverse", true);
  assert_tensor_equal(RUN("Cumsum", x, AXIS(0)), TENSOR(DT_INT16, SHAPE(3, 2), 1, 2, 4, 6, 9, 12));
  assert_tensor_equal(run_op("Cumprod", TENSORS(x, AXIS(0)), ATTRS(exclusive, reverse)),
                      TENSOR(DT_INT16, SHAPE(3, 2), 15, 24, 5, 6, 1, 1));
  assert_tensor_equal(run_op("Cumsum", TENSORS(x, AXIS(-1)), ATTRS(exclusive)),
                      TENSOR(DT_INT16, SHAPE(3, 2), 0, 1, 0, 3, 0, 5));
  assert_close(RUN("CumulativeLogsumexp", FLOATS(SHAPE(3), 900, 900, -INFINITY), AXIS(0)),
               FLOATS(SHAPE(3), 900, 900 + M_LN2, 900 + M_LN2));
  assert_refused("Cumsum", "rank 0", x, INTS(SHAPE(1), 0));
}

static void losses_give_their_gradients(void **state) {
  for (DType type = DT_FLOAT; type <= DT_DOUBLE; type++) {
    const Tensor *logits = TENSOR(type, SHAPE(2, 2), 0, log(3), 5, 5);
    assert_close(RUN("Softmax", logits), TENSOR(type, SHAPE(2, 2), 0.25, 0.75, 0.5, 0.5));
    assert_close(RUN("LogSoftmax", logits),
                 TENSOR(type, SHAPE(2, 2), log(0.25), log(0.75), -M_LN2, -M_LN2));
    const Tensor *losses[] = {
        RUN("SparseSoftmaxCrossEntropyWithLogits", logits, INTS(SHAPE(2), 0, 0)),
        RUN("SoftmaxCrossEntropyWithLogits", logits, TENSOR(type, SHAPE(2), 1, 0))};
    for (int i = 0; i < 2; i++) {
      assert_close(&losses[i][0], TENSOR(type, SHAPE(2), log(4), M_LN2));
      assert_close(&losses[i][1], TENSOR(type, SHAPE(2, 2), -0.75, 0.75, -0.5, 0.5));
    }
    assert_refused("SparseSoftmaxCrossEntropyWithLogits", "labels[1] is 2", logits,
                   INTS(SHAPE(2), 0, 2));
  }
}

static void order_ops_handle_ties_and_nan(void **state) {
  for (DType type = DT_FLOAT; type <= DT_DOUBLE; type++) {
    const Tensor *x = TENSOR(type, SHAPE(2, 3), NAN, 2, 2, NAN, NAN, NAN);
    assert_tensor_equal(RUN("ArgMax", x, AXIS(1)), TENSOR(DT_INT64, SHAPE(2), 1, 0));
    assert_tensor_equal(RUN("ArgMin", x, AXIS(1)), TENSOR(DT_INT64, SHAPE(2), 1, 0));
  }
  assert_refused("ArgMax", "is empty", EMPTY(DT_FLOAT, 2, 0), AXIS(1));
  assert_op_fails("ArgMax", TENSORS(random_tensor(DT_FLOAT, SHAPE(32769)), AXIS(0)),
                  ATTRS(type_attr("output_type", DT_INT16)), CODE_INVALID_ARGUMENT, "wider");
  const Tensor *row = FLOATS(SHAPE(4), 1, 3, 2, 5);
  assert_tensor_equal(&RUN("TopKV2", row, AXIS(2))[1], INTS(SHAPE(2), 3, 1));
  assert_tensor_equal(
      run_op("TopK", TENSORS(row), ATTRS(int_attr("k", 3), bool_attr("sorted", false))),
      FLOATS(SHAPE(3), 2, 3, 5));
  assert_refused("TopKV2", "only 4 elements", row, AXIS(5));
  assert_refused("TopKV2", "negative", row, AXIS(-1));
  assert_tensor_equal(RUN("InTopKV2", FLOATS(SHAPE(4, 2), 1, 1, 2, 1, 1, NAN, 1, 2),
                          INTS(SHAPE(4), 1, 1, 0, 2), AXIS(1)),
                      TENSOR(DT_BOOL, SHAPE(4), 1, 0, 0, 0));
}

static void unique_keeps_the_order_of_appearance(void **state) {
  const char *long_text = "a text that is too long to be stored in its element";
  const Tensor *words = RUN("UniqueWithCounts", STRINGS(SHAPE(4), long_text, "", long_text, "b"));
  assert_tensor_equal(&words[0], STRINGS(SHAPE(3), long_text, "", "b"));
  assert_tensor_equal(&words[1], INTS(SHAPE(4), 0, 1, 0, 2));
  assert_tensor_equal(&words[2], INTS(SHAPE(3), 2, 1, 1));
  assert_tensor_equal(&RUN("Unique", FLOATS(SHAPE(4), 0, NAN, -0.0, NAN))[1],
                      INTS(SHAPE(4), 0, 1, 0, 2));
  assert_tensor_equal(RUN("UniqueV2", INTS(SHAPE(2, 3), 1, 1, 1, 2, 3, 2), INTS(SHAPE(1), -1)),
                      INTS(SHAPE(2, 2), 1, 1, 2, 3));
  assert_tensor_equal(RUN("Unique", EMPTY(DT_INT64, 0)), EMPTY(DT_INT64, 0));
  assert_refused("Unique", "rank 1", INTS(SHAPE(1, 1), 0));
  const Tensor *many = random_tensor(DT_INT32, SHAPE(5000)), *found = RUN("Unique", many);
  assert_int_equal(tensor_count(found), 100);
  assert_tensor_equal(RUN("GatherV2", &found[0], &found[1], AXIS(0)), many);
}

static void segments_fold_their_rows(void **state) {
  const Tensor *data = FLOATS(SHAPE(3, 2), 1, -2, 3, -4, 5, -6), *ids = INTS(SHAPE(3), 0, 0, 2);
  assert_tensor_equal(RUN("UnsortedSegmentSum", data, INTS(SHAPE(3), 1, -1, 1), AXIS(2)),
                      FLOATS(SHAPE(2, 2), 0, 0, 6, -8));
  assert_tensor_equal(RUN("UnsortedSegmentMax", data, ids, AXIS(3)),
                      FLOATS(SHAPE(3, 2), 3, -2, -FLT_MAX, -FLT_MAX, 5, -6));
  assert_tensor_equal(RUN("UnsortedSegmentMin", TENSOR(DT_HALF, SCALAR, 1), AXIS(0), AXIS(2)),
                      TENSOR(DT_HALF, SHAPE(2), 1, 65504));
  assert_tensor_equal(RUN("SegmentMax", data, ids), FLOATS(SHAPE(3, 2), 3, -2, 0, 0, 5, -6));
  assert_tensor_equal(RUN("SegmentProd", data, ids), FLOATS(SHAPE(3, 2), 3, 8, 1, 1, 5, -6));
  assert_tensor_equal(RUN("SegmentMean", data, ids), FLOATS(SHAPE(3, 2), 2, -3, 0, 0, 5, -6));
  assert_tensor_equal(
      RUN("SparseSegmentSqrtN", data, INTS(SHAPE(4), 2, 2, 0, 0), INTS(SHAPE(4), 0, 0, 0, 0)),
      FLOATS(SHAPE(1, 2), 6, -8));
  assert_refused("UnsortedSegmentSum", "segment_ids[2] is 2", data, ids, AXIS(2));
  assert_refused("UnsortedSegmentSum", "do not fit", data, INTS(SHAPE(2), 0, 0), AXIS(2));
  assert_refused("SegmentSum", "sorted", data, INTS(SHAPE(3), 0, 2, 1));
  assert_refused("SparseSegmentSum", "indices[1] is 3", data, INTS(SHAPE(3), 0, 3, 0), ids);
}

static const Tensor *einsum(const char *equation, Tensors inputs) {
  return run_op("Einsum", inputs, ATTRS(string_attr("equation", equation)));
}

static void einsum_follows_its_equation(void **state) {
  const Tensor *a = INTS(SHAPE(2, 2), 1, 2, 3, 4), *v = INTS(SHAPE(2), 10, 1);
  assert_tensor_equal(einsum("ij,kj->ki", TENSORS(a, a)), INTS(SHAPE(2, 2), 5, 11, 11, 25));
  assert_tensor_equal(einsum("ij->ji", TENSORS(a)), INTS(SHAPE(2, 2), 1, 3, 2, 4));
  assert_tensor_equal(einsum("ii->", TENSORS(a)), INTS(SCALAR, 5));
  assert_tensor_equal(einsum("i->ii", TENSORS(v)), INTS(SHAPE(2, 2), 10, 0, 0, 1));
  assert_tensor_equal(einsum("ij,k->ki", TENSORS(a, v)), INTS(SHAPE(2, 2), 30, 70, 3, 7));
  assert_tensor_equal(einsum("...i,...i->...", TENSORS(a, INTS(SHAPE(2, 1, 2), 1, 0, 0, 1))),
                      INTS(SHAPE(2, 2), 1, 3, 2, 4));
  assert_tensor_equal(einsum("ij,j->i", TENSORS(EMPTY(DT_INT32, 2, 0), EMPTY(DT_INT32, 0))),
                      INTS(SHAPE(2), 0, 0));
  static const char *const faults[][2] = {{"ij,j", "'->'"},
                                          {"ij->i", "Expected 1 inputs"},
                                          {"i,j->i", "does not fit"},
                                          {"ij,k->l", "in no input"},
                                          {"ij,j->i", "dimension 2 at axis 0"},
                                          {"..i,j->", "one ellipsis"},
                                          {"...,...->...", "broadcast"},
                                          {"...i,j->i", "needs an ellipsis"}};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
    assert_op_fails("Einsum", TENSORS(a, INTS(SHAPE(3), 1, 2, 3)),
                    ATTRS(string_attr("equation", faults[i][0])), CODE_INVALID_ARGUMENT,
                    faults[i][1]);
  }
}

// Channel 0 holds 1 and 5, and channel 1 holds 2 and 4.
static void batch_norm_trains_and_infers(void **state) {
  const Tensor *x = FLOATS(SHAPE(2, 1, 1, 2), 1, 2, 5, 4), *scale = FLOATS(SHAPE(2), 1, 3);
  const Tensor *offset = FLOATS(SHAPE(2), 0, 10), *ones = FLOATS(SHAPE(2), 1, 1);
  const Attr exact = float_attr("epsilon", 0), infers = bool_attr("is_training", false);
  const Tensor *trained = run_op("FusedBatchNormV3", TENSORS(x, scale, offset, ones, ones),
                                 ATTRS(exact, float_attr("exponential_avg_factor", 0.5F)));
  assert_close(&trained[0], FLOATS(SHAPE(2, 1, 1, 2), -1, 7, 1, 13));
  assert_close(&trained[1], FLOATS(SHAPE(2), 2, 2));
  assert_close(&trained[2], FLOATS(SHAPE(2), 4.5, 1.5));
  assert_close(&trained[4], FLOATS(SHAPE(2), 4, 1));
  assert_close(run_op("FusedBatchNorm",
                      TENSORS(FLOATS(SHAPE(1, 2, 1, 2), 1, 5, 2, 4), scale, offset, ones, ones),
                      ATTRS(exact, infers, string_attr("data_format", "NCHW"))),
               FLOATS(SHAPE(1, 2, 1, 2), 0, 4, 13, 19));
  assert_refused("FusedBatchNormV3", "each of 2 channels", x, FLOATS(SHAPE(1), 1), offset, ones,
                 ones);
}

static void the_oldest_batch_norm_may_leave_out_its_scale(void **state) {
  const Tensors inputs =
      TENSORS(FLOATS(SHAPE(1, 1, 2, 2), 3, 5, 7, -1), FLOATS(SHAPE(2), 1, 2),
              FLOATS(SHAPE(2), 3, 8), FLOATS(SHAPE(2), 10, 20), FLOATS(SHAPE(2), 2, -1));
  const Tensor *expected[] = {FLOATS(SHAPE(1, 1, 2, 2), 11, 21, 13, 19),
                              FLOATS(SHAPE(1, 1, 2, 2), 12, 19, 16, 21)};
  for (int scales = 0; scales < 2; scales++) {
    assert_close(run_op("BatchNormWithGlobalNormalization", inputs,
                        ATTRS(float_attr("variance_epsilon", 1),
                              bool_attr("scale_after_normalization", scales))),
                 expected[scales]);
  }
}

// x has mean 0 and variance 1, so dx is scale * (dy - mean(dy) - x * mean(dy * x)).
static void batch_norm_gives_its_gradients(void **state) {
  const Shape shape = SHAPE(4, 1, 1, 1);
  const Tensors inputs = TENSORS(FLOATS(shape, 4, 0, 0, 0), FLOATS(shape, 1, 1, -1, -1),
                                 FLOATS(SHAPE(1), 2), FLOATS(SHAPE(1), 0), FLOATS(SHAPE(1), 1));
  const Tensor *training = run_op("FusedBatchNormGrad", inputs, ATTRS(float_attr("epsilon", 0)));
  assert_close(&training[0], FLOATS(shape, 4, -4, 0, 0));
  assert_close(&training[1], FLOATS(SHAPE(1), 4));
  assert_close(&training[2], FLOATS(SHAPE(1), 4));
  assert_close(run_op("FusedBatchNormGrad", inputs,
                      ATTRS(float_attr("epsilon", 3), bool_attr("is_training", false))),
               FLOATS(shape, 4, 0, 0, 0));
}

TEST_MAIN(cmocka_unit_test(reductions_follow_their_axes),
          cmocka_unit_test(integers_wrap_in_sums_but_not_in_means),
          cmocka_unit_test(reducing_nothing_gives_the_identity),
          cmocka_unit_test(scans_run_either_way), cmocka_unit_test(losses_give_their_gradients),
          cmocka_unit_test(order_ops_handle_ties_and_nan),
          cmocka_unit_test(unique_keeps_the_order_of_appearance),
          cmocka_unit_test(segments_fold_their_rows), cmocka_unit_test(einsum_follows_its_equation),
          cmocka_unit_test(batch_norm_trains_and_infers),
          cmocka_unit_test(the_oldest_batch_norm_may_leave_out_its_scale),
          cmocka_unit_test(batch_norm_gives_its_gradients))
