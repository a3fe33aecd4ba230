// Shapes and tensors to and from their protocol buffers.
#pragma once

#include "formats/message.h"
#include "proto/tensor.pb-c.h"
#include "tensor/tensor.h"

// A TF1 reference's type code is that of what it refers to, plus this.
enum { DTYPE_REF_OFFSET = 100 };

// Drops the mark of a reference. DT_INVALID for a type that Beck lacks.
DType dtype_from_proto(Pb__DataType code);

// NULL stands for an empty message, which is a scalar's shape.
bool shape_from_proto(Shape *shape, const Pb__TensorShapeProto *proto, Error *error);

// Gives a tensor with storage of its own. Fails with CODE_UNIMPLEMENTED for a type that Beck lacks.
bool tensor_from_proto(Tensor *tensor, const Pb__TensorProto *proto, Error *error);

// The bytes that tensor_from_proto would fill by repeating a value. Zeros cost nothing.
uint64_t tensor_proto_padding(const Pb__TensorProto *proto);

// Both give NULL when out of memory. The message borrows the tensor's elements.
Pb__TensorShapeProto *shape_to_proto(const Shape *shape, Arena *arena);
Pb__TensorProto *tensor_to_proto(const Tensor *tensor, Arena *arena);
