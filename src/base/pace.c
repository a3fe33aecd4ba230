// Stops long loops and long waits.
#include "base/pace.h"

#include <time.h>

#include "base/interrupt.h"

enum { SECOND = 1000 * 1000 * 1000, NANOSECONDS_BETWEEN_LOOKS = SECOND / 100 };

bool must_stop(void) {
  if (interrupt_code(current_interrupt) == CODE_OK) return false;
  cancel_epoch++;  // So that whoever runs the op looks at the interrupt too.
  return true;
}

bool mutex_lock_unless_stopped(Mutex *mutex, Error *error) {
  if (!pthread_mutex_trylock(mutex)) return true;
  while (may_go_on(error)) {
    const int64_t end = clock_wall() + NANOSECONDS_BETWEEN_LOOKS;
    const struct timespec time = {.tv_sec = end / SECOND, .tv_nsec = end % SECOND};
    if (!pthread_mutex_timedlock(mutex, &time)) return true;
  }
  return false;
}
