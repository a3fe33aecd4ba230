// Tensors as text for people to read.
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

// For exponents from 0 to 22, whose powers a double holds exactly.
static inline double exact_power_of_ten(int exponent) {
  static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  return powers[exponent];
}

// An element of a real tensor. A float has the fewest digits that read back as the same value.
typedef struct {
  char text[40];
} NumberText;
NumberText number_text(const Tensor *tensor, int64_t index);

// Appends the type, the shape and, if the tensor has data, its elements in aligned rows:
// "int32 [3] = [1, 2, 3]". Past 1,000 elements, the middle of each long axis is left out.
void text_append_tensor(Text *text, const Tensor *tensor);
