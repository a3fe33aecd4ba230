// For test programs that need the real libtensorflow.
#pragma once

#include "api/checks.h"

#include <stdio.h>

static inline void skip_without_libtensorflow(void) {
  if (test_engine()) return;
  puts("skipped: TEST_ENGINE names no libtensorflow");
  exit(77);
}
