// The idx files that MNIST and data sets like it come in.
#pragma once

#include "base/bytes.h"
#include "tensor/tensor.h"

bool looks_like_idx(Bytes contents);

// Gives a tensor with storage of its own.
bool idx_parse(Bytes contents, Tensor *tensor, Error *error);
