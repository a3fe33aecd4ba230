// Summaries: the serialized messages that TensorBoard draws.
#pragma once

#include "graph/op_call.h"

typedef enum { SUMMARY_SCALARS, SUMMARY_HISTOGRAM, SUMMARY_TENSOR } SummaryKind;

// Scalars have a tag each, and the others one in all. Only a tensor has `metadata`. The result is
// in the arena.
bool summary_pack(SummaryKind kind, const Tensor *tags, const Tensor *values,
                  const Tensor *metadata, Arena *arena, Bytes *summary, Error *error);
