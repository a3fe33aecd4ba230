// Ops that bring data in: from files, data sets, records and generators.
#include "support/files.h"
#include "support/wire.h"

#include "tensor/string_element.h"

static void a_file_is_written_and_read_whole(void **state) {
  const char *path = scratch_path("new/text");
  run_op("WriteFile", TENSORS(STRINGS(SCALAR, path), STRINGS(SCALAR, "two\nlines")), NO_ATTRS);
  assert_tensor_equal(run_op("ReadFile", TENSORS(STRINGS(SCALAR, path)), NO_ATTRS),
                      STRINGS(SCALAR, "two\nlines"));
  assert_op_fails("ReadFile", TENSORS(STRINGS(SCALAR, scratch_path("absent"))), NO_ATTRS,
                  CODE_NOT_FOUND, "absent");
}

static void an_iterator_walks_through_batches(void **state) {
  const Shape any = {.rank = UNKNOWN};
  const Attrs attrs = ATTRS(types_attr("output_types", &(DType){DT_INT32}, 1),
                            (Attr){"output_shapes", ATTR_SHAPE, true, 1, .shapes = &any},
                            string_attr("shared_name", ""), string_attr("container", ""));
  const Tensor *numbers = INTS(SHAPE(3), 4, 5, 6),
               *iterator = run_op("IteratorV2", NO_TENSORS, attrs);
  assert_op_fails("IteratorGetNext", TENSORS(iterator), attrs, CODE_FAILED_PRECONDITION,
                  "MakeIterator");
  const Tensor *rows = run_op("TensorSliceDataset", TENSORS(numbers), attrs);
  run_op("MakeIterator", TENSORS(rows, iterator), NO_ATTRS);
  assert_tensor_equal(run_op("IteratorGetNext", TENSORS(iterator), attrs), INTS(SCALAR, 4));
  for (int drops = 0; drops < 2; drops++) {
    const Tensor *batches = run_op(
        "BatchDatasetV2", TENSORS(rows, LONGS(SCALAR, 2), TENSOR(DT_BOOL, SCALAR, drops)), attrs);
    run_op("MakeIterator", TENSORS(batches, iterator), NO_ATTRS);
    assert_tensor_equal(run_op("IteratorGetNext", TENSORS(iterator), attrs), INTS(SHAPE(2), 4, 5));
    if (!drops)
      assert_tensor_equal(run_op("IteratorGetNext", TENSORS(iterator), attrs), INTS(SHAPE(1), 6));
    assert_op_fails("IteratorGetNext", TENSORS(iterator), attrs, CODE_OUT_OF_RANGE, "ended");
  }
  run_op("MakeIterator", TENSORS(run_op("TensorDataset", TENSORS(numbers), attrs), iterator),
         NO_ATTRS);
  assert_tensor_equal(run_op("IteratorGetNext", TENSORS(iterator), attrs), numbers);
}

static void older_parsers_read_feature_lists(void **state) {
  const Bytes steps =
      JOIN(MESSAGE(1, MESSAGE(3, wire_int(1, 7))), MESSAGE(1, MESSAGE(3, wire_int(1, 8))));
  const Tensor *record = STRINGS(SCALAR, "");
  assert_true(
      string_set(record->data, MESSAGE(2, MESSAGE(1, wire_text(1, "ids"), wire_bytes(2, steps)))));
  const Shape shapes[2] = {{0}};
  const Bytes names[] = {bytes_of("ids"), bytes_of("absent")};
  const Attrs attrs =
      ATTRS(int_attr("Ncontext_sparse", 0), int_attr("Ncontext_dense", 0),
            int_attr("Nfeature_list_sparse", 0), int_attr("Nfeature_list_dense", 2),
            types_attr("feature_list_dense_types", (DType[]){DT_INT64, DT_INT64}, 2),
            (Attr){"feature_list_dense_shapes", ATTR_SHAPE, true, 2, .shapes = shapes},
            (Attr){"feature_list_dense_keys", ATTR_STRING, true, 2, .strings = names},
            (Attr){"feature_list_dense_missing_assumed_empty", ATTR_STRING, true, 1,
                   .strings = names + 1},
            (Attr){"context_sparse_keys", ATTR_STRING, true, .count = 0},
            (Attr){"context_dense_keys", ATTR_STRING, true, .count = 0},
            (Attr){"feature_list_sparse_keys", ATTR_STRING, true, .count = 0});
  const Tensor *ids = STRINGS(SCALAR, "ids"), *absent = STRINGS(SCALAR, "absent");
  const Tensor *single =
      run_op("ParseSingleSequenceExample",
             TENSORS(record, STRINGS(SHAPE(1), "absent"), ids, absent, ids), attrs);
  assert_tensor_equal(&single[0], LONGS(SHAPE(2), 7, 8));
  assert_int_equal(tensor_count(&single[1]), 0);
  assert_op_fails("ParseSingleSequenceExample",
                  TENSORS(record, STRINGS(SHAPE(1), "ids"), ids, absent, ids), attrs,
                  CODE_INVALID_ARGUMENT, "lacks the feature list 'absent'");
  const Tensor *batch = run_op("ParseSequenceExample",
                               TENSORS(run_op("Pack", TENSORS(record), NO_ATTRS), ids), attrs);
  assert_tensor_equal(&batch[0], LONGS(SHAPE(1, 2), 7, 8));
  assert_tensor_equal(&batch[2], LONGS(SHAPE(1), 2));
  assert_tensor_equal(&batch[3], LONGS(SHAPE(1), 0));
}

static void a_generator_moves_past_what_it_gives(void **state) {
  const Attrs attrs = ATTRS(type_attr("dtype", DT_INT64), shape_attr("shape", &SHAPE(3)));
  const Tensor *generator = run_op("VarHandleOp", NO_TENSORS, attrs),
               *start = LONGS(SHAPE(3), -256, 4, 9);
  run_op("AssignVariableOp", TENSORS(generator, start), NO_ATTRS);
  assert_tensor_equal(
      run_op("RngReadAndSkip", TENSORS(generator, INTS(SCALAR, 1), TENSOR(DT_UINT64, SCALAR, 3)),
             NO_ATTRS),
      start);
  assert_tensor_equal(run_op("ReadVariableOp", TENSORS(generator), attrs),
                      LONGS(SHAPE(3), 512, 5, 9));
}

TEST_MAIN(cmocka_unit_test(a_file_is_written_and_read_whole),
          cmocka_unit_test(an_iterator_walks_through_batches),
          cmocka_unit_test(older_parsers_read_feature_lists),
          cmocka_unit_test(a_generator_moves_past_what_it_gives))
