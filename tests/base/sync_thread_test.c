// Locks whose wait can be stopped, and locks across a fork.
#include <sys/wait.h>
#include <unistd.h>

#include "base/sync.h"
#include "support/interrupts.h"
#include "support/test.h"

static Mutex lock = MUTEX_INITIALIZER;

static void *wait_briefly(void *error) {
  time_out_after(3);
  if (mutex_lock_or_stop(&lock, error)) mutex_unlock(&lock);
  never_time_out();
  return NULL;
}

static Code code_of_waiter(void) {
  Error error = {0};
  pthread_t waiter;
  assert_int_equal(pthread_create(&waiter, NULL, wait_briefly, &error), 0);
  pthread_join(waiter, NULL);
  return error.code;
}

static void a_time_out_ends_the_wait_for_a_lock(void **state) {
  mutex_lock(&lock);
  assert_int_equal(code_of_waiter(), CODE_DEADLINE_EXCEEDED);
  mutex_unlock(&lock);
  assert_int_equal(code_of_waiter(), CODE_OK);
}

static void a_child_takes_over_a_spin_lock_and_knows_it(void **state) {
  static SpinLock held;
  assert_true(spin_lock(&held));
  const pid_t child = fork();
  if (!child) {
    const bool was_whole = spin_lock(&held);
    spin_unlock(&held);
    _exit(was_whole || !spin_lock(&held));
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

TEST_MAIN(cmocka_unit_test(a_time_out_ends_the_wait_for_a_lock),
          cmocka_unit_test(a_child_takes_over_a_spin_lock_and_knows_it))
