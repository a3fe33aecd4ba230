// What Beck does to the process that it is in. Each check has a fresh process to itself.
#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/checks.h"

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

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
    count += entry->d_name[0] != '.';
  if (tasks) closedir(tasks);
  return count;
}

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

static bool runs_silently(beck_scope s) {
  FILE *capture = tmpfile();
  if (!capture || clearenv() || dup2(fileno(capture), STDOUT_FILENO) < 0 ||
      dup2(fileno(capture), STDERR_FILENO) < 0) {
    return false;
  }
  const beck_model model = beck_model_load(s, DIGITS "/model", NULL);
  const bool is_right = classify(s, model, DIGITS "/seven.npy") == 7;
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

TEST_MAIN(cmocka_unit_test(asking_for_one_thread_starts_none),
          cmocka_unit_test(the_default_keeps_to_the_processors_allowed),
          cmocka_unit_test(children_of_a_fork_run_the_model),
          cmocka_unit_test(nothing_is_printed_unasked),
          cmocka_unit_test(things_are_used_and_closed_during_exit))
