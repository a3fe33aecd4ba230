// Interrupts.
#include "base/interrupt.h"

static const _Atomic uint64_t never_cancelled;
const Interrupt no_interrupt = {.cancellations = &never_cancelled};

_Thread_local const Interrupt *current_interrupt;
_Thread_local bool is_in_abandonable_work;
atomic_int threads_in_abandonable_work;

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
