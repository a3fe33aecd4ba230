// Foreign ops: those that Beck lacks, but whose definitions it has from libtensorflow. They can be
// added to graphs and written out, and only that engine runs them.
#pragma once

#include "graph/op.h"

// Ends a message about something that the native engine lacks.
#define OTHER_ENGINE_HINT \
  "; for that, choose the engine \"libtensorflow\" (`engine` in the options, or --engine)"

static inline bool op_is_foreign(const OpDef *def) {
  return !def->op.signature && !op_has(def, OP_IS_FUNCTION);
}
