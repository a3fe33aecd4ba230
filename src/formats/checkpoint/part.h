// The parts of a tensor that a checkpoint stores for a partitioned variable.
#pragma once

#include "base/arena.h"
#include "proto/bundle.pb-c.h"
#include "tensor/tensor.h"

typedef struct {
  Shape whole;
  int64_t starts[MAX_RANK];
  int64_t lengths[MAX_RANK];  // UNKNOWN stands for all of an axis.
} Part;

Part part_covering(const Shape *whole);

// Both check that the part lies within the whole. See CheckpointKey for the text.
bool part_parse(Part *part, Bytes text, Error *error);
bool part_from_proto(Part *part, const Shape *whole, const Pb__TensorSliceProto *proto,
                     Error *error);

// NULL when out of memory.
Pb__TensorSliceProto *part_to_proto(const Part *part, Arena *arena);

Shape part_shape(const Part *part);

// The key that the part's elements are stored under. False when out of memory.
bool part_key(const Part *part, Bytes name, Arena *arena, Bytes *key);

// What two parts of one tensor have in common, which may be nothing.
Part parts_overlap(const Part *a, const Part *b);

// Copies the elements that both have. False when out of memory.
bool part_copy(const Part *from, const Tensor *source, const Part *to, const Tensor *target);
