// NumPy's .npy files.
//
// Reading takes every header version, either byte order and Fortran order. Arrays of bytes and of
// Unicode text become string tensors, the latter in UTF-8. Strings are written as arrays of bytes;
// NumPy drops trailing NULs from those, so a string that ends in one is refused.
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

// Gives a tensor with storage of its own.
bool npy_parse(Bytes contents, Tensor *tensor, Error *error);

// Appends the file's bytes to `contents`.
bool npy_serialize(const Tensor *tensor, Text *contents, Error *error);
bool npy_save(const char *path, const Tensor *tensor, Error *error);
