// Tensors: dense and row-major. A zeroed Tensor is "none", and is safe to release.
#pragma once

#include "base/error.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"
#include "tensor/storage.h"

typedef struct {
  DType type;
  void *data;        // NULL only while the value is unknown: an empty tensor has data too.
  Storage *storage;  // One reference to what holds `data`, or NULL when `data` is borrowed.
  Shape shape;
} Tensor;

// Both need a known shape.
static inline int64_t tensor_count(const Tensor *tensor) { return shape_count(&tensor->shape); }
static inline size_t tensor_size(const Tensor *tensor) {
  return (size_t)tensor_count(tensor) * dtype_size(tensor->type);
}

// Gives new storage to a tensor whose type and shape are set, after checking both. `pool` may be
// NULL. See storage_create for the contents.
bool tensor_allocate(Tensor *tensor, StoragePool *pool, Error *error);

// Sets the type and shape, and allocates.
bool tensor_create(Tensor *tensor, DType type, const Shape *shape, Error *error);

// Another reference to the same elements. A borrowed tensor stays borrowed.
static inline Tensor tensor_share(const Tensor *tensor) {
  storage_retain(tensor->storage);
  return *tensor;
}

// Drops the elements. The type and shape stay.
static inline void tensor_release(Tensor *tensor) {
  storage_release(tensor->storage);
  tensor->storage = NULL;
  tensor->data = NULL;
}

// A deep copy in new storage.
bool tensor_copy(Tensor *copy, const Tensor *source, StoragePool *pool, Error *error);

// A tensor that may outlive the call that was given `source`: shared if it has storage of Beck's,
// and copied if it is borrowed or wrapped.
bool tensor_keep(Tensor *kept, const Tensor *source, StoragePool *pool, Error *error);

// Element `index` of a tensor of any integer type, or bool.
int64_t tensor_int(const Tensor *tensor, int64_t index);

// Element `index` of a tensor of any real type, or bool.
double tensor_real(const Tensor *tensor, int64_t index);

// Stores `value`, converted as C does, in a tensor of any real or complex type, or bool.
void tensor_set_real(const Tensor *tensor, int64_t index, double value);

// Assigns over valid (or zeroed) elements of any type. False when out of memory.
bool elements_assign(DType type, void *target, const void *source, int64_t count);

// Turns byte-for-byte copies of strings or objects into elements in their own right. When memory
// runs out, the rest are zeroed and the result is false.
bool elements_adopt(DType type, void *elements, int64_t count);

void elements_free(DType type, void *elements, int64_t count);
