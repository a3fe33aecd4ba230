// Locks, one-time set-up and reference counts. A fork waits for a moment at which no Mutex is held,
// so the child finds all that they guard whole. Hence nothing may sleep for long while it holds
// one.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

typedef pthread_mutex_t Mutex;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER

static inline void mutex_init(Mutex *mutex) { pthread_mutex_init(mutex, NULL); }
static inline void mutex_destroy(Mutex *mutex) { pthread_mutex_destroy(mutex); }
void mutex_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);

// For a lock that may be held for long: fails if the current interrupt falls due while it waits.
bool mutex_lock_or_stop(Mutex *mutex, Error *error);

typedef pthread_once_t Once;
#define ONCE_INITIALIZER PTHREAD_ONCE_INIT

static inline void run_once(Once *once, void (*function)(void)) { pthread_once(once, function); }

// One turn of a busy wait. `turn` counts from 0; a long wait gives the processor away.
void spin_wait(unsigned turn);

// For sections of a few instructions. A zeroed one is unlocked.
typedef atomic_uint SpinLock;

// 1 in the first process, and one more in each child than in its parent.
extern unsigned fork_depth;

// A fork does not wait for these. So this gives false, with the lock taken, if its holder stayed
// behind in the parent, and what it guards may be half changed.
static inline bool spin_lock(SpinLock *lock) {
  for (unsigned turn = 0;; turn++) {
    const unsigned holder = atomic_exchange_explicit(lock, fork_depth, memory_order_acquire);
    if (holder != fork_depth) return holder == 0;
    spin_wait(turn);
  }
}

static inline void spin_unlock(SpinLock *lock) {
  atomic_store_explicit(lock, 0, memory_order_release);
}

typedef atomic_long RefCount;

static inline void ref_add(RefCount *count) {
  atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

static inline bool ref_is_only(const RefCount *count) {
  return atomic_load_explicit(count, memory_order_acquire) == 1;
}

// True when that was the last reference.
static inline bool ref_drop(RefCount *count) {
  return ref_is_only(count) || atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}
