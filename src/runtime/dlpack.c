// Tensors to and from DLPack.
#include "runtime/dlpack.h"

#include <dlpack/dlpack.h>
#include <inttypes.h>

#include "base/memory.h"
#include "kernels/strided.h"

enum { BOOL_CODE = 6 };  // kDLBool, which headers before DLPack 0.8 lack.

static const struct {
  DTypeSet types;
  uint8_t code;
} families[] = {
    {DTYPES_SIGNED, kDLInt},
    {DTYPES_UNSIGNED, kDLUInt},
    {DTYPES_FLOAT & ~DTYPE_BIT(DT_BFLOAT16), kDLFloat},
    {DTYPE_BIT(DT_BFLOAT16), kDLBfloat},
    {DTYPES_COMPLEX, kDLComplex},
    {DTYPE_BIT(DT_BOOL), BOOL_CODE},
};

// It has no lanes if DLPack lacks the type.
static DLDataType foreign_type(DType type) {
  for (int i = 0; i < COUNT_OF(families); i++) {
    if (dtype_in(type, families[i].types)) {
      return (DLDataType){families[i].code, (uint8_t)(8 * dtype_size(type)), 1};
    }
  }
  return (DLDataType){0};
}

static DType own_type(DLDataType wanted) {
  for (DType type = DT_FLOAT; wanted.lanes == 1 && type < DT_COUNT; type++) {
    const DLDataType other = foreign_type(type);
    if (other.lanes && other.code == wanted.code && other.bits == wanted.bits) return type;
  }
  return DT_INVALID;
}

typedef struct {
  DLManagedTensor managed;
  Tensor tensor;
  int64_t strides[MAX_RANK];
} Export;

static void delete_export(DLManagedTensor *managed) {
  Export *export = managed->manager_ctx;
  tensor_release(&export->tensor);
  mem_free(export);
}

DLManagedTensor *dlpack_export(const Tensor *tensor, Error *error) {
  const DLDataType type = foreign_type(tensor->type);
  if (!type.lanes) {
    error_set(error, CODE_INVALID_ARGUMENT, "DLPack has no type for %s", dtype_name(tensor->type));
    return NULL;
  }
  Export *export = MEM_NEW(Export, 1);
  if (!export) return out_of_memory(error), NULL;
  export->tensor = tensor_share(tensor);
  Shape *shape = &export->tensor.shape;
  if (shape_count(shape) > 0) dense_strides(shape->rank, shape->dims, export->strides);
  export->managed = (DLManagedTensor){
      {tensor->data, {kDLCPU, 0}, shape->rank, type, shape->dims, export->strides, 0},
      export,
      delete_export};
  return &export->managed;
}

void dlpack_release(DLManagedTensor *managed) {
  if (managed && managed->deleter) managed->deleter(managed);
}

static void release_import(void *data, size_t size, void *managed) {
  (void)data, (void)size;
  dlpack_release(managed);
}

static bool describe(Tensor *tensor, const DLTensor *source, Error *error) {
  *tensor = (Tensor){.type = own_type(source->dtype), .shape.rank = source->ndim};
  if (source->device.device_type != kDLCPU && source->device.device_type != kDLCUDAHost) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "the DLPack tensor is on a device of type %d: move it to the CPU first",
                (int)source->device.device_type);
  }
  if (tensor->type == DT_INVALID) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "Beck has no type for DLPack's code %d with %d bits and %d lanes",
                source->dtype.code, source->dtype.bits, source->dtype.lanes);
  }
  if (source->ndim < 0 || source->ndim > MAX_RANK || (source->ndim && !source->shape)) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "the DLPack tensor needs a shape of rank 0 to %d, and has rank %d", MAX_RANK,
                source->ndim);
  }
  for (int i = 0; i < source->ndim; i++) {
    tensor->shape.dims[i] = source->shape[i];
    if (source->shape[i] >= 0) continue;
    return FAIL(error, CODE_INVALID_ARGUMENT, "the DLPack tensor has a dimension of %" PRId64,
                source->shape[i]);
  }
  return shape_check_size(&tensor->shape, error) &&
         (source->data || tensor_count(tensor) == 0 ||
          FAIL(error, CODE_INVALID_ARGUMENT, "the DLPack tensor has no data"));
}

static void plan_copy(StridedCopy *copy, const Tensor *tensor, const int64_t *strides) {
  const Shape *shape = &tensor->shape;
  int64_t dense[MAX_RANK];
  dense_strides(shape->rank, shape->dims, dense);
  strided_begin(copy, dtype_size(tensor->type));
  for (int i = 0; i < shape->rank; i++) {
    strided_add_axis(copy, shape->dims[i], dense[i], (strides ? strides : dense)[i]);
  }
}

bool dlpack_import(Tensor *tensor, DLManagedTensor *source, Error *error) {
  const DLTensor *foreign = &source->dl_tensor;
  if (!describe(tensor, foreign, error)) return false;
  StridedCopy copy;
  char *data = NULL;
  if (tensor_count(tensor) > 0) {
    data = (char *)foreign->data + foreign->byte_offset;
    plan_copy(&copy, tensor, foreign->strides);
  }
  const size_t part = dtype_part_size(tensor->type);
  if (data && strided_is_contiguous(&copy) && !((uintptr_t)data & (part - 1))) {
    tensor->storage = storage_wrap(data, tensor_size(tensor), release_import, source);
    tensor->data = tensor->storage ? data : NULL;
    return tensor->storage || out_of_memory(error);
  }
  if (!tensor_allocate(tensor, NULL, error)) return false;
  if (data) strided_copy(&copy, tensor->data, data, 1);
  dlpack_release(source);
  return true;
}
