// A number as an element of a variant tensor: an int32, a float32, a float64 or a bool.
#pragma once

#include "tensor/object.h"
#include "tensor/tensor.h"

// With one reference. NULL when out of memory.
Object *box_number(DType type, const void *element);

// Whether the object, which may be NULL, is a number. If so `number` borrows it, as a scalar.
bool unbox_number(Object *object, Tensor *number);

// What TensorFlow calls a variant with a number of this type. NULL if it has none.
const char *boxed_type_name(DType type);

// The reverse. DT_INVALID for any other name.
DType boxed_type(Bytes name);
