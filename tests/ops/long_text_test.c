// Ops on text and on sparse tensors whose work is far more than their inputs' size.
#include "support/interrupts.h"
#include "support/ops.h"

#include "base/macros.h"
#include "ops/sparse/entries.h"

#define ONE(text) STRINGS(SCALAR, text)

// The work would take minutes.
static void assert_times_out(const char *type, Tensors inputs, Attrs attrs) {
  time_out_after(10);
  assert_op_fails(type, inputs, attrs, CODE_DEADLINE_EXCEEDED, "time-out");
  never_time_out();
}

static char *repeated(const char *piece, size_t count) {
  const size_t size = strlen(piece);
  char *text = ARENA_NEW(test_arena(), char, count *size + 1);
  for (size_t i = 0; i < count * size; i++) text[i] = piece[i % size];
  return text;
}

static const Tensor *zeros(DType type, Shape shape) {
  Tensor tensor;
  assert_true(tensor_create(&tensor, type, &shape, &(Error){0}));
  memset(tensor.data, 0, tensor_size(&tensor));
  return test_adopt(tensor);
}

static const Tensor *replaced(const char *text, const char *pattern, const char *rewrite) {
  return run_op("RegexReplace", TENSORS(ONE(text), ONE(pattern), ONE(rewrite)), NO_ATTRS);
}

static void one_search_stops(void **state) {
  // Each run of letters takes a million steps, which is below the limit for one start.
  const char *text = repeated("aaaaaaaaaaaaaaaaaaaacb", 50000);
  assert_times_out("RegexReplace", TENSORS(ONE(text), ONE("(a+)+b"), ONE("")), NO_ATTRS);
  assert_tensor_equal(replaced("aaaaaaaaaaaaaaaaaacb aab", "(a+)+b", "-"),
                      ONE("aaaaaaaaaaaaaaaaaacb -"));
}

// Searches go window by window, of which the first ends near 4,096 bytes.
static void matches_are_found_wherever_they_lie(void **state) {
  static const char *const fillers[] = {"x", "é", "€", "x\n"};
  static const char *const patterns[] = {"ab",           "a\\w",        "(?m)[ab]+$",
                                         "(?:c|a)b?\\z", "(?s)^(.*)ab", "(.*)ab"};
  for (int f = 0; f < COUNT_OF(fillers); f++) {
    const size_t middle = 4096 / strlen(fillers[f]);
    for (size_t count = middle - 2; count <= middle + 2; count++) {
      const char *start = repeated(fillers[f], count),
                 *text = arena_format(test_arena(), "%sab", start);
      for (int p = 0; p < COUNT_OF(patterns); p++)
        assert_tensor_equal(replaced(text, patterns[p], strstr(patterns[p], "(.*)") ? "\\1" : ""),
                            ONE(start));
      assert_tensor_equal(replaced(start, "$", "ab"), ONE(text));
    }
  }
}

static void string_ops_stop(void **state) {
  const Tensor *places = zeros(DT_INT32, SHAPE(300000));
  assert_times_out("Substr", TENSORS(ONE(repeated("é", 1 << 20)), places, places),
                   ATTRS(string_attr("unit", "UTF8_CHAR")));
  assert_times_out(
      "StringNGrams", TENSORS(STRINGS(SHAPE(1), "a"), LONGS(SHAPE(2), 0, 1)),
      ATTRS(string_attr("separator", ""), ints_attr("ngram_widths", (int64_t[]){200000}, 1),
            string_attr("left_pad", ""), string_attr("right_pad", ""), int_attr("pad_width", -1),
            bool_attr("preserve_short_sequences", false)));
}

static void sparse_ops_stop(void **state) {
  enum { LENGTH = 1 << 17 };
  const Tensor *indices = zeros(DT_INT64, SHAPE(LENGTH, 2)),
               *values = zeros(DT_INT32, SHAPE(LENGTH)), *shape = LONGS(SHAPE(2), 1, LENGTH);
  time_out_after(300);  // Leaves time for the sort that comes first.
  assert_op_fails("EditDistance", TENSORS(indices, values, shape, indices, values, shape), NO_ATTRS,
                  CODE_DEADLINE_EXCEEDED, "time-out");
  assert_times_out("SparseCrossV2", TENSORS(zeros(DT_INT64, SHAPE(1LL << 50, 0)), ONE("-")),
                   ATTRS(int_attr("N", 0), types_attr("sparse_types", (DType[]){DT_INT64}, 0),
                         types_attr("dense_types", (DType[]){DT_INT64}, 1)));
}

static int compare_numbers(const void *a, const void *b) {
  return *(const int32_t *)a - *(const int32_t *)b;
}

static void a_long_sort_is_right_and_stops(void **state) {
  enum { PRIME = 70001 };
  int32_t *numbers = ARENA_NEW(test_arena(), int32_t, PRIME);
  for (int32_t i = 0; i < PRIME; i++) numbers[i] = i * 12345 % PRIME;
  Error error;
  assert_ok(sort_items(numbers, PRIME, sizeof *numbers, compare_numbers, test_arena(), &error),
            &error);
  for (int32_t i = 0; i < PRIME; i++) assert_int_equal(numbers[i], i);
  assert_stops(sort_items(numbers, PRIME, sizeof *numbers, compare_numbers, test_arena(), &error),
               &error);
}

static void row_splits_never_wrap(void **state) {
  const Attrs attrs = ATTRS(int_attr("OUTPUT_RAGGED_RANK", 1));
  assert_op_fails(
      "RaggedGather",
      TENSORS(INTS(SHAPE(2), 0, 1 << 30), zeros(DT_FLOAT, SHAPE(1 << 30, 0)), INTS(SHAPE(2), 0, 0)),
      attrs, CODE_INVALID_ARGUMENT, "must be int64");
  assert_op_fails("RaggedGather",
                  TENSORS(LONGS(SHAPE(2), 0, 0x1p56), zeros(DT_FLOAT, SHAPE(1LL << 56, 0)),
                          zeros(DT_INT32, SHAPE(256))),
                  attrs, CODE_INVALID_ARGUMENT, "2^63");
}

TEST_MAIN(cmocka_unit_test(one_search_stops), cmocka_unit_test(matches_are_found_wherever_they_lie),
          cmocka_unit_test(string_ops_stop), cmocka_unit_test(sparse_ops_stop),
          cmocka_unit_test(a_long_sort_is_right_and_stops), cmocka_unit_test(row_splits_never_wrap))
