// Interrupts.
#include "base/interrupt.h"

static const _Atomic uint64_t never_cancelled;
const Interrupt no_interrupt = {.cancellations = &never_cancelled};

_Thread_local const Interrupt *current_interrupt;
_Thread_local bool is_in_abandonable_work;
atomic_int threads_in_abandonable_work;

_Atomic uint64_t cancel_epoch = 1;

void interrupt_cancel(_Atomic uint64_t *cancellations) {
  ++*cancellations;
  cancel_epoch++;
}

bool interrupt_check_and_note(Interrupt *interrupt, Error *error) {
  const uint64_t epoch = cancel_epoch;
  bool is_calm = !interrupt->deadline && !interrupt_is_cancelled(interrupt);
  for (const Interrupt *next = interrupt->outer; next; next = next->outer) {
    is_calm &= !next->deadline && !interrupt_is_cancelled(next);
  }
  if (is_calm) interrupt->calm_epoch = epoch;
  return is_calm || interrupt_check(interrupt, error);
}

bool abandonable_work_begin(void) {
  const bool outer = is_in_abandonable_work;
  is_in_abandonable_work = true;
  threads_in_abandonable_work += !outer;
  return outer;
}

void abandonable_work_end(bool outer) {
  is_in_abandonable_work = outer;
  threads_in_abandonable_work -= !outer;
}
