// Small files that spell something enormous are refused, within a cap on memory and processor time.
#include "support/files.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/memory_control.h"
#include "formats/crc32c.h"
#include "formats/gzip.h"
#include "formats/image.h"
#include "formats/message.h"
#include "formats/npy.h"
#include "formats/regex.h"
#include "formats/table.h"
#include "formats/varint.h"
#include "models/model.h"

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})
#define TYPE(name, type) " attr { key: '" name "' value { type: " type " } }"
#define CONSTANT(name, type, contents)        \
  "node { name: '" name "' op: 'Const'" TYPE( \
      "dtype", type) " attr { key: 'value' value { tensor { dtype: " type " " contents " } } } }"

static Error error;

// Running out of memory is no refusal.
#define assert_over_limit(succeeded, part)               \
  do {                                                   \
    assert_false(succeeded);                             \
    assert_contains(error.message, part);                \
    assert_null(strstr(error.message, "out of memory")); \
  } while (0)

static int set_caps(void **state) {
  enum { MEMORY = 1 << 30, SECONDS = 60 };  // The sanitizers take their share of both.
  mem_set_budget(MEMORY);
  return setrlimit(RLIMIT_CPU, &(struct rlimit){SECONDS, SECONDS});
}

// Frees the text.
static Bytes kept(Text *text) {
  const Bytes bytes = {arena_text(test_arena(), (Bytes){text->data, text->size}), text->size};
  text_free(text);
  *text = (Text){0};
  return bytes;
}

static bool loads(Bytes contents) {
  Model *model = model_load_bytes(contents, NULL, &error);
  const bool ok = model && signature_program(model_signature_at(model, 0), &error);
  model_destroy(model);
  return ok;
}

static void compressed_streams(void **state) {
  Text text = {0};
  for (int i = 0; i < 400; i++) {  // Each is a zlib stream of a mebibyte of zeros.
    text_append(&text, BYTES("\x78\xda\xed\xc1\x31\x01\0\0\0\xc2\xa0\xf5\x4f\x6d\x08\x5f\xa0"));
    text_append(&text, (Bytes){(const char[1016]){0}, 1016});
    text_append(&text, BYTES("\x3e\x03\0\xf0\0\x01"));
  }
  const Bytes streams = kept(&text);
  Arena arena = {0};
  Bytes expanded;
  assert_ok(gzip_expand((Bytes){streams.data, 2 * streams.size / 400}, &arena, &expanded, &error),
            &error);
  assert_int_equal(expanded.size, 2 << 20);
  assert_over_limit(gzip_expand(streams, &arena, &expanded, &error), "256 MiB and 100 times");
  arena_free(&arena);
}

static void a_zip_member(void **state) {
  enum { SIZE_IN_DIRECTORY = 24 };
  const Bytes archive = read_whole(FIXTURES "/keras_files/convnet_3.keras");
  char *entry = memmem(archive.data, archive.size, "PK\1\2", 4);
  memcpy(entry + SIZE_IN_DIRECTORY, &(uint32_t){2000000000}, sizeof(uint32_t));
  assert_over_limit(loads(archive), "256 MiB and 100 times");
}

static void keys_that_share_a_long_start(void **state) {
  enum { KEY = 1 << 16, ROWS = 100000, FOOTER = 48 };
  Text text = {0};
  for (int i = 0; i < ROWS; i++) {
    put_varint(&text, i ? KEY : 0);
    put_varint(&text, i ? 0 : KEY);
    text_format(&text, "%c%*s", 0, i ? 0 : KEY, "");
  }
  put_fixed32(&text, 0);
  const size_t size = text.size;
  text_append(&text, BYTES("\0"));
  put_fixed32(&text, crc32c_mask(crc32c_extend(0, text.data, text.size)));
  const size_t footer = text.size;
  text_append(&text, BYTES("\0\0\0"));
  put_varint(&text, size);
  text_format(&text, "%*s\x57\xfb\x80\x8b\x24\x75\x47\xdb", (int)(footer + FOOTER - 8 - text.size),
              "");
  Arena arena = {0};
  assert_over_limit(table_parse(kept(&text), &arena, &(TableRows){0}, &error), "256 MiB");
  arena_free(&arena);
}

