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

void TFE_DeleteTensorHandle(TFE_TensorHandle *handle) {
  if (!handle || !ref_drop(&handle->references)) return;
  storage_release(handle->tensor.storage);
  mem_free(handle);
}

DType TFE_TensorHandleDataType(TFE_TensorHandle *handle) { return handle->tensor.type; }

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
  (void)context;
  return device_check(device, status) ? TFE_TensorHandleCopySharingTensor(handle, status) : NULL;
}

TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status) {
  if (!handle_check(handle, status)) return NULL;
  Tensor shared = tensor_share(&handle->tensor);
  return tensor_hand_over(&shared, status);
}
