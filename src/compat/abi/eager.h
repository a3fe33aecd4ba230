// Eager execution.
#pragma once

#include "compat/abi/types.h"

#pragma GCC visibility push(default)

// handle.c
TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status);
TFE_TensorHandle *TFE_NewTensorHandleFromTensor(TFE_Context *context, TF_Tensor *tensor,
                                                TF_Status *status);
TFE_TensorHandle *TFE_NewTensorHandleFromScalar(DType type, void *data, size_t length,
                                                TF_Status *status);
TFE_TensorHandle *TFE_NewTensorHandleFromDeviceMemory(TFE_Context *context, const char *device,
                                                      DType type, const int64_t *dims, int rank,
                                                      void *data, size_t length,
                                                      StorageRelease deallocator, void *argument,
                                                      TF_Status *status);
TF_Tensor *TFE_AllocateHostTensor(TFE_Context *context, DType type, const int64_t *dims, int rank,
                                  TF_Status *status);
void TFE_DeleteTensorHandle(TFE_TensorHandle *handle);
DType TFE_TensorHandleDataType(TFE_TensorHandle *handle);
int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int index, TF_Status *status);
const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle, TF_Status *status);
const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorHandle *TFE_TensorHandleCopyToDevice(TFE_TensorHandle *handle, TFE_Context *context,
                                               const char *device, TF_Status *status);
TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status);
const char *TFE_TensorHandleDeviceType(TFE_TensorHandle *handle, TF_Status *status);
int TFE_TensorHandleDeviceID(TFE_TensorHandle *handle, TF_Status *status);
void TFE_TensorHandleGetStatus(TFE_TensorHandle *handle, TF_Status *status);
void *TFE_TensorHandleDevicePointer(TFE_TensorHandle *handle, TF_Status *status);
size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorDebugInfo *TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle *handle, TF_Status *status);
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo *info);
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo *info);
int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo *info, int index);

// eager.c
TFE_ContextOptions *TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions *options);
void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *proto, size_t length,
                                 TF_Status *status);
TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status);
void TFE_DeleteContext(TFE_Context *context);
void TFE_ContextClearCaches(TFE_Context *context);
TFE_Op *TFE_NewOp(TFE_Context *context, const char *name, TF_Status *status);
void TFE_DeleteOp(TFE_Op *op);
void TFE_OpReset(TFE_Op *op, const char *name, const char *device, TF_Status *status);
const char *TFE_OpGetName(const TFE_Op *op, TF_Status *status);
TFE_Context *TFE_OpGetContext(const TFE_Op *op, TF_Status *status);
void TFE_OpSetDevice(TFE_Op *op, const char *device, TF_Status *status);
const char *TFE_OpGetDevice(const TFE_Op *op, TF_Status *status);
void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status);
void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int count, TF_Status *status);
int TFE_OpGetFlatInputCount(const TFE_Op *op, TF_Status *status);
TFE_TensorHandle *TFE_OpGetFlatInput(const TFE_Op *op, int index, TF_Status *status);
TF_AttrType TFE_OpGetAttrType(TFE_Op *op, const char *name, unsigned char *is_list,
                              TF_Status *status);
TF_AttrType TFE_OpNameGetAttrType(TFE_Context *context, const char *op_name, const char *name,
                                  unsigned char *is_list, TF_Status *status);
int TFE_OpGetInputLength(TFE_Op *op, const char *name, TF_Status *status);
int TFE_OpGetOutputLength(TFE_Op *op, const char *name, TF_Status *status);
void TFE_Execute(TFE_Op *op, TFE_TensorHandle **results, int *count, TF_Status *status);

// executor.c
void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable);
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions *options, int policy);
void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context *context, int policy);
int TFE_ContextGetDevicePlacementPolicy(TFE_Context *context);
void TFE_ContextSetLogDevicePlacement(TFE_Context *context, unsigned char enable,
                                      TF_Status *status);
void TFE_ContextSetSoftDevicePlacement(TFE_Context *context, unsigned char enable,
                                       TF_Status *status);
bool TFE_IsCustomDevice(TFE_Context *context, const char *device);
void TFE_ContextStartStep(TFE_Context *context);
void TFE_ContextEndStep(TFE_Context *context);
void TFE_ContextEnableRunMetadata(TFE_Context *context);
void TFE_ContextDisableRunMetadata(TFE_Context *context);
void TFE_ContextExportRunMetadata(TFE_Context *context, TF_Buffer *buffer, TF_Status *status);
TFE_Executor *TFE_NewExecutor(bool is_async, bool streams, int most_in_flight);
void TFE_DeleteExecutor(TFE_Executor *executor);
bool TFE_ExecutorIsAsync(TFE_Executor *executor);
void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor *executor, TF_Status *status);
void TFE_ExecutorClearError(TFE_Executor *executor);
void TFE_ContextAsyncWait(TFE_Context *context, TF_Status *status);
void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor);
TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context);

#pragma GCC visibility pop
