// The pool of workers.
#include "support/test.h"

#include <unistd.h>

#include "base/parallel.h"
#include "base/sync.h"

// Enough threads for some workers to get their jobs from others.
enum { THREADS = 7, TASKS = 37 };

typedef struct {
  int runs[TASKS];
  atomic_int inside[TASKS];
  atomic_bool has_shared_a_worker;
} Tally;

static void count_task(void *context, int64_t index, int worker) {
  Tally *tally = context;
  if (tally->inside[worker]++) tally->has_shared_a_worker = true;
  tally->runs[index]++;
  tally->inside[worker]--;
}

static void count_range(void *context, int64_t begin, int64_t end, int worker) {
  for (int64_t i = begin; i < end; i++) count_task(context, i, worker);
}

// Gives NULL if each task ran once in each round.
static void *run_rounds(void *failure) {
  Tally tally = {0};
  const int rounds = 400;
  for (int round = 0; round < rounds; round += 2) {
    parallel_for(1 + round / 2 % THREADS, TASKS, count_task, &tally);
    parallel_ranges(THREADS, TASKS, (int64_t)round * 10, count_range, &tally);
    if (round % 100 == 0) usleep(2000);  // Lets the workers fall asleep.
  }
  for (int i = 0; i < TASKS; i++) {
    if (tally.runs[i] != rounds) return failure;
  }
  return tally.has_shared_a_worker ? failure : NULL;
}

static void each_task_runs_once_whoever_calls(void **state) {
  pthread_t other;
  void *outcome;
  assert_int_equal(pthread_create(&other, NULL, run_rounds, "failed"), 0);
  assert_null(run_rounds("failed"));
  pthread_join(other, &outcome);
  assert_null(outcome);
}

static void meet(void *context, int64_t index, int worker) {
  atomic_int *arrived = context;
  ++*arrived;
  for (unsigned turn = 0; *arrived < THREADS; turn++) spin_wait(turn);
}

// This ends only if all the threads are inside a task at once.
static void sleeping_workers_wake_for_work(void **state) {
  alarm(60);
  for (int round = 0; round < 3; round++) {
    usleep(5000);  // The workers fall asleep, and the pool forgets its other callers.
    atomic_int arrived = 0;
    parallel_for(THREADS, THREADS, meet, &arrived);
    assert_int_equal(arrived, THREADS);
  }
}

static void no_share_is_left_by_many_threads(void **state) {
  for (int threads = TASKS - 3; threads <= TASKS; threads++) {
    Tally tally = {0};
    for (int round = 0; round < 5; round++) parallel_for(threads, TASKS, count_task, &tally);
    for (int i = 0; i < TASKS; i++) assert_int_equal(tally.runs[i], 5);
    assert_false(tally.has_shared_a_worker);
  }
}

TEST_MAIN(cmocka_unit_test(no_share_is_left_by_many_threads),
          cmocka_unit_test(each_task_runs_once_whoever_calls),
          cmocka_unit_test(sleeping_workers_wake_for_work))
