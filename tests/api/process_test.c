// What Beck does to the process that it is in. Each check has a fresh process to itself.
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/checks.h"
#include "base/float_mode.h"
#include "support/files.h"

static pid_t start_child(bool (*check)(beck_scope s)) {
  fflush(NULL);
  const pid_t child = fork();
  if (child) return child;
  alarm(120);  // A hang is a failure.
  const beck_scope s = beck_scope_open(NULL);
  const bool holds = check(s) && !beck_failed(s);
  fputs(beck_error_message(s), stderr);
  beck_scope_close(s);
  exit(!holds);
}

static bool child_succeeds(pid_t child) {
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int count_threads(void) { return count_entries("/proc/self/task"); }

// Large enough to be worth threads.
static bool run_large(beck_scope s, int threads) {
  return dense_is_right(s, dense_model(s, 256, 256, threads), 256, 3);
}

static bool stays_alone(beck_scope s) {
  const beck_scope alone = beck_scope_open(&(beck_scope_options){.threads = 1});
  const beck_model digits =
      beck_model_load(alone, DIGITS "/model", &(beck_model_options){.threads = 1});
  const bool is_right = classify(alone, digits, DIGITS "/four.npy") == 4 && run_large(alone, 1);
  beck_scope_close(alone);
  return is_right && count_threads() == 1;
}

static void asking_for_one_thread_starts_none(void **state) {
  assert_true(child_succeeds(start_child(stays_alone)));
}

static bool keeps_to_its_processor(beck_scope s) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  return sched_setaffinity(0, sizeof one, &one) == 0 && run_large(s, 0) && count_threads() == 1;
}

static void the_default_keeps_to_the_processors_allowed(void **state) {
  assert_true(child_succeeds(start_child(keeps_to_its_processor)));
}

static beck_model inherited;

static bool runs_inherited_model(beck_scope s) {
  bool is_right = true;
  for (int i = 0; i < 20; i++) is_right &= dense_is_right(s, inherited, 64, i);
  return is_right;
}

// LeakSanitizer would look for the threads that a fork leaves behind.
static bool runs_and_leaves(beck_scope s) { _exit(!runs_inherited_model(s)); }

static bool forks_after_running(beck_scope s) {
  inherited = dense_model(s, 256, 256, 4);
  bool is_right = runs_inherited_model(s);
  pid_t children[4];
  for (int i = 0; i < 4; i++) children[i] = start_child(runs_and_leaves);
  is_right &= runs_inherited_model(s);
  for (int i = 0; i < 4; i++) is_right &= child_succeeds(children[i]);
  return is_right;
}

static void children_of_a_fork_run_the_model(void **state) {
  assert_true(child_succeeds(start_child(forks_after_running)));
}

static beck_variable counter;
static atomic_bool is_over;

// Each size is planned anew, under locks.
static bool plans_and_counts(beck_scope s, int rows) {
  const beck_scope step = beck_scope_nest(s);
  beck_variable_add(step, counter, beck_int(step, 1));
  beck_scope_close(step);
  return dense_is_right(s, inherited, rows, 2);
}

static void *stay_busy(void *is_right) {
  const beck_scope s = beck_scope_open(NULL);
  for (int i = 0; !is_over; i++) *(bool *)is_right &= plans_and_counts(s, 1 + i % 300);
  beck_scope_close(s);
  return NULL;
}

static bool plans_and_leaves(beck_scope s) { _exit(!plans_and_counts(s, 301)); }

static bool forks_amid_calls(beck_scope s) {
  enum { THREADS = 3 };
  inherited = dense_model(s, 64, 64, 2);
  counter = beck_variable_create(s, "counter", beck_int(s, 0));
  pthread_t threads[THREADS];
  bool is_right = true, are_right[THREADS];
  for (int i = 0; i < THREADS; i++) {
    are_right[i] = true;
    if (pthread_create(&threads[i], NULL, stay_busy, &are_right[i])) return false;
  }
  for (int i = 0; is_right && i < 40; i++) is_right = child_succeeds(start_child(plans_and_leaves));
  is_over = true;
  for (int i = 0; i < THREADS; i++) is_right &= !pthread_join(threads[i], NULL) && are_right[i];
  return is_right;
}

