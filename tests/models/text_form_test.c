// Graphs in text form, and the tables of a frozen graph.
#include "base/text.h"
#include "models/model.h"
#include "support/files.h"

#define TYPE(name, type) " attr { key: '" name "' value { type: " type " } }"
#define CONSTANT(name, type, contents)                                                     \
  "node { name: '" name                                                                    \
  "' op: 'Const'" TYPE("dtype", type) " attr { key: 'value' value { tensor { dtype: " type \
                                      " " contents " } } } }\n"
#define PAIR "tensor_shape { dim { size: 2 } } "

static Error error;

// Runs the graph's one signature, and gives its first output.
static const Tensor *result_of(const char *text, Tensors inputs, const char *output) {
  const ModelOptions options = {.outputs = {&output, 1}};
  Model *model =
      model_load(write_whole(scratch_path("graph.pbtxt"), bytes_of(text)), &options, &error);
  assert_ok(model, &error);
  Tensor result = {0};
  assert_ok(signature_run(model_signature_at(model, 0), inputs.items, &result, NULL, &error),
            &error);
  model_destroy(model);
  return test_adopt(result);
}

static void every_spelling_is_read(void **state) {
  assert_tensor_equal(
      result_of("\xef\xbb\xbf# A comment.\r\nversions: < producer: 27; >,\r\n" CONSTANT(
                    "c", "DT_FLOAT", PAIR "float_val: [1.5f, -2e1] later_field { x: 'y' }"),
                NO_TENSORS, "c"),
      FLOATS(SHAPE(2), 1.5, -20));
  assert_tensor_equal(
      result_of(CONSTANT("c", "DT_INT32", PAIR "int_val: -0x10 int_val: 017"), NO_TENSORS, "c"),
      INTS(SHAPE(2), -16, 15));
  assert_tensor_equal(
      result_of(CONSTANT("c", "DT_STRING", "string_val: 'a\\n\\101' \"\\x42\\u00e9#\""), NO_TENSORS,
                "c"),
      STRINGS(SCALAR, "a\nABé#"));
}

static void assert_refused(const char *text, const char *part) {
  assert_fails(model_load_bytes(bytes_of(text), NULL, &error), &error, CODE_INVALID_ARGUMENT, part);
}

static void a_mistake_is_given_with_its_line(void **state) {
  assert_refused("node {\n name: 'a\n}",
                 "line 2 of the GraphDef in text form: expected a closing quote");
  assert_refused("node {\n name: 'a'\n", "the text ends");
  assert_refused("node { name: 5 }", "text in quotes");
  assert_refused("versions { producer: 3000000000 }", "a value of the field's type");
  Text deep = {0};
  for (int i = 0; i < 200; i++) text_append(&deep, bytes_of("node {"));
  assert_refused(deep.data, "100 levels of nesting");
  text_free(&deep);
}

// Table i maps "a" to i and "b" to 10 i. Their declarations differ only in name.
static void the_first_lookup_finds_filled_tables(void **state) {
  Text text = {0};
  text_format(&text, "node { name: 'x' op: 'Placeholder'" TYPE("dtype", "DT_STRING") " }" CONSTANT(
                         "keys", "DT_STRING", PAIR "string_val: ['a', 'b']")
                         CONSTANT("absent", "DT_INT64", "int64_val: 0"));
  for (int i = 1; i <= 5; i++) {
    const char *form = i % 2 ? "V2" : "";
    text_format(&text, CONSTANT("values%d", "DT_INT64", PAIR "int64_val: [%d, %d]"), i, i, 10 * i);
    text_format(&text,
                "node { name: 'table%d' op: 'HashTable%s'" TYPE("key_dtype", "DT_STRING")
                    TYPE("value_dtype", "DT_INT64") " }",
                i, form);
    text_format(
        &text,
        "node { name: 'fill%d' op: 'InitializeTable%s' input: ['table%d', 'keys', 'values%d'] }", i,
        form, i, i);
    text_format(&text,
                "node { name: 'find%d' op: 'LookupTableFind%s' input: ['table%d', 'x', 'absent'] }",
                i, form, i);
  }
  text_format(
      &text,
      "node { name: 'init_all_tables' op: 'NoOp' input: ['^fill1', '^fill2', '^fill3', '^fill4', "
      "'^fill5'] }"
      "node { name: 'sum' op: 'AddN' input: ['find1', 'find2', 'find3', 'find4', 'find5'] }");
  assert_tensor_equal(result_of(text.data, TENSORS(STRINGS(SHAPE(3), "b", "z", "a")), "sum"),
                      TENSOR(DT_INT64, SHAPE(3), 150, 0, 15));
  text_free(&text);
}

static void a_dequeued_batch_is_an_input(void **state) {
#define TWO_INTS " attr { key: 'component_types' value { list { type: [DT_INT32, DT_INT32] } } }"
  static const char text[] = "node { name: 'queue' op: 'FIFOQueueV2'" TWO_INTS
                             " }"
                             "node { name: 'batch' op: 'QueueDequeueV2' input: 'queue'" TWO_INTS
                             " }"
                             "node { name: 'y' op: 'Neg' input: 'batch:1' }";
  assert_tensor_equal(result_of(text, TENSORS(INTS(SHAPE(2), 3, -4)), "y"), INTS(SHAPE(2), -3, 4));
}

TEST_MAIN(cmocka_unit_test(a_dequeued_batch_is_an_input), cmocka_unit_test(every_spelling_is_read),
          cmocka_unit_test(a_mistake_is_given_with_its_line),
          cmocka_unit_test(the_first_lookup_finds_filled_tables))
