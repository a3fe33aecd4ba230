// The ops on sparse and ragged tensors.
#include "support/ops.h"

// [[0, 1, 2], [0, 0, 0], [3, 0, 0]]
#define INDICES LONGS(SHAPE(3, 2), 0, 1, 0, 2, 2, 0)
#define DENSE_SHAPE LONGS(SHAPE(2), 3, 3)
#define MATRIX INDICES, FLOATS(SHAPE(3), 1, 2, 3), DENSE_SHAPE

// [[a, b], [], [c]]
#define SPLITS LONGS(SHAPE(4), 0, 2, 2, 3)
#define LETTERS STRINGS(SHAPE(3), "a", "b", "c")

static void entries_are_moved(void **state) {
  const Tensor *reshaped =
      run_op("SparseReshape", TENSORS(INDICES, DENSE_SHAPE, LONGS(SHAPE(1), -1)), NO_ATTRS);
  assert_tensor_equal(&reshaped[0], LONGS(SHAPE(3, 1), 1, 2, 6));
  assert_tensor_equal(&reshaped[1], LONGS(SHAPE(1), 9));
  const Tensor *shuffled = LONGS(SHAPE(3, 2), 2, 0, 0, 2, 0, 1);
  const Tensor *sorted = run_op("SparseReorder", TENSORS(shuffled, LETTERS, DENSE_SHAPE), NO_ATTRS);
  assert_tensor_equal(&sorted[0], INDICES);
  assert_tensor_equal(&sorted[1], STRINGS(SHAPE(3), "c", "b", "a"));
  const Tensor *filled =
      run_op("SparseFillEmptyRows", TENSORS(shuffled, LETTERS, DENSE_SHAPE, STRINGS(SCALAR, "?")),
             NO_ATTRS);
  assert_tensor_equal(&filled[0], LONGS(SHAPE(4, 2), 0, 2, 0, 1, 1, 0, 2, 0));
  assert_tensor_equal(&filled[1], STRINGS(SHAPE(4), "b", "c", "?", "a"));
  assert_tensor_equal(&filled[2], TENSOR(DT_BOOL, SHAPE(3), 0, 1, 0));
  assert_tensor_equal(&filled[3], LONGS(SHAPE(3), 3, 0, 1));
  assert_op_fails("SparseFillEmptyRows",
                  TENSORS(INDICES, LETTERS, LONGS(SHAPE(2), 2, 3), STRINGS(SCALAR, "")), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "entry 2 is in row 2");
}

static void split_parts_join_again(void **state) {
  const Tensor *parts =
      run_op("SparseSplit", TENSORS(LONGS(SCALAR, -1), MATRIX), ATTRS(int_attr("num_split", 2)));
  assert_tensor_equal(&parts[1], LONGS(SHAPE(1, 2), 0, 0));
  assert_tensor_equal(&parts[2], FLOATS(SHAPE(2), 1, 3));
  const Tensor *joined = run_op(
      "SparseConcat", TENSORS(&parts[0], &parts[1], &parts[2], &parts[3], &parts[4], &parts[5]),
      ATTRS(int_attr("concat_dim", 1), int_attr("N", 2)));
  assert_tensor_equal(&joined[0], INDICES);
  assert_tensor_equal(&joined[1], FLOATS(SHAPE(3), 1, 2, 3));
  assert_tensor_equal(&joined[2], DENSE_SHAPE);
}

