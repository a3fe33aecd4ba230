// Choosing an engine where there is no libtensorflow, or a wrong one. None of this loads the real
// one.
#define FOLDER BUILD_DIR "/engine_library_test"

#include "cli/run_beck.h"

#include <beck/beck.h>

static void check_refused(const char *engine, beck_code code, const char *part) {
  const beck_scope s = beck_scope_open(&(beck_scope_options){.engine = engine});
  for (int way = 0; way < 3; way++) {
    if (way == 1) {
      beck_model_load(s, SOURCE_DIR "/examples/digits/model",
                      &(beck_model_options){.engine = engine});
    } else if (way == 2) {
      beck_session_create(s, beck_graph_create(s), &(beck_session_options){.engine = engine});
    }
    assert_contains(beck_error_message(s), part);
    assert_contains(beck_error_message(s), engine);
    assert_int_equal(beck_error_code(s), code);
    beck_error_clear(s);
  }
  assert_int_equal(beck_tensor_int(s, beck_neg(s, beck_int(s, 2)), 0), -2);
  beck_scope_close(s);
  assert_int_equal(beck_live_handles(NULL, 0), 0);
}

static void a_wrong_library_is_named(void **state) {
  check_refused("gpu", BECK_INVALID_ARGUMENT, "there is no engine");
  check_refused(BUILD_DIR "/absent.so", BECK_UNAVAILABLE, "install libtensorflow");
  check_refused(SOURCE_DIR "/README.md", BECK_UNAVAILABLE, "ELF");
  check_refused(BUILD_DIR "/libbeck.so", BECK_FAILED_PRECONDITION, "but not libtensorflow");
  check_refused(BUILD_DIR "/tests/libold_tensorflow.so", BECK_FAILED_PRECONDITION,
                "is libtensorflow 1.15.0, but Beck needs 2.");
  check_refused(BUILD_DIR "/compat/libtensorflow.so.2", BECK_FAILED_PRECONDITION, "own drop-in");
}

static void assert_points_to_libtensorflow(beck_scope s, const char *part) {
  assert_contains(beck_error_message(s), part);
  assert_contains(beck_error_message(s), "choose the engine \"libtensorflow\"");
  beck_error_clear(s);
}

static void the_native_engine_points_to_the_other(void **state) {
  static const char graph_def[] = "node { name: 'y' op: 'Triple' }";
  const beck_scope s =
      beck_scope_open(&(beck_scope_options){.engine = "native", .device = "/cpu:0"});
  assert_false(beck_failed(s));
  beck_apply(s, "Triple", NULL, 0, NULL, 0, &(beck_tensor){0}, 1);
  assert_points_to_libtensorflow(s, "Beck has no op 'Triple'");
  beck_model_run(s, beck_model_load_bytes(s, graph_def, strlen(graph_def), NULL), NULL, 0,
                 &(beck_tensor){0}, 1);
  assert_points_to_libtensorflow(s, "Beck lacks: Triple");
  beck_op_library_load(s, "ops.so");
  assert_points_to_libtensorflow(s, "'ops.so'");
  beck_session_create(s, beck_graph_create(s), &(beck_session_options){.target = "grpc://a:1"});
  assert_points_to_libtensorflow(s, "'grpc://a:1'");
  beck_model_load_bytes(s, graph_def, strlen(graph_def), &(beck_model_options){.device = "GPU:0"});
  assert_points_to_libtensorflow(s, "there is no device 'GPU:0'");
  assert_contains(beck_buffer_view(s, beck_tensor_text(s, beck_devices(s))).data,
                  "string [1] = [\"/job:localhost/replica:0/task:0/device:CPU:0\"]");
  beck_scope_close(s);
}

static void the_command_takes_an_engine(void **state) {
  Error error;
  assert_ok(folder_create(FOLDER, &error), &error);
  assert_succeeds("run " DIGITS "/model " DIGITS "/two.npy --engine native --device CPU:0");
  assert_refused("show " DIGITS "/model --engine ../compat/libtensorflow.so.2", 1, "own drop-in");
  assert_refused("bench " DIGITS "/model --op-library ops.so", 1, "--engine");
}

TEST_MAIN(cmocka_unit_test(a_wrong_library_is_named),
          cmocka_unit_test(the_native_engine_points_to_the_other),
          cmocka_unit_test(the_command_takes_an_engine))