static void empty_strings_and_pixels(void **state) {
  Tensor tensor = {0};
  const Bytes npy = BYTES("\x93NUMPY\1\0\x26\0{'descr': '|S0', 'shape': (999999999)}");
  assert_over_limit(npy_parse(npy, &tensor, &error), "256 MiB");
  const Bytes gif = BYTES(
      "GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff"
      ",\0\0\0\0\xff\xff\xff\xff\0\2\2\x44\1\0;");
  assert_over_limit(image_decode(gif, &(DecodeOptions){0}, &tensor, &error), "268435456 pixels");
}

static void constants_that_repeat_a_value(void **state) {
  Text text = {0};
  for (int i = 0; i < 3; i++) {
    text_format(
        &text, CONSTANT("c%d", "DT_FLOAT", "tensor_shape { dim { size: 400000000 } } float_val: 1"),
        i);
  }
  assert_over_limit(loads(kept(&text)), "limit of 2 GiB");
  text_format(
      &text,
      CONSTANT("c", "DT_STRING", "tensor_shape { dim { size: 1000000 } } string_val: '%9999s'"),
      "");
  assert_over_limit(loads(kept(&text)), "limit of 2 GiB");
}

static void nodes_with_many_outputs(void **state) {
  Text text = {0};
  text_format(&text, "node { name: 'x' op: 'Placeholder'" TYPE("dtype", "DT_FLOAT") " }");
  for (int i = 0; i < 1000; i++) {
    text_format(
        &text,
        "node { name: 'u%d' op: 'Unpack' input: 'x' attr { key: 'num' value { i: 100000 } } }", i);
  }
  assert_over_limit(loads(kept(&text)), "limit of 2 GiB");
}

// Only a run would compute these, and there the caller's budget holds.
static void loading_computes_nothing_large(void **state) {
  Text text = {0};
  text_format(&text, CONSTANT("s0", "DT_STRING", "string_val: 'ab'") CONSTANT("one", "DT_INT64", "int64_val: 1")
              CONSTANT("many", "DT_INT64", "int64_val: 100000000")
              "node { name: 'range' op: 'RaggedRange' input: ['one', 'many', 'one'] }");
  for (int i = 0; i < 50; i++)
    text_format(&text, "node { name: 's%d' op: 'StringJoin' input: ['s%d', 's%d'] }", i + 1, i, i);
  const Bytes graph = kept(&text);
  const int64_t before = mem_in_use();
  Model *model = model_load_bytes(graph, NULL, &error);
  assert_ok(model, &error);
  assert_true(mem_in_use() - before < 1 << 20);
  model_destroy(model);
}

// Function i calls function i + 1, `calls` times, and the last calls the one numbered `last`.
static Bytes chain_of_calls(int count, int calls, int last) {
  Text text = {0};
  text_format(&text, "node { name: 'x' op: 'Placeholder'" TYPE("dtype", "DT_FLOAT") " }"
                     "node { name: 'y' op: 'F0' input: 'x' } library {");
  for (int i = 0; i <= count; i++) {
    const int own_calls = i < count ? calls : 0;
    text_format(
        &text,
        "function { signature { name: 'F%d' input_arg { name: 'a' type: DT_FLOAT } "
        "output_arg { name: 'b' type: DT_FLOAT } } node_def { name: 'n0' op: 'Neg' input: 'a' }",
        i);
    for (int c = 0; c < own_calls; c++) {
      text_format(&text, "node_def { name: 'n%d' op: 'F%d' input: 'n%d:%s:0' }", c + 1,
                  i + 1 < count ? i + 1 : last, c, c ? "b" : "y");
    }
    text_format(&text, "ret { key: 'b' value: 'n%d:%s:0' } }", own_calls, own_calls ? "b" : "y");
  }
  text_format(&text, "}");
  return kept(&text);
}

static void calls_that_nest_recur_or_double(void **state) {
  assert_ok(loads(chain_of_calls(90, 1, 90)), &error);
  assert_over_limit(loads(chain_of_calls(5000, 1, 5000)), "limit of 100");
  assert_over_limit(loads(chain_of_calls(2, 2, 0)), "call themselves");
  assert_over_limit(loads(chain_of_calls(60, 2, 60)), "nodes");
}