static void entries_have_arithmetic(void **state) {
  const Tensor *sum = run_op("SparseAdd",
                             TENSORS(MATRIX, LONGS(SHAPE(2, 2), 0, 2, 1, 1),
                                     FLOATS(SHAPE(2), -2, 5), DENSE_SHAPE, FLOATS(SCALAR, 0.5)),
                             NO_ATTRS);
  assert_tensor_equal(&sum[0], LONGS(SHAPE(3, 2), 0, 1, 1, 1, 2, 0));
  assert_tensor_equal(&sum[1], FLOATS(SHAPE(3), 1, 5, 3));
  assert_tensor_equal(
      run_op("SparseDenseCwiseMul", TENSORS(MATRIX, FLOATS(SHAPE(3), 10, 20, 30)), NO_ATTRS),
      FLOATS(SHAPE(3), 20, 60, 30));
  assert_tensor_equal(run_op("SparseReduceMax", TENSORS(MATRIX, INTS(SCALAR, 1)), NO_ATTRS),
                      FLOATS(SHAPE(3), 2, 0, 3));
  assert_tensor_equal(
      run_op("RaggedBincount",
             TENSORS(SPLITS, INTS(SHAPE(3), 1, 1, 0), INTS(SCALAR, 2), FLOATS(SHAPE(3), 1, 2, 4)),
             NO_ATTRS),
      FLOATS(SHAPE(3, 2), 0, 3, 0, 0, 4, 0));
}

static void columns_are_crossed(void **state) {
  const Tensor *crosses =
      run_op("SparseCrossV2",
             TENSORS(INDICES, LETTERS, DENSE_SHAPE, LONGS(SHAPE(3, 2), 1, 2, 3, 4, 5, 6),
                     STRINGS(SCALAR, "-")),
             ATTRS(int_attr("N", 1), types_attr("sparse_types", (DType[]){DT_STRING}, 1),
                   types_attr("dense_types", (DType[]){DT_INT64}, 1)));
  assert_tensor_equal(&crosses[1], STRINGS(SHAPE(6), "a-1", "a-2", "b-1", "b-2", "c-5", "c-6"));
  assert_tensor_equal(&crosses[2], LONGS(SHAPE(2), 3, 4));
}

static void ragged_rows_are_picked_and_padded(void **state) {
  const Tensor *picked = run_op("RaggedGather", TENSORS(SPLITS, LETTERS, INTS(SHAPE(3), 2, 1, 0)),
                                ATTRS(int_attr("OUTPUT_RAGGED_RANK", 1)));
  assert_tensor_equal(&picked[0], LONGS(SHAPE(4), 0, 1, 1, 3));
  assert_tensor_equal(&picked[1], STRINGS(SHAPE(3), "c", "a", "b"));
  const Tensor *sparse =
      run_op("RaggedTensorToSparse", TENSORS(LONGS(SHAPE(3), 0, 1, 3), SPLITS, LETTERS), NO_ATTRS);
  assert_tensor_equal(&sparse[0], LONGS(SHAPE(3, 3), 0, 0, 0, 0, 0, 1, 1, 1, 0));
  assert_tensor_equal(&sparse[2], LONGS(SHAPE(3), 2, 2, 2));
  const Bytes types[] = {bytes_of("FIRST_DIM_SIZE"), bytes_of("VALUE_ROWIDS")};
  assert_tensor_equal(
      run_op("RaggedTensorToTensor",
             TENSORS(LONGS(SCALAR, -1), LETTERS, STRINGS(SCALAR, "_"), LONGS(SCALAR, 3),
                     LONGS(SHAPE(3), 0, 0, 2)),
             ATTRS((Attr){"row_partition_types", ATTR_STRING, true, 2, .strings = types})),
      STRINGS(SHAPE(3, 2), "a", "b", "_", "_", "c", "_"));
  const Tensor *ranges =
      run_op("RaggedRange", TENSORS(INTS(SHAPE(2), 0, 9), INTS(SCALAR, 5), INTS(SHAPE(2), 2, -3)),
             NO_ATTRS);
  assert_tensor_equal(&ranges[1], INTS(SHAPE(5), 0, 2, 4, 9, 6));
  assert_op_fails("RaggedTensorToSparse", TENSORS(LONGS(SHAPE(2), 0, 4), LETTERS), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "row split 1 is 4");
}

