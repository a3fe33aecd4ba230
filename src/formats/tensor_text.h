// Tensors as text for people to read.
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

// An element of a real tensor. A float has the fewest digits that read back as the same value.
typedef struct {
  char text[40];
} NumberText;
NumberText number_text(const Tensor *tensor, int64_t index);

// Appends the type, the shape and, if the tensor has data, its elements in aligned rows:
// "int32 [3] = [1, 2, 3]". Past 1,000 elements, the middle of each long axis is left out.
void text_append_tensor(Text *text, const Tensor *tensor);
