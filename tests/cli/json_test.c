// Tensors to and from JSON.
#include "cli/json.h"

#include "support/ops.h"

// Reads the JSON and writes it again.
static bool reformat(const char *json, DType type, char *result, Error *error) {
  json_t *parsed = json_parse(bytes_of(json), error);
  Tensor tensor = {0};
  Text text = {0};
  const bool is_read = parsed && json_to_tensor(parsed, type, &SHAPE(-1, 4), &tensor, error) &&
                       text_append_json(&text, &tensor, error);
  if (is_read) snprintf(result, 512, "%s %s", shape_text(&tensor.shape).text, text.data);
  json_decref(parsed);
  tensor_release(&tensor);
  text_free(&text);
  return is_read;
}

static void values_survive_exactly(void **state) {
  static const struct {
    DType type;
    const char *given, *written;
  } cases[] = {
      {DT_INT64, "[9007199254740993, -9223372036854775808, 9223372036854775807, \"12\", 2.0]",
       "[5] [9007199254740993, -9223372036854775808, 9223372036854775807, 12, 2]"},
      {DT_UINT64, "18446744073709551615", "[] 18446744073709551615"},
      {DT_FLOAT, "[NaN, \"NaN\", -Infinity, Infinity, -0.0, 0.1, 3, 1e-45, 100000000000000000000]",
       "[9] [\"NaN\", \"NaN\", \"-Infinity\", \"Infinity\", -0.0, 0.1, 3.0, 1.4013e-45, 1e+20]"},
      {DT_DOUBLE, "[[0.30000000000000004], [1.2345678901234567890123]]",
       "[2,1] [[0.30000000000000004], [1.2345678901234567]]"},
      {DT_BOOL, "\xef\xbb\xbf[true,\r\n0]", "[2] [true, false]"},
      {DT_COMPLEX64, "[[1, -2], [0.5, 0]]", "[2] [[1.0, -2.0], [0.5, 0.0]]"},
      {DT_FLOAT, "[]", "[0,4] []"},
      {DT_STRING,
       "[\"größe \\\" NaN\", \"a\\u0000\", \"\\u009b\", {\"b64\": \"/wAB_g\"}, {\"b64\": "
       "\"aGk=\"}, \"\"]",
       "[6] [\"größe \\\" NaN\", \"a\\u0000\", \"\\u009B\", {\"b64\": \"/wAB/g==\"}, \"hi\", "
       "\"\"]"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    Error error;
    char result[512];
    assert_ok(reformat(cases[i].given, cases[i].type, result, &error), &error);
    assert_string_equal(result, cases[i].written);
  }
}

static void bad_values_are_named_with_their_place(void **state) {
  static const struct {
    DType type;
    const char *given, *message;
  } cases[] = {
      {DT_INT32, "[[1, 2], [3, 4.5]]", "at [1,1]: int32 cannot hold 4.5"},
      {DT_INT64, "9223372036854775808", "int64 cannot hold 9223372036854775808"},
      {DT_INT64, "-9223372036854775809", "-9223372036854775809"},
      {DT_INT64, "9007199254740993.0", "may have lost digits"},
      {DT_FLOAT, "1e39", "float32 cannot hold 1e+39"},
      {DT_FLOAT, "[[1, 2], [3]]", "at [1]: this array has the length 1"},
      {DT_FLOAT, "[1, [2]]", "expected a number, not an array"},
      {DT_FLOAT, "[\"1,234\"]", "expected a number with no quotes, not \"1,234\""},
      {DT_FLOAT, "[null]", "not null"},
      {DT_FLOAT, "[1,\n2,]", "line 2"},
      {DT_FLOAT, "[1, 2, ]", "remove the comma"},
      {DT_FLOAT, "// x\n[1]", "no comments"},
      {DT_FLOAT, "", "the text is empty"},
      {DT_FLOAT, "\xff\xfe[", "UTF-16"},
      {DT_FLOAT, "[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]", "16"},
      {DT_BOOL, "2", "bool cannot hold 2"},
      {DT_STRING, "7", "expected a string"},
      {DT_STRING, "{\"b64\": \"a b\"}", "expected base64"},
      {DT_COMPLEX64, "[1, 2, 3]", "[real, imaginary]"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    Error error;
    char result[512];
    assert_fails(reformat(cases[i].given, cases[i].type, result, &error), &error,
                 CODE_INVALID_ARGUMENT, cases[i].message);
  }
}

TEST_MAIN(cmocka_unit_test(values_survive_exactly),
          cmocka_unit_test(bad_values_are_named_with_their_place))