// The hashes are what TensorFlow 2.19.1 gives.
static void crosses_are_hashed(void **state) {
  const Tensor *indices = LONGS(SHAPE(3, 2), 0, 0, 1, 0, 1, 1), *shape = LONGS(SHAPE(2), 2, 2);
  const Tensor *dense = LONGS(SHAPE(2, 1), 7, 8);
  const Attr sparse_types = types_attr("sparse_types", (DType[]){DT_STRING}, 1);
  const Attr dense_types = types_attr("dense_types", (DType[]){DT_INT64}, 1);
  const Tensor *keyed =
      run_op("SparseCross", TENSORS(indices, LETTERS, shape, dense),
             ATTRS(int_attr("N", 1), sparse_types, dense_types, bool_attr("hashed_output", true),
                   int_attr("num_buckets", 1000), int_attr("hash_key", 5),
                   type_attr("out_type", DT_INT64), type_attr("internal_type", DT_INT64)));
  assert_tensor_equal(&keyed[1], LONGS(SHAPE(3), 799, 612, 249));
  const Tensor *salted = run_op("SparseCrossHashed",
                                TENSORS(indices, LETTERS, shape, dense, LONGS(SCALAR, 1000),
                                        TENSOR(DT_BOOL, SCALAR, 0), LONGS(SHAPE(2), 1, 2)),
                                ATTRS(int_attr("N", 1), sparse_types, dense_types));
  assert_tensor_equal(&salted[1], LONGS(SHAPE(3), 501, 434, 163));
}

static void ragged_rows_are_crossed_in_the_order_given(void **state) {
  const DType string[] = {DT_STRING}, int64[] = {DT_INT64};
  const Tensor *crosses = run_op(
      "RaggedCross", TENSORS(LETTERS, SPLITS, STRINGS(SHAPE(3, 1), "x", "y", "z")),
      ATTRS(int_attr("Nsparse", 0), string_attr("input_order", "DR"),
            bool_attr("hashed_output", false), int_attr("num_buckets", 0), int_attr("hash_key", 0),
            types_attr("ragged_values_types", string, 1),
            types_attr("ragged_splits_types", int64, 1),
            types_attr("sparse_values_types", string, 0), types_attr("dense_types", string, 1),
            type_attr("out_values_type", DT_STRING), type_attr("out_row_splits_type", DT_INT64)));
  assert_tensor_equal(&crosses[0], STRINGS(SHAPE(3), "x_X_a", "x_X_b", "z_X_c"));
  assert_tensor_equal(&crosses[1], SPLITS);
}

static void entries_are_sliced_counted_and_unfilled(void **state) {
  const Tensor *box = run_op(
      "SparseSlice", TENSORS(MATRIX, LONGS(SHAPE(2), 0, 2), LONGS(SHAPE(2), 2, 9)), NO_ATTRS);
  assert_tensor_equal(&box[0], LONGS(SHAPE(1, 2), 0, 0));
  assert_tensor_equal(&box[1], FLOATS(SHAPE(1), 2));
  assert_tensor_equal(&box[2], LONGS(SHAPE(2), 2, 1));
  assert_tensor_equal(run_op("SparseBincount",
                             TENSORS(INDICES, INTS(SHAPE(3), 1, 1, 0), DENSE_SHAPE, INTS(SCALAR, 2),
                                     FLOATS(SHAPE(3), 1, 2, 4)),
                             NO_ATTRS),
                      FLOATS(SHAPE(3, 2), 0, 3, 0, 0, 4, 0));
  const Tensor *gradients =
      run_op("SparseFillEmptyRowsGrad",
             TENSORS(LONGS(SHAPE(2), 3, 0), FLOATS(SHAPE(4), 1, 2, 4, 8)), NO_ATTRS);
  assert_tensor_equal(&gradients[0], FLOATS(SHAPE(2), 8, 1));
  assert_tensor_equal(&gradients[1], FLOATS(SCALAR, 6));
}

TEST_MAIN(cmocka_unit_test(crosses_are_hashed),
          cmocka_unit_test(ragged_rows_are_crossed_in_the_order_given),
          cmocka_unit_test(entries_are_sliced_counted_and_unfilled),
          cmocka_unit_test(entries_are_moved), cmocka_unit_test(split_parts_join_again),
          cmocka_unit_test(entries_have_arithmetic), cmocka_unit_test(columns_are_crossed),
          cmocka_unit_test(ragged_rows_are_picked_and_padded))
