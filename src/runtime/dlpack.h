// Tensors to and from DLPack, the form in which array libraries hand each other their memory.
#pragma once

#include "tensor/tensor.h"

struct DLManagedTensor;

// Shares the tensor's storage until the result's deleter is called.
struct DLManagedTensor *dlpack_export(const Tensor *tensor, Error *error);

// Shares memory that is dense, row-major and aligned to its elements, and copies any other. On
// success the tensor has taken over `source`; after a failure it is still the caller's.
bool dlpack_import(Tensor *tensor, struct DLManagedTensor *source, Error *error);

// Calls its deleter. Takes NULL.
void dlpack_release(struct DLManagedTensor *managed);
