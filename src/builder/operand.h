// What a builder's ops take and give: a tensor at hand, or a value of a graph.
#pragma once

#include "graph/graph.h"

// Holds one reference, to the tensor's storage or to the value's graph.
typedef struct {
  Tensor tensor;
  Value value;          // Has no node when the tensor is at hand.
  bool is_literal;      // Takes the type that its use calls for.
  const double *exact;  // A float32 literal's elements before they were rounded, in its storage.
  uint64_t id;          // Unless 0, what a tape knows the tensor and its shared copies by.
} Operand;

// For a graph's value, what is known before a run.
static inline const Tensor *operand_tensor(const Operand *operand) {
  return operand->value.node ? value_tensor(operand->value) : &operand->tensor;
}

// Completes an operand whose tensor is set. Cheaper than making a whole one.
static inline void operand_hold_tensor(Operand *operand) {
  operand->value = (Value){0};
  operand->is_literal = false;
  operand->exact = NULL;
  operand->id = 0;
}

static inline Operand operand_of_value(Value value) {
  graph_retain(value.node->graph);
  return (Operand){.value = value};
}

static inline Operand operand_share(const Operand *operand) {
  if (operand->value.node) return operand_of_value(operand->value);
  storage_retain(operand->tensor.storage);
  return *operand;
}

static inline void operand_release(Operand *operand) {
  if (operand->value.node) {
    graph_release(operand->value.node->graph);
  } else {
    tensor_release(&operand->tensor);
  }
}

// Makes a literal from float64 or int64 numbers, in 32 bits if they fit.
bool operand_literal(Operand *literal, const Tensor *numbers, Error *error);

// A literal converted to `type`, which the arena holds, or any other operand as it is.
const Operand *operand_as_type(const Operand *operand, DType type, Arena *arena, Error *error);

// Fails for a value of a graph.
bool operand_check_at_hand(const Operand *operand, Error *error);
