// Interrupts: what stops work early, by a cancel or a time-out. Each thread has a current one, so
// that loading, planning and running heed it without passing it down.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/error.h"

// Once it is due, it stays so until its owner sets it anew.
typedef struct Interrupt {
  const _Atomic uint64_t *cancellations;  // For interrupt_cancel.
  uint64_t cancellations_at_start;
  int64_t deadline;               // By clock_now, or 0.
  const struct Interrupt *outer;  // Stops the work too. May be NULL.
  uint64_t calm_epoch;            // Starts as 0. While cancel_epoch equals it, nothing is due.
} Interrupt;

// Changes with every cancel in the process, and is never 0.
extern _Atomic uint64_t cancel_epoch;

// From any thread.
void interrupt_cancel(_Atomic uint64_t *cancellations);

extern const Interrupt no_interrupt;

// May be NULL. Whoever sets it puts the earlier one back.
extern _Thread_local const Interrupt *current_interrupt;

// The deadline that many nanoseconds from now. There is none for 0.
static inline int64_t deadline_after(int64_t timeout) {
  return timeout > 0 && timeout < INT64_MAX / 2 ? clock_now() + timeout : 0;
}

static inline bool interrupt_is_cancelled(const Interrupt *interrupt) {
  return atomic_load_explicit(interrupt->cancellations, memory_order_relaxed) !=
         interrupt->cancellations_at_start;
}

// CODE_OK, CODE_CANCELLED or CODE_DEADLINE_EXCEEDED.
static inline Code interrupt_code(const Interrupt *interrupt) {
  for (; interrupt; interrupt = interrupt->outer) {
    if (interrupt_is_cancelled(interrupt)) return CODE_CANCELLED;
    if (interrupt->deadline && clock_now() >= interrupt->deadline) return CODE_DEADLINE_EXCEEDED;
  }
  return CODE_OK;
}

// Fails when the work must stop.
static inline bool interrupt_check(const Interrupt *interrupt, Error *error) {
  const Code code = interrupt_code(interrupt);
  return code == CODE_OK || FAIL(error, code,
                                 code == CODE_CANCELLED ? "the run was cancelled"
                                                        : "the run took longer than its time-out");
}

bool interrupt_check_and_note(Interrupt *interrupt, Error *error);

// The same for the interrupt's owner. Unless there is a deadline, it costs one comparison.
static inline bool interrupt_check_often(Interrupt *interrupt, Error *error) {
  return atomic_load_explicit(&cancel_epoch, memory_order_relaxed) == interrupt->calm_epoch ||
         interrupt_check_and_note(interrupt, error);
}

static inline bool may_go_on(Error *error) { return interrupt_check(current_interrupt, error); }

// Between these two, parallel.h skips this thread's tasks once the current interrupt is due. That
// suits arithmetic whose outputs are then thrown away. The first gives what the second takes.
bool abandonable_work_begin(void);
void abandonable_work_end(bool outer);

extern atomic_int threads_in_abandonable_work;
extern _Thread_local bool is_in_abandonable_work;

// The count comes first, since reading a thread-local variable takes a call.
static inline bool work_is_abandonable(void) {
  return atomic_load_explicit(&threads_in_abandonable_work, memory_order_relaxed) &&
         is_in_abandonable_work;
}
