#include "support/test.h"

#include <stdlib.h>

#include "base/cpu.h"

void skip_missing_isa(void) {
  const char *wanted = getenv("BECK_ISA");
  if (wanted && strcmp(wanted, isa_name(cpu_isa())) != 0) exit(77);
}
