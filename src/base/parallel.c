// The pool of workers.
#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/float_mode.h"
#include "base/host_pool.h"
#include "base/interrupt.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/pace.h"
#include "base/sync.h"

enum {
  SPIN_NANOSECONDS = 300 * 1000,
  CROWD_NANOSECONDS = 2 * 1000 * 1000,
  TURNS_PER_CLOCK_READ = 64,
  CHILDREN = 4,
  MOST_EMPTY_SHARES = 8,  // In a row, before a worker stops looking for tasks.
  CYCLES_WORTH_A_TASK = 8000,
  RANGES_PER_THREAD = 4,
  CYCLES_OF_A_LONG_RANGE = 16 * CYCLES_BETWEEN_LOOKS,
};

typedef struct {
  Task task;
  void *context;
  const Interrupt *interrupt;  // The caller's.
  int threads;
  bool has_spare_tasks;
} Job;

// An offer is taken by the worker or withdrawn by its parent, whichever comes first.
typedef enum { IDLE, OFFERED, WORKING, STOPPING } State;

// All that a worker needs to start is in the one line that it watches.
typedef struct {
  alignas(CACHE_LINE) _Atomic State state;
  Job job;
  _Atomic int64_t next_task;  // Of this worker's share.
  int64_t end_task;
  alignas(CACHE_LINE) atomic_bool is_asleep;
  pthread_t thread;
  pthread_cond_t wake;
} Worker;

static struct {
  alignas(CACHE_LINE) atomic_bool is_taken;  // Its holder alone starts workers and opens jobs.
  int started;
  atomic_int callers, crowd;  // See join_callers.
  _Atomic int64_t crowd_end;
  pthread_mutex_t sleep_lock;   // No Mutex, since a fork must not wait for sleepers.
  Worker workers[MAX_THREADS];  // The first is the caller.
} pool;

// Only the caller is sure to look at every share.
static void run_tasks(Job job, int self) {
  const int shares = self == 0 || job.has_spare_tasks ? job.threads : 1;
  for (int i = 0, empty = 0; i < shares && (self == 0 || empty < MOST_EMPTY_SHARES); i++) {
    Worker *owner = &pool.workers[(self + i) % job.threads];
    empty++;
    while (atomic_load_explicit(&owner->next_task, memory_order_relaxed) < owner->end_task) {
      const int64_t index = atomic_fetch_add_explicit(&owner->next_task, 1, memory_order_relaxed);
      if (index < owner->end_task) job.task(job.context, index, self);
      empty = 0;
    }
  }
}

static void sleep_until_woken(Worker *worker) {
  pthread_mutex_lock(&pool.sleep_lock);
  worker->is_asleep = true;
  if (worker->state == IDLE) pthread_cond_wait(&worker->wake, &pool.sleep_lock);
  worker->is_asleep = false;
  pthread_mutex_unlock(&pool.sleep_lock);
}

static void wake(Worker *worker) {
  if (!worker->is_asleep) return;
  pthread_mutex_lock(&pool.sleep_lock);
  worker->is_asleep = false;
  pthread_mutex_unlock(&pool.sleep_lock);
  pthread_cond_signal(&worker->wake);
}

// Jobs spread and end along a tree, so that no cache line is fought over by all the threads, and no
// thread has to wake them all.
static void take_part(Job job, int self) {
  const int first = CHILDREN * self + 1, end = MIN(first + CHILDREN, job.threads);
  for (int i = first; i < end; i++) {
    pool.workers[i].job = job;
    pool.workers[i].state = OFFERED;
    wake(&pool.workers[i]);
  }
  run_tasks(job, self);
  for (int i = first; i < end; i++) {
    State state = pool.workers[i].state;
    if (state == OFFERED) atomic_compare_exchange_strong(&pool.workers[i].state, &state, IDLE);
    for (unsigned turn = 0; pool.workers[i].state != IDLE; turn++) spin_wait(turn);
  }
}

static void *work(void *argument) {
  Worker *worker = argument;
  int64_t idle_since = 0;
  enter_op_float_mode();
  for (unsigned turn = 1;; turn++) {
    State state = atomic_load_explicit(&worker->state, memory_order_relaxed);
    if (state == STOPPING) return NULL;
    if (state == OFFERED) {
      if (!atomic_compare_exchange_weak(&worker->state, &state, WORKING)) continue;
      current_interrupt = worker->job.interrupt;
      take_part(worker->job, (int)(worker - pool.workers));
      atomic_store_explicit(&worker->state, IDLE, memory_order_release);
      turn = 0;
    } else if (turn % TURNS_PER_CLOCK_READ) {
      spin_wait(turn);
    } else if (turn == TURNS_PER_CLOCK_READ) {
      idle_since = clock_now();
    } else if (clock_now() - idle_since > SPIN_NANOSECONDS) {
      sleep_until_woken(worker);
      turn = 0;
    }
  }
}

// A child process has none of the workers.
static void forget_workers(void) {
  pool.started = 0;
  pool.is_taken = false;
  pool.callers = 0;
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, forget_workers);
}

