// Sets, sequences and ragged rows along the last axes of tensors.
#include "support/ops.h"

#include <math.h>

static const Tensor *combine(const char *operation) {
  return run_op("DenseToDenseSetOperation",
                TENSORS(INTS(SHAPE(2, 3), 5, 1, 5, 7, 7, 7), INTS(SHAPE(2, 2), 2, 1, 7, 7)),
                ATTRS(string_attr("set_operation", operation)));
}

static void sets_are_combined_row_by_row(void **state) {
  const Tensor *joined = combine("union");
  assert_tensor_equal(&joined[0], LONGS(SHAPE(4, 2), 0, 0, 0, 1, 0, 2, 1, 0));
  assert_tensor_equal(&joined[1], INTS(SHAPE(4), 1, 2, 5, 7));
  assert_tensor_equal(&joined[2], LONGS(SHAPE(2), 2, 3));
  assert_tensor_equal(&combine("intersection")[1], INTS(SHAPE(2), 1, 7));
  assert_tensor_equal(&combine("a-b")[1], INTS(SHAPE(1), 5));
  assert_tensor_equal(&combine("b-a")[1], INTS(SHAPE(1), 2));
  assert_op_fails(
      "DenseToDenseSetOperation", TENSORS(INTS(SHAPE(2, 1), 1, 2), INTS(SHAPE(1, 1), 1)),
      ATTRS(string_attr("set_operation", "union")), CODE_INVALID_ARGUMENT, "[2] and [1]");
}

// [[b, ab, b], [], [c]]
#define WORDS                                                                         \
  LONGS(SHAPE(4, 2), 0, 0, 0, 1, 0, 2, 2, 0), STRINGS(SHAPE(4), "b", "ab", "b", "c"), \
      LONGS(SHAPE(2), 3, 3)

static void sparse_sets_hold_strings(void **state) {
  assert_tensor_equal(run_op("SetSize", TENSORS(WORDS), NO_ATTRS), INTS(SHAPE(3), 2, 0, 1));
  const Tensor *joined =
      run_op("DenseToSparseSetOperation", TENSORS(STRINGS(SHAPE(3, 1), "a", "z", "c"), WORDS),
             ATTRS(string_attr("set_operation", "union")));
  assert_tensor_equal(&joined[1], STRINGS(SHAPE(5), "a", "ab", "b", "z", "c"));
  assert_op_fails("SetSize",
                  TENSORS(LONGS(SHAPE(1, 2), 3, 0), INTS(SHAPE(1), 1), LONGS(SHAPE(2), 3, 1)),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "not in [0, 3)");
}

static void edits_are_counted(void **state) {
  // Against [[ab, x], [y]].
  const Tensors pair = TENSORS(WORDS, LONGS(SHAPE(3, 2), 0, 0, 0, 1, 1, 0),
                               STRINGS(SHAPE(3), "ab", "x", "y"), LONGS(SHAPE(2), 2, 2));
  assert_tensor_equal(run_op("EditDistance", pair, ATTRS(bool_attr("normalize", false))),
                      FLOATS(SHAPE(3), 2, 1, 1));
  const float *shares = run_op("EditDistance", pair, NO_ATTRS)->data;
  assert_true(shares[0] == 1 && shares[1] == 1 && shares[2] == INFINITY);
}

static Attrs decoding(int ragged_rank) {
  const Attr attrs[] = {int_attr("input_ragged_rank", -1),
                        int_attr("output_ragged_rank", ragged_rank),
                        type_attr("Tvalues", DT_INT32)};
  return (Attrs){arena_copy(test_arena(), attrs, sizeof attrs), 3};
}

static void ragged_rows_travel_in_variants(void **state) {
  // [[[1], []], [[2, 3]]]
  const Tensor *rows = run_op(
      "RaggedTensorToVariant",
      TENSORS(LONGS(SHAPE(3), 0, 2, 3), LONGS(SHAPE(4), 0, 1, 1, 3), INTS(SHAPE(3), 1, 2, 3)),
      ATTRS(bool_attr("batched_input", true)));
  const Tensor *swapped = run_op("Gather", TENSORS(rows, INTS(SHAPE(2), 1, 0)), NO_ATTRS);
  const Tensor *parts = run_op("RaggedTensorFromVariant", TENSORS(swapped), decoding(2));
  assert_tensor_equal(&parts[0], LONGS(SHAPE(3), 0, 1, 3));
  assert_tensor_equal(&parts[1], LONGS(SHAPE(4), 0, 2, 3, 3));
  assert_tensor_equal(&parts[2], INTS(SHAPE(3), 2, 3, 1));
  const Tensor *last = run_op("Gather", TENSORS(rows, INTS(SCALAR, 1)), NO_ATTRS);
  assert_tensor_equal(run_op("RaggedTensorFromVariant", TENSORS(last), decoding(1)),
                      LONGS(SHAPE(2), 0, 2));
  assert_op_fails("RaggedTensorFromVariant", TENSORS(last), decoding(2), CODE_INVALID_ARGUMENT,
                  "ragged rank 1, not 2");
  assert_op_fails("RaggedTensorToVariant", TENSORS(LONGS(SHAPE(2), 0, 9), INTS(SHAPE(1), 1)),
                  ATTRS(bool_attr("batched_input", true)), CODE_INVALID_ARGUMENT, "row split 1");
}

TEST_MAIN(cmocka_unit_test(sets_are_combined_row_by_row),
          cmocka_unit_test(sparse_sets_hold_strings), cmocka_unit_test(edits_are_counted),
          cmocka_unit_test(ragged_rows_travel_in_variants))
