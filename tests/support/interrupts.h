// Interrupts for tests, which are the thread's current one until the next of these calls.
#pragma once

#include <stddef.h>

#include "base/interrupt.h"

// Comes due after this many milliseconds. With 0 it is due at once.
static inline void time_out_after(int64_t milliseconds) {
  static _Thread_local Interrupt interrupt;
  interrupt = no_interrupt;
  interrupt.deadline = clock_now() + milliseconds * 1000000;
  current_interrupt = &interrupt;
}

static inline void never_time_out(void) { current_interrupt = NULL; }

// The call, which `error` is passed to, must stop at an interrupt that is due.
#define assert_overdue_fails(call, error)                          \
  do {                                                             \
    time_out_after(0);                                             \
    assert_fails(call, error, CODE_DEADLINE_EXCEEDED, "time-out"); \
    never_time_out();                                              \
  } while (0)

// The same, and then it must succeed.
#define assert_stops(call, error)      \
  do {                                 \
    assert_overdue_fails(call, error); \
    assert_ok(call, error);            \
  } while (0)
