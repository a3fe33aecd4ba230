// Locks, one-time set-up and reference counts.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef pthread_mutex_t Mutex;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER

static inline void mutex_init(Mutex *mutex) { pthread_mutex_init(mutex, NULL); }
static inline void mutex_destroy(Mutex *mutex) { pthread_mutex_destroy(mutex); }
static inline void mutex_lock(Mutex *mutex) { pthread_mutex_lock(mutex); }
static inline void mutex_unlock(Mutex *mutex) { pthread_mutex_unlock(mutex); }

typedef pthread_once_t Once;
#define ONCE_INITIALIZER PTHREAD_ONCE_INIT

static inline void run_once(Once *once, void (*function)(void)) { pthread_once(once, function); }

// One turn of a busy wait. `turn` counts from 0; a long wait gives the processor away.
void spin_wait(unsigned turn);

// For sections of a few instructions. A zeroed one is unlocked.
typedef atomic_bool SpinLock;

static inline void spin_lock(SpinLock *lock) {
  for (unsigned turn = 0; atomic_exchange_explicit(lock, true, memory_order_acquire); turn++) {
    spin_wait(turn);
  }
}

static inline void spin_unlock(SpinLock *lock) {
  atomic_store_explicit(lock, false, memory_order_release);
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
