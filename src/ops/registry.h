// All of Beck's ops. Thread-safe. A definition is parsed on first use and never freed.
#pragma once

#include "graph/op.h"

// Two OpFinders. Only the second gives the engine's own ops, which trust their attributes.
const OpDef *op_find(Bytes name);
const OpDef *op_find_any(Bytes name);

// For listing them, family by family. The engine's own ops are among them.
int op_count(void);
const OpDef *op_at(int index);
const char *op_family_at(int index);
