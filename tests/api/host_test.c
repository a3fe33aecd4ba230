// The host's log, allocator and thread pool, and cancels that strike at known places.
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/checks.h"
#include "support/files.h"

// Gives addresses that are aligned no better than malloc promises, and checks the sizes.
static void *allocate(void *held, size_t size) {
  size_t *start;
  if (posix_memalign((void **)&start, 64, 16 + size)) return NULL;
  *(size_t *)held += *start = size;
  return start + 2;
}

static void release(void *held, void *block, size_t size) {
  size_t *start = (size_t *)block - 2;
  assert_int_equal(*start, size);
  *(size_t *)held -= size;
  free(start);
}

// This test comes first.
static void all_memory_comes_from_the_host(void **state) {
  static size_t held;
  assert_false(beck_set_allocator(&(beck_allocator){allocate, NULL, &held}));
  assert_true(beck_set_allocator(&(beck_allocator){allocate, release, &held}));
  const beck_scope s = beck_scope_open(&(beck_scope_options){.threads = 1});
  assert_false(beck_set_allocator(&(beck_allocator){allocate, release, NULL}));
  const beck_model model = beck_model_load(s, DIGITS "/model", &(beck_model_options){.threads = 1});
  assert_int_equal(classify(s, model, DIGITS "/two.npy"), 2);
  const size_t before = held;
  const void *data = beck_tensor_data(s, beck_ones(s, BECK_UINT8, BECK_SHAPE(3 << 20)), BECK_UINT8);
  assert_int_equal((uintptr_t)data % 64, 0);
  assert_in_range(held - before, 3 << 20, 4 << 20);
  assert_in_range(beck_memory_in_use(), 3 << 20, held);
  beck_scope_close(s);
  assert_int_equal(held, 0);
  assert_int_equal(beck_memory_in_use(), 0);
}

static char logged[512];

static void keep_line(void *context, beck_log_kind kind, const char *text, size_t size) {
  assert_int_equal(strlen(text), size);
  snprintf(logged, sizeof logged, "%s%d %s", (const char *)context, (int)kind, text);
}

static void print_half(beck_scope s) {
  beck_apply(s, "Print", BECK_LIST(beck_int(s, 1), beck_scalar(s, 0.5)), NULL, 0, &(beck_tensor){0},
             1);
}

static beck_trainer line_trainer(beck_scope s, beck_network *network) {
  *network =
      beck_sequential(s, BECK_SHAPE(-1, 1),
                      BECK_LAYERS(beck_layer_create(s, "Dense(1, kernel_initializer='ones')")), 1);
  return beck_trainer_create(s, *network, beck_optimizer_create(s, "SGD(0.25)"), "mse", NULL);
}

static void fit_with_bar(beck_scope s) {
  const beck_tensor x = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(1, 1), 0.5);
  beck_fit(s, line_trainer(s, &(beck_network){0}), (beck_samples){.x = x, .y = beck_add(s, x, x)},
           &(beck_fit_options){.progress_bar = true});
}

static void a_file_gets_no_redrawn_progress(void **state) {
  const char *path = scratch_path("errors");
  const int own = dup(STDERR_FILENO), file = creat(path, 0600);
  assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
  fit_with_bar(scope_of(state));
  assert_true(dup2(own, STDERR_FILENO) >= 0 && !close(own) && !close(file));
  const char *written = arena_text(test_arena(), read_whole(path));
  assert_contains(written, "epoch 1/1 [====================] 1/1");
  assert_null(strchr(written, '\r'));
}

static void prints_and_progress_go_to_the_log(void **state) {
  const beck_scope s = scope_of(state);
  beck_set_log(keep_line, "kind ");
  print_half(s);
  assert_string_equal(logged, "kind 1 [0.5]\n");
  const char *const streams[] = {"stdout", "stderr", "log(warning)", "log(error)"};
  for (int i = 0; i < 4; i++) {
    beck_apply(s, "PrintV2", BECK_LIST(beck_string(s, "hello")),
               BECK_ATTRS(beck_string_attr("output_stream", streams[i])), NULL, 0);
    assert_int_equal(logged[5], '0' + i);
    assert_string_equal(logged + 6, " hello\n");
  }
  fit_with_bar(s);
  assert_contains(logged, "kind 4 \repoch 1/1 [====================] 1/1");
  beck_set_log(NULL, NULL);
  print_half(s);
  assert_contains(logged, "loss 0.2500\n");
}