static void a_fork_may_fall_amid_the_calls_of_other_threads(void **state) {
#ifdef __SANITIZE_ADDRESS__
  skip();  // Its own allocator can hang in such a child.
#endif
  assert_true(child_succeeds(start_child(forks_amid_calls)));
}

// The probabilities of the digits, a few odd values, and the weights of a trained line, as text.
static const char *compute_much(beck_scope s) {
  const beck_model digits = beck_model_load(s, DIGITS "/model", NULL);
  const beck_tensor scores = beck_model_call(s, digits, beck_tensor_load(s, DIGITS "/four.npy"));
  const beck_tensor odd =
      beck_div(s, BECK_FLOATS(s, 0, 1, 1e30f, 1), BECK_FLOATS(s, 0, 0, 1e-30f, 3));
  const beck_layer dense = beck_layer_dense(s, 1, NULL);
  const beck_network line = beck_sequential(s, BECK_SHAPE(-1, 10), &dense, 1, 1);
  const beck_trainer trainer =
      beck_trainer_create(s, line, beck_optimizer_create(s, "Adam"), "mse", NULL);
  const beck_samples samples = {.x = scores, .y = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 1))};
  beck_fit(s, trainer, samples, &(beck_fit_options){.epochs = 3});
  beck_model_load(s, FIXTURES "/keras_files/convnet_3.keras", NULL);
  return arena_format(test_arena(), "%s %s %s %s", text_of(s, scores), text_of(s, odd),
                      text_of(s, beck_cast(s, odd, BECK_INT32)),
                      text_of(s, beck_predict(s, line, scores)));
}

// As a simulation may be built, by gfortran's -ffpe-trap.
static bool ignores_traps_and_rounding(beck_scope s) {
  const char *usual = compute_much(s);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  fesetround(FE_DOWNWARD);
  const int traps = fegetexcept();
  const char *odd = compute_much(s);
  return same_text(usual, odd) && fegetexcept() == traps && fegetround() == FE_DOWNWARD;
}

static void the_hosts_traps_and_rounding_change_no_result(void **state) {
  assert_true(child_succeeds(start_child(ignores_traps_and_rounding)));
}

static bool runs_silently(beck_scope s) {
  FILE *capture = tmpfile();
  if (!capture || clearenv() || dup2(fileno(capture), STDOUT_FILENO) < 0 ||
      dup2(fileno(capture), STDERR_FILENO) < 0) {
    return false;
  }
  const beck_model model = beck_model_load(s, DIGITS "/model", NULL);
  const bool is_right = classify(s, model, DIGITS "/seven.npy") == 7;
  beck_apply(s, "PrintV2", BECK_LIST(beck_string(s, "hello")), NULL, 0, NULL, 0);
  beck_model_call(s, model, beck_int(s, 1));
  beck_error_clear(s);
  beck_close(model);
  fflush(NULL);
  const bool is_silent = lseek(fileno(capture), 0, SEEK_END) == 0;
  fclose(capture);
  return is_right && is_silent;
}

static void nothing_is_printed_unasked(void **state) {
  assert_true(child_succeeds(start_child(runs_silently)));
}

static beck_scope last_scope;

static void close_at_exit(void) {
  const bool is_right = dense_is_right(last_scope, inherited, 64, 1);
  for (int i = 0; i < 2; i++) {
    beck_close(inherited);
    beck_scope_close(last_scope);
  }
  if (!is_right || live_handles()) _exit(1);
}

// Handlers run last first, so this one follows any that Beck registers.
static bool leaves_things_open(beck_scope s) {
  if (atexit(close_at_exit)) return false;
  last_scope = beck_scope_open(NULL);
  inherited = dense_model(last_scope, 256, 256, 2);
  beck_variable_create(last_scope, "v", beck_int(s, 1));
  return runs_inherited_model(last_scope);
}

static void things_are_used_and_closed_during_exit(void **state) {
  assert_true(child_succeeds(start_child(leaves_things_open)));
}

// The signals that the thread blocks, and those that the process catches.
static void read_signals(const char *thread, uint64_t *blocked, uint64_t *caught) {
  const char *status =
      read_whole(arena_format(test_arena(), "/proc/self/task/%s/status", thread)).data;
  const char *blocked_line = strstr(status, "SigBlk:"), *caught_line = strstr(status, "SigCgt:");
  if (!blocked_line || !caught_line) FAIL_TEST("no signals in \"%s\"", status);
  const uint64_t standard = (1U << 31) - 1;  // The C library keeps some of the others.
  *blocked = strtoull(blocked_line + strlen("SigBlk:"), NULL, 16) & standard;
  *caught = strtoull(caught_line + strlen("SigCgt:"), NULL, 16) & standard;
}