// Linux often queues a new thread behind the one that made it, and takes 10 to 30 ms to move it.
static void move_off_this_processor(pthread_t thread) {
  cpu_set_t allowed;
  const int own = sched_getcpu();
  if (own < 0 || pthread_getaffinity_np(thread, sizeof allowed, &allowed)) return;
  cpu_set_t others = allowed;
  CPU_CLR((size_t)own, &others);
  if (pthread_setaffinity_np(thread, sizeof others, &others)) return;
  pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

// Gives how many of the threads there are now. Workers leave all signals to the host's threads.
static int start_workers(int threads) {
  if (pool.started + 1 >= threads) return threads;
  if (!pool.started) pthread_mutex_init(&pool.sleep_lock, NULL);
  sigset_t all, blocked;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &blocked);
  for (; pool.started + 1 < threads; pool.started++) {
    Worker *worker = &pool.workers[pool.started + 1];
    worker->state = IDLE;
    worker->is_asleep = false;
    pthread_cond_init(&worker->wake, NULL);
    if (pthread_create(&worker->thread, NULL, work, worker)) break;
    move_off_this_processor(worker->thread);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  return pool.started + 1;
}

// The pool stays taken, so whatever still runs while the process exits does so on its own thread.
__attribute__((destructor)) static void stop_workers(void) {
  if (atomic_exchange(&pool.is_taken, true)) return;
  for (int i = 1; i <= pool.started; i++) {
    pool.workers[i].state = STOPPING;
    wake(&pool.workers[i]);
    pthread_join(pool.workers[i].thread, NULL);
  }
}

static bool take_pool(void) {
  return !atomic_load_explicit(&pool.is_taken, memory_order_relaxed) &&
         !atomic_exchange_explicit(&pool.is_taken, true, memory_order_acquire);
}

static void run_on_pool(int threads, int64_t count, Task task, void *context) {
  if (threads <= 1 || !take_pool()) {
    for (int64_t i = 0; i < count; i++) task(context, i, 0);
    return;
  }
  threads = start_workers(threads);
  for (int i = 0; i < threads; i++) {
    atomic_store_explicit(&pool.workers[i].next_task, count * i / threads, memory_order_relaxed);
    pool.workers[i].end_task = count * (i + 1) / threads;
  }
  take_part((Job){task, context, current_interrupt, threads, count > threads}, 0);
  atomic_store_explicit(&pool.is_taken, false, memory_order_release);
}

static int processors;

static void count_processors(void) { processors = cpu_count(); }

// Gives how many other threads have had work for the pool of late. Each needs a processor, and
// a worker that takes it from them slows everyone.
static int join_callers(void) {
  const int others = atomic_fetch_add_explicit(&pool.callers, 1, memory_order_relaxed);
  const int crowd = atomic_load_explicit(&pool.crowd, memory_order_relaxed);
  if (!others && !crowd) return 0;
  const int64_t now = clock_now();
  if (others < crowd && now < atomic_load_explicit(&pool.crowd_end, memory_order_relaxed))
    return crowd;
  atomic_store_explicit(&pool.crowd, others, memory_order_relaxed);
  atomic_store_explicit(&pool.crowd_end, now + CROWD_NANOSECONDS, memory_order_relaxed);
  return others;
}

typedef struct {
  Task task;
  void *context;
} Abandonable;

// The task's own tasks are abandonable too, on whichever thread it runs.
static void run_unless_interrupted(void *context, int64_t index, int worker) {
  const Abandonable *work = context;
  if (interrupt_code(current_interrupt) != CODE_OK) return;
  const bool outer = is_in_abandonable_work;
  is_in_abandonable_work = true;
  work->task(work->context, index, worker);
  is_in_abandonable_work = outer;
}

void parallel_for(int threads, int64_t count, Task task, void *context) {
  Abandonable abandonable;
  if (work_is_abandonable()) {
    abandonable = (Abandonable){task, context};
    task = run_unless_interrupted;
    context = &abandonable;
  }
  threads = (int)MIN(MIN(threads, MAX_THREADS), count);
  if (threads > 1 && host_pool.run) {
    host_pool_for(threads, count, task, context);
    return;
  }
  if (threads <= 1) {
    run_on_pool(1, count, task, context);
    return;
  }
  static Once once = ONCE_INITIALIZER;
  const int others = join_callers();
  if (others) run_once(&once, count_processors);
  run_on_pool(others ? MIN(threads, processors - others) : threads, count, task, context);
  atomic_fetch_sub_explicit(&pool.callers, 1, memory_order_relaxed);
}

typedef struct {
  RangeTask task;
  void *context;
  int64_t count, length;
} Ranges;

static void run_range(void *context, int64_t index, int worker) {
  const Ranges *ranges = context;
  const int64_t begin = index * ranges->length;
  ranges->task(ranges->context, begin, MIN(begin + ranges->length, ranges->count), worker);
}

void parallel_ranges(int threads, int64_t count, int64_t item_cost, RangeTask task, void *context) {
  const double worthwhile = (double)count * (double)item_cost * (1.0 / CYCLES_WORTH_A_TASK);
  const bool is_shared = threads > 1 && worthwhile >= 2, is_abandonable = work_is_abandonable();
  if (count <= 0 || (!is_shared && !is_abandonable)) {
    if (count > 0) task(context, 0, count, 0);
    return;
  }
  int64_t pieces = is_shared ? (int64_t)MIN(worthwhile, threads * RANGES_PER_THREAD) : 1;
  const double long_ranges = worthwhile * (1.0 * CYCLES_WORTH_A_TASK / CYCLES_OF_A_LONG_RANGE);
  if (is_abandonable) pieces = MAX(pieces, (int64_t)MIN(long_ranges, (double)count));
  if (pieces > threads) pieces -= pieces % threads;
  Ranges ranges = {task, context, count, divide_up(count, pieces)};
  parallel_for(threads, divide_up(count, ranges.length), run_range, &ranges);
}
