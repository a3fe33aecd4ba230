// What a file of ops includes. The file ends with `OP_FAMILY(name, ops);`, where `name` is the
// file's and `ops` is its array of Op. The build finds that line and registers the family.
#pragma once

#include "base/macros.h"
#include "graph/op_call.h"

typedef struct {
  const char *name;
  const Op *ops;
  int count;
} OpFamily;

#define OP_FAMILY(name, ops) const OpFamily op_family_##name = {#name, ops, COUNT_OF(ops)}
