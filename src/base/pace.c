// Stops long loops.
#include "base/pace.h"

bool must_stop(void) {
  if (interrupt_code(current_interrupt) == CODE_OK) return false;
  cancel_epoch++;  // So that whoever runs the op looks at the interrupt too.
  return true;
}
