// Locks, and the gate that keeps a fork from falling inside one.
#include "base/sync.h"

#include <sched.h>
#include <stdalign.h>
#include <time.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/memory.h"

enum { TURNS_PER_YIELD = 2048, TALLY_BITS = 5, MILLISECOND = 1000 * 1000 };

// After this long a fork goes ahead, since the holder may be waiting for the thread that forks.
static const int64_t fork_patience = 5000LL * MILLISECOND;

unsigned fork_depth = 1;

// How many mutexes are held or awaited, spread so that different ones seldom share a cache line.
static struct { alignas(CACHE_LINE) atomic_int count; } tallies[1 << TALLY_BITS];

// While it is not 0, no mutex is taken.
static atomic_int forks_at_gate;

static atomic_int *tally_of(const Mutex *mutex) {
  return &tallies[hash_to_place((uintptr_t)mutex, TALLY_BITS)].count;
}

static void doze(void) { nanosleep(&(struct timespec){.tv_nsec = MILLISECOND / 20}, NULL); }

static void pass_gate(const Mutex *mutex) {
  atomic_int *tally = tally_of(mutex);
  for (++*tally; forks_at_gate; ++*tally) {
    --*tally;
    while (forks_at_gate) doze();
  }
}

void mutex_lock(Mutex *mutex) {
  pass_gate(mutex);
  pthread_mutex_lock(mutex);
}

void mutex_unlock(Mutex *mutex) {
  atomic_int *tally = tally_of(mutex);
  pthread_mutex_unlock(mutex);
  --*tally;
}

bool mutex_lock_or_stop(Mutex *mutex, Error *error) {
  pass_gate(mutex);
  if (pthread_mutex_trylock(mutex) == 0) return true;
  while (may_go_on(error)) {
    const int64_t end = clock_wall() + MILLISECOND, second = 1000LL * MILLISECOND;
    if (pthread_mutex_timedlock(mutex, &(struct timespec){end / second, end % second}) == 0) {
      return true;
    }
  }
  --*tally_of(mutex);
  return false;
}

static bool is_any_held(void) {
  for (int i = 0; i < 1 << TALLY_BITS; i++) {
    if (tallies[i].count > 0) return true;
  }
  return false;
}

// The gate opens again every millisecond, since a holder may need another lock in order to finish.
static void close_gate(void) {
  const int64_t start = clock_now();
  forks_at_gate++;
  for (int64_t closed = start; is_any_held() && clock_now() - start < fork_patience; doze()) {
    if (clock_now() - closed < MILLISECOND) continue;
    forks_at_gate--;
    while (clock_now() - closed < 2LL * MILLISECOND) doze();
    forks_at_gate++;
    closed = clock_now();
  }
}

static void open_gate(void) { forks_at_gate--; }

static void open_gate_in_child(void) {
  for (int i = 0; i < 1 << TALLY_BITS; i++) tallies[i].count = 0;
  forks_at_gate = 0;
  fork_depth++;
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(close_gate, open_gate, open_gate_in_child);
}

void spin_wait(unsigned turn) {
  if (turn % TURNS_PER_YIELD == TURNS_PER_YIELD - 1) sched_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}
