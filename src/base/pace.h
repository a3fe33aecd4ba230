// Lets a long loop inside an op stop when the thread's interrupt comes due.
//
//   Pace pace = {0};
//   for (int64_t i = 0; i < count && keeps_going(&pace, width); i++) ...
//
// The engine then fails the op and frees its outputs, so they may be left half written. Nothing
// later in the op may rely on what was skipped, and an op that changes state must not stop.
#pragma once

#include <stdint.h>

#include "base/interrupt.h"

// For one thread. A parallel task makes its own.
typedef struct {
  int64_t cycles;  // Since the last look at the interrupt.
} Pace;

// Fuzzing lowers it, so that small inputs reach every stop.
#ifndef CYCLES_BETWEEN_LOOKS
#define CYCLES_BETWEEN_LOOKS (1 << 20)
#endif

// Looks at the interrupt, in some tens of nanoseconds. It is for loops whose turns are all long.
bool must_stop(void);

// Counts the rough cost of the next turn. Once false, it stays so.
static inline bool keeps_going(Pace *pace, int64_t cycles) {
  if (__builtin_expect(cycles < CYCLES_BETWEEN_LOOKS - pace->cycles, 1)) {
    pace->cycles += cycles;
    return true;
  }
  const bool stops = must_stop();
  pace->cycles = stops ? CYCLES_BETWEEN_LOOKS : 0;
  return !stops;
}

// The same for work that fails by itself, such as reading a file.
static inline bool may_go_on_after(Pace *pace, int64_t cycles, Error *error) {
  return keeps_going(pace, cycles) || may_go_on(error);
}

// Sleeps in a wait for another thread, for longer as `turn` counts up from 0, and at most for about
// a millisecond. Fails when the interrupt is due. Hold no lock.
bool wait_a_little(int64_t turn, Error *error);