static bool leaves_signals_alone(beck_scope s) {
  const char *self = arena_format(test_arena(), "%d", (int)getpid());
  const FloatMode mode = float_mode() & FLUSHES_SUBNORMALS;
  uint64_t blocked_before, caught_before, blocked, caught;
  read_signals(self, &blocked_before, &caught_before);
  beck_model_load(s, FIXTURES "/keras_files/convnet_3.keras", NULL);
  beck_tensor_save(s, beck_int(s, 1), scratch_path("one.npy"));
  FolderNames threads = {0};
  bool holds = run_large(s, 2) && (float_mode() & FLUSHES_SUBNORMALS) == mode &&
               folder_list("/proc/self/task", test_arena(), &threads) && threads.count > 1;
  for (int i = 0; i < threads.count; i++) {
    read_signals(threads.items[i], &blocked, &caught);
    const uint64_t usual = 1U << (SIGINT - 1) | 1U << (SIGTERM - 1) | 1U << (SIGUSR1 - 1);
    holds &=
        caught == caught_before && (same_text(threads.items[i], self) ? blocked == blocked_before
                                                                      : (blocked & usual) == usual);
  }
  return holds;
}

static void signals_and_the_float_mode_stay_the_hosts(void **state) {
  assert_true(child_succeeds(start_child(leaves_signals_alone)));
}

#define LOADED(function) ((__typeof__(function) *)dlsym(library, #function))

// A thread that has been joined may still be listed for a moment.
static bool is_soon_alone(void) {
  for (int i = 0; i < 10000 && count_threads() > 1; i++) usleep(1000);
  return count_threads() == 1;
}

static bool does_nothing(beck_scope s) { _exit(0); }

static atomic_int live_blocks;

static void *allocate_block(void *context, size_t size) {
  live_blocks++;
  return malloc(size);
}

static void free_block(void *context, void *block, size_t size) {
  live_blocks--;
  free(block);
}

static bool unloads_the_library(beck_scope own) {
  for (int round = 0; round < 3; round++) {
    void *library = dlopen(BUILD_DIR "/libbeck.so", RTLD_NOW);
    const beck_allocator counting = {allocate_block, free_block, NULL};
    if (!library || !LOADED(beck_set_allocator)(&counting)) return false;
    const beck_scope s = LOADED(beck_scope_open)(&(beck_scope_options){.threads = 3});
    const beck_tensor ones = LOADED(beck_ones)(s, BECK_FLOAT32, BECK_SHAPE(256, 256));
    const int64_t sum = LOADED(beck_tensor_int)(s, LOADED(beck_matmul)(s, ones, ones), 999);
    for (int i = 0; i < 3000; i++) LOADED(beck_int)(s, i);  // The table of handles grows.
    LOADED(beck_model_load)(s, FIXTURES "/keras_files/convnet_3.keras", NULL);
    LOADED(beck_scope_close)(s);
    if (sum != 256 || count_threads() == 1 || dlclose(library) || !is_soon_alone() || live_blocks ||
        strstr(read_whole("/proc/self/maps").data, "libbeck.so")) {
      return false;
    }
  }
  return child_succeeds(start_child(does_nothing));  // A fork calls no handler that has gone.
}

static void the_library_unloads_with_its_threads(void **state) {
  assert_true(child_succeeds(start_child(unloads_the_library)));
}

TEST_MAIN(cmocka_unit_test(signals_and_the_float_mode_stay_the_hosts),
          cmocka_unit_test(the_library_unloads_with_its_threads),
          cmocka_unit_test(asking_for_one_thread_starts_none),
          cmocka_unit_test(the_default_keeps_to_the_processors_allowed),
          cmocka_unit_test(children_of_a_fork_run_the_model),
          cmocka_unit_test(a_fork_may_fall_amid_the_calls_of_other_threads),
          cmocka_unit_test(the_hosts_traps_and_rounding_change_no_result),
          cmocka_unit_test(nothing_is_printed_unasked),
          cmocka_unit_test(things_are_used_and_closed_during_exit))
