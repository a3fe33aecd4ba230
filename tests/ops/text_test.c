// The ops on strings. The hashes are what TensorFlow 2.19.1 gives.
#include "support/ops.h"
#include "support/wire.h"

#define ONE(text) STRINGS(SCALAR, text)
#define LONG_WORD "a word that is too long to be kept in place"

static void strings_are_split_and_joined(void **state) {
  const Tensor *lines = STRINGS(SHAPE(3), "a  b,c", "", " " LONG_WORD);
  const Tensor *words =
      run_op("StringSplitV2", TENSORS(lines, ONE("")), ATTRS(int_attr("maxsplit", 1)));
  assert_tensor_equal(&words[0], LONGS(SHAPE(4, 2), 0, 0, 0, 1, 2, 0, 2, 1));
  assert_tensor_equal(&words[1], STRINGS(SHAPE(4), "a", "b,c", "a", &LONG_WORD[2]));
  assert_tensor_equal(&words[2], LONGS(SHAPE(2), 3, 2));
  assert_tensor_equal(&run_op("StringSplit", TENSORS(STRINGS(SHAPE(1), "a, b,"), ONE(", ")),
                              ATTRS(bool_attr("skip_empty", false)))[1],
                      STRINGS(SHAPE(4), "a", "", "b", ""));
  assert_tensor_equal(&run_op("StringSplitV2", TENSORS(STRINGS(SHAPE(1), "a b"), ONE(" ")),
                              ATTRS(int_attr("maxsplit", 0)))[1],
                      STRINGS(SHAPE(1), "a b"));
  const Tensor *square = STRINGS(SHAPE(2, 2), "a", "b", "c", "d");
  assert_tensor_equal(run_op("ReduceJoin", TENSORS(square, INTS(SHAPE(2), 0, 1)), NO_ATTRS),
                      ONE("acbd"));
  assert_tensor_equal(run_op("UnsortedSegmentJoin",
                             TENSORS(STRINGS(SHAPE(4), "", "b", "c", "d"),
                                     INTS(SHAPE(4), 1, 1, 0, 1), INTS(SCALAR, 2)),
                             ATTRS(string_attr("separator", "-"))),
                      STRINGS(SHAPE(2), "c", "b-d"));
  const Tensor *grams =
      run_op("StringNGrams", TENSORS(STRINGS(SHAPE(3), "a", "b", "c"), LONGS(SHAPE(3), 0, 2, 3)),
             ATTRS(string_attr("separator", "|"), ints_attr("ngram_widths", (int64_t[]){2}, 1),
                   string_attr("left_pad", "<"), string_attr("right_pad", ">"),
                   int_attr("pad_width", -1), bool_attr("preserve_short_sequences", false)));
  assert_tensor_equal(&grams[0], STRINGS(SHAPE(5), "<|a", "a|b", "b|>", "<|c", "c|>"));
  assert_tensor_equal(&grams[1], LONGS(SHAPE(3), 0, 3, 5));
}

