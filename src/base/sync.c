// Busy waiting.
#include "base/sync.h"

#include <sched.h>

enum { TURNS_PER_YIELD = 2048 };

void spin_wait(unsigned turn) {
  if (turn % TURNS_PER_YIELD == TURNS_PER_YIELD - 1) sched_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}
