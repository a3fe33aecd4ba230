// The ops that print, and those that fail with a message.
#include "support/files.h"

#include <stdio.h>
#include <unistd.h>

#include "base/log.h"

// What the op writes to the stream.
static const char *printed(FILE *stream, const char *type, Tensors inputs, Attrs attrs) {
  const char *path = scratch_path("printed");
  FILE *capture = fopen(path, "w");
  const int original = dup(fileno(stream));
  if (!capture || original < 0) FAIL_TEST("cannot capture the stream");
  fflush(stream);
  log_set_receiver(log_to_streams, NULL);
  dup2(fileno(capture), fileno(stream));
  const Tensor *outputs = run_op(type, inputs, attrs);
  dup2(original, fileno(stream));
  close(original);
  fclose(capture);
  if (same_text(type, "Print")) assert_tensor_equal(outputs, inputs.items[0]);
  return arena_text(test_arena(), read_whole(path));
}

static void print_shows_data_in_its_first_runs(void **state) {
  const Tensors inputs = TENSORS(INTS(SCALAR, 7), FLOATS(SHAPE(4), 0.5, 2, 3, 4));
  const Attrs attrs = ATTRS(string_attr("message", "x: "), int_attr("first_n", 1));
  assert_string_equal(printed(stderr, "Print", inputs, attrs), "x: [0.5 2 3...]\n");
  assert_string_equal(printed(stderr, "Print", inputs, attrs), "");
  const Tensors large = TENSORS(INTS(SCALAR, 7), TENSOR(DT_UINT64, SCALAR, 0x1p63));
  assert_string_equal(printed(stderr, "Print", large, NO_ATTRS), "[9223372036854775808]\n");
}

static void a_line_goes_to_a_standard_stream_only(void **state) {
  const Tensors line = TENSORS(STRINGS(SCALAR, "100%"));
  assert_string_equal(printed(stderr, "PrintV2", line, NO_ATTRS), "100%\n");
  const Attrs attrs = ATTRS(string_attr("output_stream", "stdout"), string_attr("end", "!"));
  assert_string_equal(printed(stdout, "PrintV2", line, attrs), "100%!");
  assert_op_fails("PrintV2", line, ATTRS(string_attr("output_stream", "file://log")),
                  CODE_INVALID_ARGUMENT, "not 'file://log'");
}

static void a_failed_assertion_shows_its_data(void **state) {
  assert_op_fails(
      "Assert", TENSORS(TENSOR(DT_BOOL, SCALAR, 0), STRINGS(SCALAR, "x is"), INTS(SHAPE(2), 1, 2)),
      NO_ATTRS, CODE_INVALID_ARGUMENT, "assertion failed: [x is] [1 2]");
}

TEST_MAIN(cmocka_unit_test(print_shows_data_in_its_first_runs),
          cmocka_unit_test(a_line_goes_to_a_standard_stream_only),
          cmocka_unit_test(a_failed_assertion_shows_its_data))
