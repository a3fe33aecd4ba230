// Turns an input's bytes into choices. Most come out as values that ops accept, and the rest lie at
// the edges. When the bytes run out, every choice is the plainest.
#pragma once

#include "graph/op.h"

typedef struct {
  Bytes rest;
  Arena *arena;  // Holds all that is chosen.
  Shape last;    // Shapes and the tensors that spell them often follow an earlier shape.
  int length;    // That of most lists.
} Choices;

// From 0 to count - 1, where count is at most 256.
int choose(Choices *choices, int count);

// Any type of the set, or of all if it is empty.
DType choose_type(Choices *choices, DTypeSet allowed);

// Leaves out some dimensions or the rank, now and then.
Shape choose_vaguer(Choices *choices, Shape shape);

// NULL if the tensor cannot be made.
const Tensor *choose_tensor(Choices *choices, DType type);

// A value for the attribute, which is no function. False if it cannot be made.
bool choose_attr(Choices *choices, const AttrDef *def, Attr *attr);
