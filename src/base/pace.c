// Stops long loops and waits.
#include "base/pace.h"

#include <time.h>

#include "base/macros.h"

bool must_stop(void) {
  if (interrupt_code(current_interrupt) == CODE_OK) return false;
  cancel_epoch++;  // So that whoever runs the op looks at the interrupt too.
  return true;
}

bool wait_a_little(int64_t turn, Error *error) {
  enum { FIRST_NANOSECONDS = 1000, MOST_DOUBLINGS = 10 };
  nanosleep(&(struct timespec){.tv_nsec = FIRST_NANOSECONDS << MIN(turn, MOST_DOUBLINGS)}, NULL);
  return may_go_on(error);
}
