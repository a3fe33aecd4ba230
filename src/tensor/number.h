// Numbers as people write them, and their careful conversion to elements: floats may round, but
// nothing is truncated, wrapped or overflowed. Casts that do those are the Cast op's.
#pragma once

#include "tensor/tensor.h"

typedef struct {
  enum { NUMBER_REAL, NUMBER_SIGNED, NUMBER_UNSIGNED } kind;
  union {
    double real;
    int64_t integer;
    uint64_t natural;
  };
} Number;

// Element `index` of a tensor of any real type, or bool.
Number tensor_number(const Tensor *tensor, int64_t index);

// Stores the number in a tensor of any type, or fails because the type cannot hold it.
bool tensor_set_number(const Tensor *tensor, int64_t index, Number number, Error *error);

// Does that for each element of `source`, which is real or bool, into new storage.
bool tensor_convert(Tensor *converted, const Tensor *source, DType type, Error *error);

// A complex tensor seen as a real one with twice the elements. It borrows them.
Tensor tensor_parts(const Tensor *tensor);
