// Setting and reading the attributes of operations and of eager ops.
#pragma once

#include "compat/abi/types.h"

#pragma GCC visibility push(default)

// set_attr.c
void TF_SetAttrString(TF_OperationDescription *op, const char *name, const void *value,
                      size_t length);
void TF_SetAttrStringList(TF_OperationDescription *op, const char *name, const void *const *values,
                          const size_t *lengths, int count);
void TF_SetAttrInt(TF_OperationDescription *op, const char *name, int64_t value);
void TF_SetAttrIntList(TF_OperationDescription *op, const char *name, const int64_t *values,
                       int count);
void TF_SetAttrFloat(TF_OperationDescription *op, const char *name, float value);
void TF_SetAttrFloatList(TF_OperationDescription *op, const char *name, const float *values,
                         int count);
void TF_SetAttrBool(TF_OperationDescription *op, const char *name, unsigned char value);
void TF_SetAttrBoolList(TF_OperationDescription *op, const char *name, const unsigned char *values,
                        int count);
void TF_SetAttrType(TF_OperationDescription *op, const char *name, DType value);
void TF_SetAttrTypeList(TF_OperationDescription *op, const char *name, const DType *values,
                        int count);
void TF_SetAttrPlaceholder(TF_OperationDescription *op, const char *name, const char *placeholder);
void TF_SetAttrFuncName(TF_OperationDescription *op, const char *name, const char *value,
                        size_t length);
void TF_SetAttrShape(TF_OperationDescription *op, const char *name, const int64_t *dims, int rank);
void TF_SetAttrShapeList(TF_OperationDescription *op, const char *name, const int64_t *const *dims,
                         const int *ranks, int count);
void TF_SetAttrTensorShapeProto(TF_OperationDescription *op, const char *name, const void *proto,
                                size_t length, TF_Status *status);
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription *op, const char *name,
                                    const void *const *protos, const size_t *lengths, int count,
                                    TF_Status *status);
void TF_SetAttrTensor(TF_OperationDescription *op, const char *name, TF_Tensor *value,
                      TF_Status *status);
void TF_SetAttrTensorList(TF_OperationDescription *op, const char *name, TF_Tensor *const *values,
                          int count, TF_Status *status);
void TF_SetAttrValueProto(TF_OperationDescription *op, const char *name, const void *proto,
                          size_t length, TF_Status *status);
void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *value, size_t length);
void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *values,
                             const size_t *lengths, int count);
void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t value);
void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *values, int count);
void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float value);
void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *values, int count);
void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char value);
void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *values, int count);
void TFE_OpSetAttrType(TFE_Op *op, const char *name, DType value);
void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const DType *values, int count);
void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int rank,
                        TF_Status *status);
void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t *const *dims,
                            const int *ranks, int count, TF_Status *status);
void TFE_OpSetAttrTensor(TFE_Op *op, const char *name, TF_Tensor *value, TF_Status *status);
void TFE_OpSetAttrFunctionName(TFE_Op *op, const char *name, const char *value, size_t length);
void TFE_OpSetAttrFunction(TFE_Op *op, const char *name, const TFE_Op *value);
void TFE_OpSetAttrFunctionList(TFE_Op *op, const char *name, const TFE_Op *const *values,
                               int count);
void TFE_OpSetAttrValueProto(TFE_Op *op, const char *name, const void *proto, size_t length,
                             TF_Status *status);

// get_attr.c
TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *node, const char *name,
                                            TF_Status *status);
void TF_OperationGetAttrString(TF_Operation *node, const char *name, void *value, size_t capacity,
                               TF_Status *status);
void TF_OperationGetAttrStringList(TF_Operation *node, const char *name, void **values,
                                   size_t *lengths, int capacity, void *storage,
                                   size_t storage_size, TF_Status *status);
void TF_OperationGetAttrInt(TF_Operation *node, const char *name, int64_t *value,
                            TF_Status *status);
void TF_OperationGetAttrIntList(TF_Operation *node, const char *name, int64_t *values, int capacity,
                                TF_Status *status);
void TF_OperationGetAttrFloat(TF_Operation *node, const char *name, float *value,
                              TF_Status *status);
void TF_OperationGetAttrFloatList(TF_Operation *node, const char *name, float *values, int capacity,
                                  TF_Status *status);
void TF_OperationGetAttrBool(TF_Operation *node, const char *name, unsigned char *value,
                             TF_Status *status);
void TF_OperationGetAttrBoolList(TF_Operation *node, const char *name, unsigned char *values,
                                 int capacity, TF_Status *status);
void TF_OperationGetAttrType(TF_Operation *node, const char *name, DType *value, TF_Status *status);
void TF_OperationGetAttrTypeList(TF_Operation *node, const char *name, DType *values, int capacity,
                                 TF_Status *status);
void TF_OperationGetAttrShape(TF_Operation *node, const char *name, int64_t *dims, int capacity,
                              TF_Status *status);
void TF_OperationGetAttrShapeList(TF_Operation *node, const char *name, int64_t **dims, int *ranks,
                                  int capacity, int64_t *storage, int storage_size,
                                  TF_Status *status);
void TF_OperationGetAttrTensorShapeProto(TF_Operation *node, const char *name, TF_Buffer *value,
                                         TF_Status *status);
void TF_OperationGetAttrTensorShapeProtoList(TF_Operation *node, const char *name,
                                             TF_Buffer **values, int capacity, TF_Status *status);
void TF_OperationGetAttrTensor(TF_Operation *node, const char *name, TF_Tensor **value,
                               TF_Status *status);
void TF_OperationGetAttrTensorList(TF_Operation *node, const char *name, TF_Tensor **values,
                                   int capacity, TF_Status *status);
void TF_OperationGetAttrValueProto(TF_Operation *node, const char *name, TF_Buffer *value,
                                   TF_Status *status);
int TF_OperationGetNumAttrs(TF_Operation *node);
int TF_OperationGetAttrNameLength(TF_Operation *node, int index);
void TF_OperationGetAttrName(TF_Operation *node, int index, char *name, TF_Status *status);

#pragma GCC visibility pop