static void messages_that_nest_and_shapes_too_large(void **state) {
  Text text = {0};
  text_format(&text, "node { name: 'a' op: 'NoOp' ");
  for (int i = 0; i < 100000; i++) text_format(&text, "attr { key: 'f' value { func { ");
  assert_over_limit(loads(kept(&text)), "100");
  text_format(&text,
              "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT "
              "tensor_shape {");
  for (int i = 0; i <= MAX_RANK; i++) text_format(&text, "dim { size: 1 }");
  text_format(&text, "} } } }" TYPE("dtype", "DT_FLOAT") " }");
  assert_over_limit(loads(kept(&text)), "16");
  const char *path = write_whole(scratch_path("sparse/saved_model.pb"), bytes_of("\x08\x01"));
  assert_int_equal(truncate(path, 3LL << 30), 0);
  assert_over_limit(model_load(path, NULL, &error), "2 GiB");
  assert_over_limit(model_load(scratch_path("sparse"), NULL, &error), "2 GiB");
}

static void keras_models_that_each_call_the_next_twice(void **state) {
  const char *inner = "'class_name': 'ReLU', 'config': {'name': 'm'}";
  for (int depth = 0; depth < 30; depth++) {
    const int first = depth > 0;  // A model's own definition counts as its first call.
    inner = arena_format(test_arena(),
                         "'class_name': 'Functional', 'config': {'name': 'm', 'layers': "
                         "[{'class_name': 'InputLayer', "
                         "'name': 'x', 'config': {'batch_input_shape': [null, 1]}, "
                         "'inbound_nodes': []}, {'name': 'm', "
                         "%s, 'inbound_nodes': [[['x', 0, 0, {}]], [['m', %d, 0, {}]]]}], "
                         "'input_layers': [['x', 0, 0]], "
                         "'output_layers': [['m', %d, 0]]}",
                         inner, first, first + 1);
  }
  char *config = arena_format(test_arena(), "{%s}", inner);
  for (char *quote; (quote = strchr(config, '\''));) *quote = '"';
  write_whole(scratch_path("keras/config.json"), bytes_of(config));
  write_whole(scratch_path("keras/metadata.json"), bytes_of("{}"));
  write_whole(scratch_path("keras/model.weights.h5"), bytes_of(""));
  assert_over_limit(model_load(scratch_path("keras"), NULL, &error), "50000 layers");
}

static void a_pattern_that_backtracks(void **state) {
  Regex *regex = regex_compile(bytes_of("(a|aa)+$"), false, &error);
  Matcher matcher;
  assert_ok(regex && matcher_open(&matcher, regex, &error), &error);
  const Bytes text =
      bytes_of("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!");
  assert_over_limit(matcher_test(&matcher, text, &(bool){false}, &error), "limit");
  matcher_close(&matcher);
  object_release((Object *)regex);
}

static void a_name_stays_text_in_a_message(void **state) {
  assert_false(loads(bytes_of("node { name: '\\033[2J\\377\\342\\200\\256é' op: 'NoOp' }")));
  assert_contains(error.message, "'\\x1b[2J\\xff\\xe2\\x80\\xaeé'");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(compressed_streams),
                                     cmocka_unit_test(a_zip_member),
                                     cmocka_unit_test(keys_that_share_a_long_start),
                                     cmocka_unit_test(empty_strings_and_pixels),
                                     cmocka_unit_test(constants_that_repeat_a_value),
                                     cmocka_unit_test(nodes_with_many_outputs),
                                     cmocka_unit_test(loading_computes_nothing_large),
                                     cmocka_unit_test(calls_that_nest_recur_or_double),
                                     cmocka_unit_test(messages_that_nest_and_shapes_too_large),
                                     cmocka_unit_test(keras_models_that_each_call_the_next_twice),
                                     cmocka_unit_test(a_pattern_that_backtracks),
                                     cmocka_unit_test(a_name_stays_text_in_a_message)};
  return cmocka_run_group_tests(tests, set_caps, NULL) != 0;
}
