// Samples from serialized tf.Example records.
#pragma once

#include "tensor/tensor.h"

// Stacks one feature of each of the string tensor's records. `shape` is that of one record's
// values. A list of floats gives float32, of integers int64, and of bytes strings. For any other
// pairing, a feature with one run of bytes holds the elements themselves, as NumPy's tobytes()
// gives them.
bool examples_stack(const Tensor *records, const char *name, DType type, const Shape *shape,
                    int threads, Tensor *stacked, Error *error);
