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

// For a call's `flops`: `count` results of `depth` multiply-adds each, or as many as it can hold.
static inline int64_t multiply_add_flops(int64_t count, int64_t depth) {
  int64_t flops;
  return __builtin_mul_overflow(2 * count, depth, &flops) ? INT64_MAX : flops;
}

#define OP_FAMILY(name, ops) const OpFamily op_family_##name = {#name, ops, COUNT_OF(ops)}
