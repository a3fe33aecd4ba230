// How a node of the engine's fused attention is spelled.
#pragma once

#include "graph/attr.h"
#include "kernels/attention.h"

// The op is `_Attention`. Its inputs are the operands that are present, in their order.
// Its `plan` holds an Attention, in which an absent operand has no rows.
static inline Attr attention_attr(const Attention *attention) {
  return (Attr){
      .name = "plan", .kind = ATTR_STRING, .string = {(const char *)attention, sizeof *attention}};
}

static inline void attention_from_attr(Attention *attention, const Attr *plan) {
  memcpy(attention, plan->string.data, sizeof *attention);
}

static inline bool attention_has(const Attention *attention, int operand) {
  return attention->operands[operand].rows.count > 0;
}
