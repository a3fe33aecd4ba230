// Checks and small models for tests of the C API.
#pragma once

#include "support/test.h"

#include <beck/beck.h>
#include <math.h>
#include <stdlib.h>

// Every scope runs on the engine that TEST_ENGINE names, so that one test serves both.
static inline const char *test_engine(void) { return getenv("TEST_ENGINE"); }

static inline beck_scope open_on_test_engine(const beck_scope_options *options) {
  beck_scope_options chosen = options ? *options : (beck_scope_options){0};
  if (!chosen.engine) chosen.engine = test_engine();
  return beck_scope_open(options || chosen.engine ? &chosen : NULL);
}

#define beck_scope_open open_on_test_engine

// For what docs/engines.md says that libtensorflow lacks.
#define NATIVE_ONLY()          \
  do {                         \
    if (test_engine()) skip(); \
  } while (0)

// Where the two word a message differently.
#define BY_ENGINE(native, other) (test_engine() ? (other) : (native))

#define DIGITS SOURCE_DIR "/examples/digits"

#define assert_fine(scope)                                              \
  do {                                                                  \
    if (beck_failed(scope)) FAIL_TEST("%s", beck_error_message(scope)); \
  } while (0)

// The scope must have this error, which is then cleared.
#define assert_error(scope, code, part)               \
  do {                                                \
    assert_contains(beck_error_message(scope), part); \
    assert_int_equal(beck_error_code(scope), code);   \
    beck_error_clear(scope);                          \
  } while (0)

static inline const char *text_of(beck_scope s, beck_tensor tensor) {
  const beck_bytes text = beck_buffer_view(s, beck_tensor_text(s, tensor));
  return beck_failed(s) ? beck_error_message(s) : text.data;
}

#define assert_prints(scope, tensor, text) assert_string_equal(text_of(scope, tensor), text)

static inline int live_handles(void) { return beck_live_handles(NULL, 0); }

// Tests that use these two find a scope in `*state`, and must leave no error and no handle behind.
static inline int open_scope(void **state) {
  static beck_scope scope;
  scope = beck_scope_open(NULL);
  *state = &scope;
  return 0;
}

static inline int close_scope(void **state) {
  const beck_scope scope = *(beck_scope *)*state;
  const bool failed = beck_failed(scope);
  if (failed) print_error("%s\n", beck_error_message(scope));
  beck_scope_close(scope);
  return failed || live_handles();
}

#define SCOPED(test) cmocka_unit_test_setup_teardown(test, open_scope, close_scope)

static inline beck_scope scope_of(void **state) { return *(beck_scope *)*state; }

static inline beck_model model_of(beck_scope s, beck_graph graph, int threads) {
  const beck_buffer file = beck_graph_export(s, graph, false);
  const beck_bytes bytes = beck_buffer_view(s, file);
  const beck_model model =
      beck_model_load_bytes(s, bytes.data, bytes.size, &(beck_model_options){.threads = threads});
  beck_close(file);
  return model;
}

// A dense layer from x to y whose weights are all one and whose bias at j is j. So y[i][j] is the
// sum of row i of x, plus j.
static inline beck_model dense_model(beck_scope s, int inputs, int units, int threads) {
  const beck_scope temporary = beck_scope_nest(s);
  const beck_graph graph = beck_graph_create(temporary);
  const beck_scope g = beck_graph_scope(temporary, graph);
  const beck_tensor x = beck_input(g, "x", BECK_FLOAT32, BECK_SHAPE(-1, inputs));
  const beck_tensor bias = beck_range(temporary, beck_scalar(temporary, 0),
                                      beck_scalar(temporary, units), beck_scalar(temporary, 1));
  beck_add(beck_named(g, "y"),
           beck_matmul(g, x, beck_ones(g, BECK_FLOAT32, BECK_SHAPE(inputs, units))), bias);
  const beck_model model = model_of(temporary, graph, threads);
  beck_move(s, model);
  beck_scope_close(temporary);
  return model;
}

// Whether a call of a dense model on rows full of `value` gives what it should.
static inline bool dense_is_right(beck_scope s, beck_model model, int rows, int value) {
  const beck_scope step = beck_scope_nest(s);
  const int64_t inputs = beck_model_input(step, model, 0).shape.dims[1];
  const beck_tensor x = beck_fill(step, BECK_INTS(step, rows, inputs), beck_scalar(step, value));
  const beck_tensor y = beck_model_call(step, model, x);
  const int64_t units = beck_tensor_shape(step, y).dims[1];
  const float *values = beck_tensor_data(step, y, BECK_FLOAT32);
  bool is_right = values && units > 0 && beck_tensor_count(step, y) == rows * units;
  for (int64_t i = 0; is_right && i < rows * units; i++)
    is_right = values[i] == (float)(inputs * value + i % units);
  beck_scope_close(step);
  return is_right;
}

// Gives a string back, as a vector of one.
static inline beck_model string_model(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_expand_dims(g, beck_input(g, "image", BECK_STRING, BECK_SCALAR), 0);
  return model_of(s, graph, 1);
}

// Eight 3x3 filters of ones, over an image of any size with three channels.
static inline beck_model convolution_model(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor image = beck_input(g, "image", BECK_FLOAT32, BECK_SHAPE(1, -1, -1, 3));
  beck_conv2d(g, image, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(3, 3, 3, 8)), BECK_SIZES(1, 1, 1, 1),
              "SAME");
  return model_of(s, graph, 1);
}

static inline int64_t classify(beck_scope s, beck_model digits, const char *path) {
  return beck_tensor_int(
      s, beck_argmax(s, beck_model_call(s, digits, beck_tensor_load(s, path)), -1), 0);
}

static inline void is_above_zero(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                                 void *context) {
  outputs[0] = beck_greater(s, inputs[0], beck_int(s, 0));
}

static inline void decrement(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                             void *context) {
  outputs[0] = beck_sub(s, inputs[0], beck_int(s, 1));
}

// Adds a loop from the input "steps" to "zero", for runs of any length.
static inline void add_countdown(beck_scope g) {
  beck_tensor left = beck_input(g, "steps", BECK_INT64, BECK_SCALAR);
  beck_while_loop(beck_named(g, "zero"), is_above_zero, decrement, NULL, &left, 1, &left);
}
