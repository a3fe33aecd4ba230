// Lookup tables.
#include "support/files.h"

#define TYPES(key, value) type_attr("key_dtype", key), type_attr("value_dtype", value)
#define WORDS STRINGS(SHAPE(3), "cat", "bird", "dog")

static const Tensor *find(const Tensor *table, const Tensor *keys, const Tensor *fallback) {
  return run_op("LookupTableFindV2", TENSORS(table, keys, fallback), NO_ATTRS);
}

static const Tensor *new_vocabulary(void) {
  return run_op("AnonymousHashTable", NO_TENSORS, ATTRS(TYPES(DT_STRING, DT_INT64)));
}

static const Tensor *file_with(const char *text) {
  return STRINGS(SCALAR, write_whole(scratch_path("words.txt"), bytes_of(text)));
}

static void a_table_is_filled_once(void **state) {
  const Tensor *table = new_vocabulary(), *keys = STRINGS(SHAPE(2), "dog", "cat"),
               *absent = LONGS(SCALAR, -1);
  assert_op_fails("LookupTableFindV2", TENSORS(table, WORDS, absent), NO_ATTRS,
                  CODE_FAILED_PRECONDITION, "not initialized");
  assert_op_fails("InitializeTableV2",
                  TENSORS(table, STRINGS(SHAPE(2), "a", "a"), LONGS(SHAPE(2), 1, 2)), NO_ATTRS,
                  CODE_FAILED_PRECONDITION, "'a' has two different values");
  for (int i = 0; i < 2; i++)
    run_op("InitializeTableV2", TENSORS(table, keys, LONGS(SHAPE(2), 4, 5)), NO_ATTRS);
  assert_tensor_equal(find(table, WORDS, absent), LONGS(SHAPE(3), 5, -1, 4));
  assert_op_fails("InitializeTableV2", TENSORS(table, keys, LONGS(SHAPE(2), 4, 6)), NO_ATTRS,
                  CODE_FAILED_PRECONDITION, "already initialized");
  assert_op_fails("LookupTableFindV2", TENSORS(table, absent, absent), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "maps string to int64");
}

static void a_vocabulary_is_read_from_a_file(void **state) {
  const Attrs by_line =
      ATTRS(int_attr("key_index", -2), int_attr("value_index", -1), int_attr("offset", 10));
  const Tensor *table = new_vocabulary();
  assert_op_fails("InitializeTableFromTextFileV2", TENSORS(table, file_with("a\n\nb\n")), by_line,
                  CODE_INVALID_ARGUMENT, "line 2 of");
  run_op("InitializeTableFromTextFileV2", TENSORS(table, file_with("dog\r\ncat\r\n")), by_line);
  assert_tensor_equal(find(table, WORDS, LONGS(SCALAR, 0)), LONGS(SHAPE(3), 11, 0, 10));
  table = new_vocabulary();
  run_op("InitializeTableFromTextFileV2", TENSORS(table, file_with("7\tcat\n8\tbird\n9\tdog")),
         ATTRS(int_attr("key_index", 1), int_attr("value_index", 0), int_attr("vocab_size", 2)));
  assert_tensor_equal(find(table, WORDS, LONGS(SCALAR, 0)), LONGS(SHAPE(3), 7, 8, 0));
}

// Against a plain array, while the table grows and its slots move.
static void a_mutable_table_keeps_the_latest_values(void **state) {
  enum { KEYS = 100, BATCH = 20 };
  const Tensor *table =
      run_op("AnonymousMutableHashTable", NO_TENSORS, ATTRS(TYPES(DT_INT64, DT_INT64)));
  double all_keys[KEYS], expected[KEYS];
  for (int i = 0; i < KEYS; i++) {
    all_keys[i] = i;
    expected[i] = -1;
  }
  for (int round = 0; round < 60; round++) {
    const Tensor *keys = random_tensor(DT_INT64, SHAPE(BATCH)),
                 *values = random_tensor(DT_INT64, SHAPE(BATCH));
    const bool removes = round % 3 == 2;
    run_op(removes ? "LookupTableRemoveV2" : "LookupTableInsertV2",
           removes ? TENSORS(table, keys) : TENSORS(table, keys, values), NO_ATTRS);
    for (int i = 0; i < BATCH; i++)
      expected[tensor_int(keys, i)] = removes ? -1 : tensor_real(values, i);
    assert_tensor_equal(
        find(table, test_tensor(DT_INT64, SHAPE(KEYS), all_keys, KEYS), LONGS(SCALAR, -1)),
        test_tensor(DT_INT64, SHAPE(KEYS), expected, KEYS));
  }
}

static void a_dense_table_is_saved_as_buckets(void **state) {
  const Tensors marks = TENSORS(LONGS(SCALAR, -1), LONGS(SCALAR, -2));
  const Attrs attrs = ATTRS(TYPES(DT_INT64, DT_FLOAT), int_attr("initial_num_buckets", 4));
  const Tensor *table = run_op("AnonymousMutableDenseHashTable", marks, attrs),
               *keys = LONGS(SHAPE(2), 1, 5), *values = FLOATS(SHAPE(2), 10, 50);
  run_op("LookupTableInsertV2", TENSORS(table, keys, values), NO_ATTRS);
  const Tensor *buckets =
      run_op("LookupTableExportV2", TENSORS(table),
             ATTRS(type_attr("Tkeys", DT_INT64), type_attr("Tvalues", DT_FLOAT)));
  assert_tensor_equal(&buckets[0], LONGS(SHAPE(4, 1), -1, 1, 5, -1));
  table = run_op("AnonymousMutableDenseHashTable", marks, attrs);
  run_op("LookupTableImportV2", TENSORS(table, &buckets[0], &buckets[1]), NO_ATTRS);
  assert_tensor_equal(run_op("LookupTableSizeV2", TENSORS(table), NO_ATTRS), LONGS(SCALAR, 2));
  assert_tensor_equal(find(table, keys, FLOATS(SCALAR, 0)), values);
}

TEST_MAIN(cmocka_unit_test(a_table_is_filled_once),
          cmocka_unit_test(a_vocabulary_is_read_from_a_file),
          cmocka_unit_test(a_mutable_table_keeps_the_latest_values),
          cmocka_unit_test(a_dense_table_is_saved_as_buckets))
