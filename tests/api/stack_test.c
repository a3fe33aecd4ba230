// The stack that a caller's thread needs, as docs/reliability.md gives it.
#include <pthread.h>

#include "api/checks.h"

enum { KILOBYTE = 1024, DEEPEST = 98 };

// The sanitizers' frames are several times as large.
static bool holds_on_stack(size_t size, void *(*check)(void *), void *argument) {
#ifdef __SANITIZE_ADDRESS__
  size *= 8;
#endif
  pthread_attr_t settings;
  pthread_attr_init(&settings);
  pthread_attr_setstacksize(&settings, size);
  pthread_t thread;
  void *result = NULL;
  if (!pthread_create(&thread, &settings, check, argument)) pthread_join(thread, &result);
  pthread_attr_destroy(&settings);
  return result;
}

static void *classifies(void *path) {
  const beck_scope s = beck_scope_open(NULL);
  const bool is_right = classify(s, beck_model_load(s, path, NULL), DIGITS "/four.npy") == 4;
  beck_scope_close(s);
  return is_right ? path : NULL;
}

static void a_usual_model_needs_128_kb(void **state) {
  assert_true(holds_on_stack((size_t)128 * KILOBYTE, classifies, DIGITS "/model"));
}

static void nest_loops(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *depth) {
  if (++*(int *)depth > DEEPEST) {
    decrement(s, inputs, outputs, NULL);
  } else {
    beck_while_loop(s, is_above_zero, nest_loops, depth, inputs, 1, outputs);
  }
  --*(int *)depth;
}

static void *counts_down(void *file) {
  const beck_bytes *bytes = file;
  const beck_scope s = beck_scope_open(NULL);
  const beck_model model = beck_model_load_bytes(s, bytes->data, bytes->size, NULL);
  const int64_t left = beck_tensor_int(s, beck_model_call(s, model, beck_int(s, 3)), 0);
  const bool is_right = !beck_failed(s) && left == 0;
  beck_scope_close(s);
  return is_right ? file : NULL;
}

static void the_deepest_nesting_needs_512_kb(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_tensor left = beck_input(g, "steps", BECK_INT64, BECK_SCALAR);
  nest_loops(g, &left, &left, &(int){0});
  beck_bytes file = beck_buffer_view(s, beck_graph_export(s, graph, false));
  assert_fine(s);
  assert_true(holds_on_stack((size_t)512 * KILOBYTE, counts_down, &file));
}

TEST_MAIN(cmocka_unit_test(a_usual_model_needs_128_kb), SCOPED(the_deepest_nesting_needs_512_kb))
