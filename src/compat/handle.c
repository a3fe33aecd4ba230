// The tensors of eager execution.
#include "compat/internal.h"

TFE_TensorHandle *handle_create(Tensor *tensor, Error *error) {
  TFE_TensorHandle *handle = mem_alloc(sizeof *handle);
  if (!handle) {
    tensor_release(tensor);
    return out_of_memory(error), NULL;
  }
  handle->tensor = *tensor;
  atomic_init(&handle->references, 1);
  return handle;
}

// Strings are copied, because the caller frees those of a tensor that it made.
TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, tensor, NULL);
  Tensor kept;
  if (tensor->type != DT_STRING) {
    kept = tensor_share(tensor);
  } else if (!tensor_copy(&kept, tensor, NULL, status)) {
    return NULL;
  }
  return handle_create(&kept, status);
}

// Deletes the tensor, which is NULL if its arguments were wrong.
static TFE_TensorHandle *handle_taking(TF_Tensor *tensor, TF_Status *status) {
  TFE_TensorHandle *handle = TFE_NewTensorHandle(tensor, status);
  if (!tensor) {
    error_set(status, CODE_INVALID_ARGUMENT, "the type, the shape and the memory make no tensor");
  }
  TF_DeleteTensor(tensor);
  return handle;
}

TFE_TensorHandle *TFE_NewTensorHandleFromTensor(TFE_Context *context, TF_Tensor *tensor,
                                                TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context, NULL);
  return TFE_NewTensorHandle(tensor, status);
}

TFE_TensorHandle *TFE_NewTensorHandleFromScalar(DType type, void *data, size_t length,
                                                TF_Status *status) {
  REQUIRE_ARGUMENTS(status, data, NULL);
  TF_Tensor *tensor =
      length == TF_DataTypeSize(type) ? TF_AllocateTensor(type, NULL, 0, length) : NULL;
  if (tensor) memcpy(tensor->data, data, length);
  return handle_taking(tensor, status);
}

TFE_TensorHandle *TFE_NewTensorHandleFromDeviceMemory(TFE_Context *context, const char *device,
                                                      DType type, const int64_t *dims, int rank,
                                                      void *data, size_t length,
                                                      StorageRelease deallocator, void *argument,
                                                      TF_Status *status) {
  TFE_TensorHandle *handle =
      handle_taking(tensor_wrap(type, dims, rank, data, length, deallocator, argument), status);
  TFE_TensorHandle *placed =
      handle ? TFE_TensorHandleCopyToDevice(handle, context, device, status) : NULL;
  TFE_DeleteTensorHandle(handle);
  return placed;
}

TF_Tensor *TFE_AllocateHostTensor(TFE_Context *context, DType type, const int64_t *dims, int rank,
                                  TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context, NULL);
  Tensor tensor;
  if (!tensor_describe(&tensor, type, dims, rank, status)) return NULL;
  TF_Tensor *made = TF_AllocateTensor(type, dims, rank, tensor_size(&tensor));
  return made ? made : (out_of_memory(status), NULL);
}

void TFE_DeleteTensorHandle(TFE_TensorHandle *handle) {
  if (!handle || !ref_drop(&handle->references)) return;
  storage_release(handle->tensor.storage);
  mem_free(handle);
}

DType TFE_TensorHandleDataType(TFE_TensorHandle *handle) {
  return handle ? handle->tensor.type : DT_INVALID;
}

int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status) {
  return handle_check(handle, status) ? handle->tensor.shape.rank : UNKNOWN;
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status) {
  return handle_check(handle, status) ? tensor_count(&handle->tensor) : UNKNOWN;
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int index, TF_Status *status) {
  if (!handle_check(handle, status)) return UNKNOWN;
  const int64_t dim = TF_Dim(&handle->tensor, index);
  if (dim == UNKNOWN) {
    error_set(status, CODE_INVALID_ARGUMENT, "a tensor of shape %s has no dimension %d",
              shape_text(&handle->tensor.shape).text, index);
  }
  return dim;
}

const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle, TF_Status *status) {
  return handle_check(handle, status) ? CPU_DEVICE_NAME : NULL;
}

const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle, TF_Status *status) {
  return TFE_TensorHandleDeviceName(handle, status);
}

TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status) {
  if (!handle_check(handle, status)) return NULL;
  ref_add(&handle->references);
  return handle;
}

TFE_TensorHandle *TFE_TensorHandleCopyToDevice(TFE_TensorHandle *handle, TFE_Context *context,
                                               const char *device, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context, NULL);
  return device_check(device, status) ? TFE_TensorHandleCopySharingTensor(handle, status) : NULL;
}

TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status) {
  if (!handle_check(handle, status)) return NULL;
  Tensor shared = tensor_share(&handle->tensor);
  return tensor_hand_over(&shared, status);
}

const char *TFE_TensorHandleDeviceType(TFE_TensorHandle *handle, TF_Status *status) {
  return handle_check(handle, status) ? "CPU" : NULL;
}

int TFE_TensorHandleDeviceID(TFE_TensorHandle *handle, TF_Status *status) {
  return handle_check(handle, status) ? 0 : UNKNOWN;
}

void TFE_TensorHandleGetStatus(TFE_TensorHandle *handle, TF_Status *status) {
  handle_check(handle, status);
}

void *TFE_TensorHandleDevicePointer(TFE_TensorHandle *handle, TF_Status *status) {
  return handle_check(handle, status) ? handle->tensor.data : NULL;
}

size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle *handle, TF_Status *status) {
  return handle_check(handle, status) ? tensor_size(&handle->tensor) : 0;
}

// On the processor, a tensor lies as its shape says.
TFE_TensorDebugInfo *TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle *handle, TF_Status *status) {
  if (!handle_check(handle, status)) return NULL;
  Tensor *info = MEM_NEW(Tensor, 1);
  if (!info) return out_of_memory(status), NULL;
  info->shape = handle->tensor.shape;
  return info;
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo *info) { mem_free(info); }

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo *info) { return TF_NumDims(info); }

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo *info, int index) {
  return TF_Dim(info, index);
}
