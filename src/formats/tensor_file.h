// Files that hold one tensor.
#pragma once

#include "tensor/tensor.h"

// Reads a .npy or an idx file, plain or gzip, which it tells apart by their contents. Gives a
// tensor with storage of its own.
bool tensor_file_load(const char *path, Tensor *tensor, Error *error);