// Turkish has a decimal comma, and an 'I' whose small letter is not 'i'.
static void the_locale_changes_no_result(void **state) {
  const beck_scope s = scope_of(state);
  assert_int_equal(setenv("LOCPATH", BUILD_DIR "/tests/locales", true), 0);
  assert_non_null(setlocale(LC_ALL, "tr_TR"));
  beck_set_log(keep_line, "");
  print_half(s);
  assert_string_equal(logged, "1 [0.5]\n");
  fit_with_bar(s);
  assert_contains(logged, "loss 0.2500\n");
  beck_set_log(NULL, NULL);

  assert_prints(s, BECK_TENSOR(s, BECK_FLOAT64, BECK_SHAPE(2), 0.1, 1.5e-30),
                "float64 [2] = [0.1, 1.5e-30]");
  assert_prints(s, beck_as_string(s, beck_scalar(s, 2.5)), "string [] = \"2.500000\"");
  assert_true(beck_tensor_real(s, beck_string_to_number(s, beck_string(s, "2.5e1")), 0) == 25);
  const beck_tensor pixel = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 1, 1, 1));
  const beck_tensor ones = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(2));
  beck_apply(s, "ScaleAndTranslate", BECK_LIST(pixel, BECK_INTS(s, 1, 1), ones, ones),
             BECK_ATTRS(beck_string_attr("kernel_type", "TRIANGLE")), &(beck_tensor){0}, 1);
  const beck_tensor samples = beck_tensor_load(s, FIXTURES "/keras_files/convnet_3.npy");
  beck_model_load(s, FIXTURES "/keras_files/convnet_3.keras", NULL);
  assert_fine(s);
  beck_mul(s, beck_cast(s, samples, BECK_INT32), beck_scalar(s, 0.5));
  assert_error(s, BECK_INVALID_ARGUMENT, "cannot hold 0.5");

  snprintf(logged, sizeof logged, "%g", 0.5);
  assert_string_equal(logged, "0,5");
  setlocale(LC_ALL, "C");
}

// Runs the shares one after another, the last first.
typedef struct {
  int jobs, most_shares;
  beck_scope to_cancel;
} Pool;

static void run_shares(void *context, beck_share share, void *job, int count) {
  Pool *pool = context;
  pool->jobs++;
  if (count > pool->most_shares) pool->most_shares = count;
  beck_scope_cancel(pool->to_cancel);
  while (count--) share(job, count);
}

static void work_goes_to_the_hosts_pool(void **state) {
  const beck_scope s = scope_of(state);
  const int threads = count_entries("/proc/self/task");
  Pool pool = {0};
  beck_set_thread_pool(&(beck_thread_pool){run_shares, &pool, 3});
  assert_true(dense_is_right(s, dense_model(s, 256, 256, 1), 256, 3));
  pool = (Pool){0};
  assert_true(dense_is_right(s, dense_model(s, 256, 256, 8), 256, 3));
  beck_set_thread_pool(NULL);
  assert_true(pool.jobs > 0);
  assert_int_equal(pool.most_shares, 3);
  assert_int_equal(count_entries("/proc/self/task"), threads);
}

enum { SIDE = 832 };  // A product of two such squares is a long step.

static void a_long_step_stops_midway(void **state) {
  const beck_scope s = scope_of(state);
  static float result[SIDE * SIDE];
  const beck_model model = dense_model(s, SIDE, SIDE, 2);
  const beck_tensor x = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(SIDE, SIDE));
  const beck_tensor y =
      beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(SIDE, SIDE), result, sizeof result, NULL, NULL);
  beck_model_prepare(s, model, &BECK_SHAPE(SIDE, SIDE), 1);
  beck_set_thread_pool(&(beck_thread_pool){run_shares, &(Pool){.to_cancel = s}, 2});
  beck_model_run_into(s, model, &x, 1, &y, 1);
  beck_set_thread_pool(NULL);
  assert_error(s, BECK_CANCELLED, "cancelled");
  for (int i = 0; i < SIDE * SIDE; i++) assert_true(result[i] == 0);
  beck_model_run_into(s, model, &x, 1, &y, 1);
  for (int i = 0; i < SIDE * SIDE; i++) assert_true(result[i] == (float)(SIDE + i % SIDE));
}

static void what_a_cancel_left_half_folded_is_not_kept(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor ones = beck_constant(g, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(SIDE, SIDE)));
  const beck_tensor total = beck_min(g, beck_matmul(g, ones, ones), BECK_INTS(g, 0, 1));
  const beck_session session = beck_session_create(s, graph, &(beck_session_options){.threads = 2});
  beck_set_thread_pool(&(beck_thread_pool){run_shares, &(Pool){.to_cancel = s}, 2});
  beck_session_fetch(s, session, total);
  beck_set_thread_pool(NULL);
  assert_error(s, BECK_CANCELLED, "cancelled");
  assert_int_equal(beck_tensor_int(s, beck_session_fetch(s, session, total), 0), SIDE);
}

TEST_MAIN(cmocka_unit_test(all_memory_comes_from_the_host), SCOPED(work_goes_to_the_hosts_pool),
          SCOPED(a_file_gets_no_redrawn_progress), SCOPED(prints_and_progress_go_to_the_log),
          SCOPED(the_locale_changes_no_result), SCOPED(a_long_step_stops_midway),
          SCOPED(what_a_cancel_left_half_folded_is_not_kept))