static void characters_are_understood(void **state) {
  const Attr in_characters = string_attr("unit", "UTF8_CHAR"),
             utf8 = string_attr("encoding", "utf-8");
  assert_tensor_equal(run_op("StringLength", TENSORS(ONE("né€")), ATTRS(in_characters)),
                      INTS(SCALAR, 3));
  assert_tensor_equal(
      run_op("Substr", TENSORS(ONE("né€s"), INTS(SHAPE(2), 1, -2), INTS(SHAPE(2), 2, 9)),
             ATTRS(in_characters)),
      STRINGS(SHAPE(2), "é€", "€s"));
  assert_op_fails("Substr", TENSORS(ONE("ab"), INTS(SCALAR, 3), INTS(SCALAR, 1)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "pos 3 is out of range");
  assert_tensor_equal(run_op("StringUpper", TENSORS(ONE("straße é")), ATTRS(utf8)),
                      ONE("STRASSE É"));
  assert_tensor_equal(run_op("StringLower", TENSORS(ONE("ΣΟΦΟΣ A")), ATTRS(utf8)), ONE("σοφος a"));
  assert_tensor_equal(run_op("StringLower", TENSORS(ONE("ÉA")), NO_ATTRS), ONE("Éa"));
  const Tensor *codes = run_op("UnicodeDecodeWithOffsets", TENSORS(ONE("é\xe2\x82z")),
                               ATTRS(string_attr("input_encoding", "UTF-8")));
  assert_tensor_equal(&codes[1], INTS(SHAPE(3), 0xe9, 0xfffd, 'z'));
  assert_tensor_equal(&codes[2], LONGS(SHAPE(3), 0, 2, 4));
  assert_tensor_equal(run_op("UnicodeTranscode", TENSORS(ONE("\x80 5")),
                             ATTRS(string_attr("input_encoding", "windows-1252"),
                                   string_attr("output_encoding", "UTF-8"))),
                      ONE("€ 5"));
  assert_tensor_equal(
      run_op("UnicodeEncode", TENSORS(INTS(SHAPE(2), 0x1f60a, -1), LONGS(SHAPE(2), 0, 2)),
             ATTRS(string_attr("output_encoding", "UTF-16-BE"))),
      STRINGS(SHAPE(1), "\xd8\x3d\xde\x0a\xff\xfd"));
}

static void assert_replaced(const char *text, const char *pattern, const char *rewrite,
                            const char *expected) {
  assert_tensor_equal(
      run_op("RegexReplace", TENSORS(ONE(text), ONE(pattern), ONE(rewrite)), NO_ATTRS),
      ONE(expected));
}

static void patterns_mean_what_they_do_in_re2(void **state) {
  assert_replaced("one two", "(\\w+) (\\w+)", "\\2\\\\\\1", "two\\one");
  assert_replaced("baaé", "a*", "-", "-b-é-");
  assert_replaced("a\n", "a$", "x", "a\n");
  assert_replaced("a\v b", "\\s", "", "a\vb");
  assert_replaced("a-.!", "[\\w-.]", "", "!");
  assert_replaced("aa{,2}", "a{,2}", "", "a");
  assert_replaced("αb", "\\p{Greek}", "", "b");
  assert_tensor_equal(
      run_op("StaticRegexFullMatch", TENSORS(STRINGS(SHAPE(4), "a", "ab", "abc", "a\xff")),
             ATTRS(string_attr("pattern", "a|ab"))),
      TENSOR(DT_BOOL, SHAPE(4), 1, 1, 0, 0));
  assert_op_fails("RegexFullMatch", TENSORS(ONE("a"), ONE("a[")), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "'a[' is invalid");
  assert_op_fails("RegexFullMatch",
                  TENSORS(ONE("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaacb"), ONE("(a+)+b")),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "match limit");
}

static void numbers_pass_through_text(void **state) {
  assert_tensor_equal(
      run_op("AsString", TENSORS(FLOATS(SHAPE(2), 3.14159, -2)),
             ATTRS(int_attr("precision", 2), int_attr("width", 6), string_attr("fill", "0"))),
      STRINGS(SHAPE(2), "003.14", "-02.00"));
  assert_tensor_equal(run_op("AsString", TENSORS(LONGS(SHAPE(2), 0, -0x1p63)), NO_ATTRS),
                      STRINGS(SHAPE(2), "0", "-9223372036854775808"));
  assert_tensor_equal(
      run_op("StringToNumber", TENSORS(STRINGS(SHAPE(3), " 0.1", "-2e3", "16777217")), NO_ATTRS),
      FLOATS(SHAPE(3), 0.1, -2000, 16777216));
  assert_op_fails("StringToNumber", TENSORS(ONE("2147483648")),
                  ATTRS(type_attr("out_type", DT_INT32)), CODE_INVALID_ARGUMENT,
                  "not a valid int32");
  assert_op_fails("StringToNumber", TENSORS(ONE("1,5")), NO_ATTRS, CODE_INVALID_ARGUMENT, "'1,5'");
  assert_tensor_equal(run_op("StringFormat", TENSORS(INTS(SHAPE(2, 3), 1, 2, 3, 4, 5, 6)),
                             ATTRS(string_attr("template", "x=%s."), int_attr("summarize", 1))),
                      ONE("x=[[1 ... 3]\n [4 ... 6]]."));
}

static void encodings_are_read(void **state) {
  assert_tensor_equal(run_op("EncodeBase64", TENSORS(ONE("\xfb\xff")), NO_ATTRS), ONE("-_8"));
  assert_tensor_equal(run_op("DecodeBase64", TENSORS(ONE("-_8=")), NO_ATTRS), ONE("\xfb\xff"));
  assert_op_fails("DecodeBase64", TENSORS(ONE("+/8=")), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "web-safe");
  assert_tensor_equal(
      run_op("DecodeRaw", TENSORS(ONE("\1\2")),
             ATTRS(type_attr("out_type", DT_INT16), bool_attr("little_endian", false))),
      TENSOR(DT_INT16, SHAPE(1), 258));
  const Tensor *words = STRINGS(SHAPE(2), "a", LONG_WORD);
  assert_tensor_equal(
      run_op("ParseTensor", TENSORS(run_op("SerializeTensor", TENSORS(words), NO_ATTRS)),
             ATTRS(type_attr("out_type", DT_STRING))),
      words);
  const Tensor *fields =
      run_op("DecodeCSV",
             TENSORS(STRINGS(SHAPE(2), "\"a,\"\"b\",", "c,2"), ONE(""), INTS(SCALAR, 7)), NO_ATTRS);
  assert_tensor_equal(&fields[0], STRINGS(SHAPE(2), "a,\"b", "c"));
  assert_tensor_equal(&fields[1], INTS(SHAPE(2), 7, 2));
  assert_op_fails("DecodeCSV", TENSORS(ONE("a,b"), ONE("")), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "expected 1 fields");
}

static void hashes_are_tensorflows(void **state) {
  const Tensor *words = STRINGS(SHAPE(4), "a", "b", "c", "d");
  const Attr ten = int_attr("num_buckets", 10);
  assert_tensor_equal(run_op("StringToHashBucketFast", TENSORS(words), ATTRS(ten)),
                      LONGS(SHAPE(4), 9, 2, 2, 5));
  const Tensor *three = STRINGS(SHAPE(3), "a", "b", "c");
  assert_tensor_equal(run_op("StringToHashBucket", TENSORS(three), ATTRS(ten)),
                      LONGS(SHAPE(3), 8, 0, 7));
  assert_tensor_equal(run_op("StringToHashBucketStrong", TENSORS(three),
                             ATTRS(ten, ints_attr("key", (int64_t[]){98765, 132}, 2))),
                      LONGS(SHAPE(3), 4, 2, 8));
}

// {n: [5, 300], w: ["hi"]}, and {n: [7]} with its number not packed.
#define FIRST "\x0a\x1b\x0a\x0c\x0a\1n\x12\7\x1a\5\x0a\3\5\xac\2\x0a\x0b\x0a\1w\x12\6\x0a\4\x0a\2hi"
#define SECOND "\x0a\x0b\x0a\x09\x0a\1n\x12\4\x1a\2\x08\7"

static Tensors example_inputs(const char *second, const Tensor *fallback) {
  static const Tensor *inputs[6];
  const Tensor *numbers = STRINGS(SHAPE(1), "n");
  memcpy(inputs,
         TENSORS(STRINGS(SHAPE(2), FIRST, second), ONE(""), numbers, STRINGS(SHAPE(1), "w"),
                 numbers, fallback)
             .items,
         sizeof inputs);
  return (Tensors){inputs, 6};
}

static void examples_are_parsed(void **state) {
  const DType int64[] = {DT_INT64};
  const Attrs attrs =
      ATTRS(int_attr("num_sparse", 1), types_attr("sparse_types", int64, 1),
            types_attr("ragged_value_types", int64, 1), types_attr("ragged_split_types", int64, 1),
            (Attr){"dense_shapes", ATTR_SHAPE, true, 1, .shapes = &SCALAR});
  const Tensor *parsed = run_op("ParseExampleV2", example_inputs(SECOND, ONE("none")), attrs);
  assert_tensor_equal(&parsed[0], LONGS(SHAPE(3, 2), 0, 0, 0, 1, 1, 0));
  assert_tensor_equal(&parsed[1], LONGS(SHAPE(3), 5, 300, 7));
  assert_tensor_equal(&parsed[2], LONGS(SHAPE(2), 2, 2));
  assert_tensor_equal(&parsed[3], STRINGS(SHAPE(2), "hi", "none"));
  assert_tensor_equal(&parsed[5], LONGS(SHAPE(3), 0, 2, 3));
  assert_op_fails("ParseExampleV2", example_inputs(SECOND, test_strings(SHAPE(0), NULL)), attrs,
                  CODE_INVALID_ARGUMENT, "record 1 lacks feature 'w'");
  assert_op_fails("ParseExampleV2", example_inputs(SECOND, FLOATS(SCALAR, 0)), attrs,
                  CODE_INVALID_ARGUMENT, "'w' must hold float32, but holds string");
  assert_op_fails("ParseExampleV2", example_inputs("\x0a\x0b\x0a", ONE("")), attrs,
                  CODE_INVALID_ARGUMENT, "record 1 is not a serialized tf.Example");
}

static void rows_have_fingerprints(void **state) {
  assert_tensor_equal(
      run_op("Fingerprint", TENSORS(STRINGS(SHAPE(2, 2), "a", "b", "c", "d"), ONE("farmhash64")),
             NO_ATTRS),
      TENSOR(DT_UINT8, SHAPE(2, 8), 122, 64, 59, 169, 136, 60, 55, 83, 52, 252, 224, 38, 64, 226,
             155, 60));
  assert_tensor_equal(
      run_op("Fingerprint", TENSORS(INTS(SHAPE(1, 2), 1, 2), ONE("farmhash64")), NO_ATTRS),
      TENSOR(DT_UINT8, SHAPE(1, 8), 76, 18, 253, 133, 168, 204, 240, 10));
}

// A byte-order mark, U+4E2D, the two halves of U+1F601, and a half on its own.
static void utf16_is_read_in_either_order(void **state) {
  const Tensor *texts = STRINGS(SHAPE(2), "\xfe\xff\x4e\x2d\xd8\x3d\xde\x01\xde\x01",
                                "\xff\xfe\x2d\x4e\x3d\xd8\x01\xde");
  assert_tensor_equal(run_op("UnicodeTranscode", TENSORS(texts),
                             ATTRS(string_attr("input_encoding", "UTF-16"),
                                   string_attr("output_encoding", "UTF-8"))),
                      STRINGS(SHAPE(2), "\u4e2d\U0001f601\ufffd", "\u4e2d\U0001f601"));
}

static Bytes int_feature(int number, int64_t value) {
  return MESSAGE(number, MESSAGE(3, wire_int(1, value)));
}

static void sequence_examples_are_parsed(void **state) {
  const Bytes context = MESSAGE(1, MESSAGE(1, wire_text(1, "id"), int_feature(2, 9)));
  const Bytes steps =
      MESSAGE(2, MESSAGE(1, wire_text(1, "x"), MESSAGE(2, int_feature(1, 4), int_feature(1, 5))));
  const Tensor *records = STRINGS(SHAPE(2), arena_text(test_arena(), JOIN(context, steps)),
                                  arena_text(test_arena(), context));
  const Tensor *none = test_strings(SHAPE(0), NULL);
  const DType int64[] = {DT_INT64};
  const Attrs attrs =
      ATTRS(types_attr("Tcontext_dense", int64, 1), int_attr("Nfeature_list_dense", 1),
            types_attr("feature_list_dense_types", int64, 1),
            (Attr){"context_dense_shapes", ATTR_SHAPE, true, 1, .shapes = &SCALAR},
            (Attr){"feature_list_dense_shapes", ATTR_SHAPE, true, 1, .shapes = &SCALAR});
  const Tensor *inputs[] = {records,
                            none,
                            none,
                            STRINGS(SHAPE(1), "id"),
                            none,
                            none,
                            STRINGS(SHAPE(1), "x"),
                            none,
                            TENSOR(DT_BOOL, SHAPE(1), 1),
                            LONGS(SCALAR, 0)};
  const Tensor *parsed = run_op("ParseSequenceExampleV2", (Tensors){inputs, 10}, attrs);
  assert_tensor_equal(&parsed[0], LONGS(SHAPE(2), 9, 9));
  assert_tensor_equal(&parsed[1], LONGS(SHAPE(2, 2), 4, 5, 0, 0));
  assert_tensor_equal(&parsed[2], LONGS(SHAPE(2), 2, 0));
  inputs[8] = TENSOR(DT_BOOL, SHAPE(1), 0);
  assert_op_fails("ParseSequenceExampleV2", (Tensors){inputs, 10}, attrs, CODE_INVALID_ARGUMENT,
                  "'x'");
}

TEST_MAIN(cmocka_unit_test(rows_have_fingerprints), cmocka_unit_test(utf16_is_read_in_either_order),
          cmocka_unit_test(sequence_examples_are_parsed),
          cmocka_unit_test(strings_are_split_and_joined),
          cmocka_unit_test(characters_are_understood),
          cmocka_unit_test(patterns_mean_what_they_do_in_re2),
          cmocka_unit_test(numbers_pass_through_text), cmocka_unit_test(encodings_are_read),
          cmocka_unit_test(hashes_are_tensorflows), cmocka_unit_test(examples_are_parsed))
