// Statuses, buffers, tensors and checkpoint readers.
#pragma once

#include "compat/abi/types.h"

#pragma GCC visibility push(default)

// status.c
const char *TF_Version(void);
TF_Status *TF_NewStatus(void);
void TF_DeleteStatus(TF_Status *status);
void TF_SetStatus(TF_Status *status, Code code, const char *message);
void TF_MakeInternalErrorStatus(TF_Status *status, const char *message);
void TF_SetStatusFromIOError(TF_Status *status, int number, const char *context);
void TF_SetPayload(TF_Status *status, const char *key, const char *value);
void TF_ForEachPayload(const TF_Status *status, void (*visit)(const char *, const char *, void *),
                       void *context);
Code TF_GetCode(const TF_Status *status);
const char *TF_Message(const TF_Status *status);

// buffer.c
TF_Buffer *TF_NewBuffer(void);
TF_Buffer *TF_NewBufferFromString(const void *data, size_t length);
void TF_DeleteBuffer(TF_Buffer *buffer);
TF_Buffer TF_GetBuffer(TF_Buffer *buffer);

// tensor.c
size_t TF_DataTypeSize(DType type);
size_t TF_TensorDefaultAlignment(void);
TF_Tensor *TF_AllocateTensor(DType type, const int64_t *dims, int rank, size_t length);
TF_Tensor *TF_NewTensor(DType type, const int64_t *dims, int rank, void *data, size_t length,
                        StorageRelease deallocator, void *context);
void TF_DeleteTensor(TF_Tensor *tensor);
TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor);
DType TF_TensorType(const TF_Tensor *tensor);
int TF_NumDims(const TF_Tensor *tensor);
int64_t TF_Dim(const TF_Tensor *tensor, int index);
size_t TF_TensorByteSize(const TF_Tensor *tensor);
void *TF_TensorData(const TF_Tensor *tensor);
int64_t TF_TensorElementCount(const TF_Tensor *tensor);
bool TF_TensorIsAligned(const TF_Tensor *tensor);
void TF_SetShape(TF_Tensor *tensor, const int64_t *dims, int rank);
void TF_TensorBitcastFrom(const TF_Tensor *from, DType type, TF_Tensor *to, const int64_t *dims,
                          int rank, TF_Status *status);
void TF_TensorFromProto(const TF_Buffer *from, TF_Tensor *to, TF_Status *status);
void TF_StringInit(TF_TString *string);
void TF_StringCopy(TF_TString *string, const char *data, size_t size);
void TF_StringAssignView(TF_TString *string, const char *data, size_t size);
const char *TF_StringGetDataPointer(const TF_TString *string);
StringKind TF_StringGetType(const TF_TString *string);
size_t TF_StringGetSize(const TF_TString *string);
size_t TF_StringGetCapacity(const TF_TString *string);
void TF_StringDealloc(TF_TString *string);

// checkpoint.c
TF_CheckpointReader *TF_NewCheckpointReader(const char *prefix, TF_Status *status);
void TF_DeleteCheckpointReader(TF_CheckpointReader *reader);
int TF_CheckpointReaderHasTensor(TF_CheckpointReader *reader, const char *name);
int TF_CheckpointReaderSize(TF_CheckpointReader *reader);
const char *TF_CheckpointReaderGetVariable(TF_CheckpointReader *reader, int index);
DType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader *reader, const char *name);
int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader *reader, const char *name);
void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader *reader, const char *name,
                                         int64_t *dims, int rank, TF_Status *status);
TF_Tensor *TF_CheckpointReaderGetTensor(TF_CheckpointReader *reader, const char *name,
                                        TF_Status *status);

#pragma GCC visibility pop
