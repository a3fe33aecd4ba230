// Tensors to and from NumPy, PyTorch, JAX and other libraries that speak DLPack, with no copy.
// Only a program that looks inside a DLManagedTensor needs <dlpack/dlpack.h>.
#pragma once

#include <beck/types.h>

struct DLManagedTensor;

// The result is not the scope's: it keeps the elements alive until its deleter is called, from any
// thread. Its user must not write to them, since other tensors and variables may share them.
BECK_API struct DLManagedTensor *beck_tensor_to_dlpack(beck_scope scope, beck_tensor tensor);

// Takes over `source`, which must be in the CPU's memory, as beck_tensor_wrap does: its deleter is
// called once Beck is done with it, and at once if this call fails. Elements that are not dense,
// row-major and aligned are copied.
BECK_API beck_tensor beck_tensor_from_dlpack(beck_scope scope, struct DLManagedTensor *source);
