// The C names of ops and of their arguments.
#pragma once

#include "graph/op.h"

typedef struct {
  char text[128];
} Name;

// "beck_" and the op's name in lower case. Of an op's versions the newest has the plain name, so
// ConcatV2 is beck_concat and Concat is beck_concat_v1.
Name function_name(const OpDef *def);

// In lower case, and never a keyword of C or C++.
Name parameter_name(const char *name);
