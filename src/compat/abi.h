// The part of TensorFlow's C ABI that the drop-in exports. Programs go on using TensorFlow's own
// headers, which say what each function does and who owns what.
//
// The ABI's opaque types are Beck's own where one fits, so that nothing is wrapped or converted.
#pragma once

#include "graph/graph.h"
#include "tensor/string_element.h"

typedef Error TF_Status;
typedef Tensor TF_Tensor;
typedef String TF_TString;
typedef Graph TF_Graph;
typedef Node TF_Operation;
typedef Value TF_Output;
typedef Tensor TFE_TensorDebugInfo;

typedef struct {
  TF_Operation *node;
  int index;
} TF_Input;

typedef struct {
  const void *data;
  size_t length;
  void (*deallocator)(void *data, size_t length);
} TF_Buffer;

typedef enum {
  TF_ATTR_STRING,
  TF_ATTR_INT,
  TF_ATTR_FLOAT,
  TF_ATTR_BOOL,
  TF_ATTR_TYPE,
  TF_ATTR_SHAPE,
  TF_ATTR_TENSOR,
  TF_ATTR_PLACEHOLDER,
  TF_ATTR_FUNC,
} TF_AttrType;

typedef struct {
  unsigned char is_list;
  int64_t list_size;
  TF_AttrType type;
  int64_t total_size;
} TF_AttrMetadata;

typedef struct {
  int input_count;
  TF_Graph *cond_graph;
  TF_Output *cond_inputs, cond_output;
  TF_Graph *body_graph;
  TF_Output *body_inputs, *body_outputs;
  const char *name;
} TF_WhileParams;

typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;
typedef struct TF_Function TF_Function;
typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;
typedef struct TF_Session TF_DeprecatedSession;
typedef struct TF_ApiDefMap TF_ApiDefMap;
typedef struct TF_DeviceList TF_DeviceList;
typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct TFE_Op TFE_Op;
typedef struct TFE_Executor TFE_Executor;
typedef struct TF_CheckpointReader TF_CheckpointReader;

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

// graph.c
TF_Graph *TF_NewGraph(void);
void TF_DeleteGraph(TF_Graph *graph);
TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name);
TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position);
int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status);
void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status);
void TF_GraphSetTensorShape(TF_Graph *graph, TF_Output output, const int64_t *dims, int rank,
                            TF_Status *status);
TF_OperationDescription *TF_NewOperationLocked(TF_Graph *graph, const char *type, const char *name);
TF_OperationDescription *TF_NewOperation(TF_Graph *graph, const char *type, const char *name);
void TF_SetDevice(TF_OperationDescription *description, const char *device);
void TF_AddInput(TF_OperationDescription *description, TF_Output input);
void TF_AddInputList(TF_OperationDescription *description, const TF_Output *inputs, int count);
void TF_AddControlInput(TF_OperationDescription *description, TF_Operation *input);
void TF_ColocateWith(TF_OperationDescription *description, TF_Operation *other);
TF_Operation *TF_FinishOperationLocked(TF_OperationDescription *description, TF_Status *status);
TF_Operation *TF_FinishOperation(TF_OperationDescription *description, TF_Status *status);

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

// operation.c
const char *TF_OperationName(TF_Operation *node);
const char *TF_OperationOpType(TF_Operation *node);
const char *TF_OperationDevice(TF_Operation *node);
int TF_OperationNumOutputs(TF_Operation *node);
int TF_OperationNumInputs(TF_Operation *node);
DType TF_OperationOutputType(TF_Output output);
TF_Output TF_OperationInput(TF_Input input);
DType TF_OperationInputType(TF_Input input);
void TF_OperationAllInputs(TF_Operation *node, TF_Output *inputs, int capacity);
int TF_OperationInputListLength(TF_Operation *node, const char *name, TF_Status *status);
int TF_OperationOutputListLength(TF_Operation *node, const char *name, TF_Status *status);
int TF_OperationNumControlInputs(TF_Operation *node);
int TF_OperationGetControlInputs(TF_Operation *node, TF_Operation **controls, int capacity);
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int capacity);
int TF_OperationNumControlOutputs(TF_Operation *node);
int TF_OperationGetControlOutputs(TF_Operation *node, TF_Operation **followers, int capacity);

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

// edit.c
void TF_UpdateEdge(TF_Graph *graph, TF_Output source, TF_Input input, TF_Status *status);
void TF_AddOperationControlInput(TF_Graph *graph, TF_Operation *node, TF_Operation *control);
void TF_RemoveAllControlInputs(TF_Graph *graph, TF_Operation *node);
void TF_SetRequestedDevice(TF_Graph *graph, TF_Operation *node, const char *device);
void TF_SetAttr(TF_Graph *graph, TF_Operation *node, const char *name, TF_Buffer *attr_value,
                TF_Status *status);
void TF_ClearAttr(TF_Graph *graph, TF_Operation *node, const char *name, TF_Status *status);
void TF_SetHandleShapeAndType(TF_Graph *graph, TF_Output output, const void *proto, size_t length,
                              TF_Status *status);

// import.c
TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options);
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix);
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                              const char *device);
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions *options,
                                              unsigned char enable);
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions *options,
                                               unsigned char enable);
void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions *options,
                                                              unsigned char enable);
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options, const char *node,
                                             int index, TF_Output replacement);
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions *options,
                                                    const char *node, TF_Operation *replacement);
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions *options,
                                                  TF_Operation *control);
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions *options, const char *node,
                                             int index);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions *options);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions *options,
                                                const char *node);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions *options);
TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResults(TF_Graph *graph,
                                                            const TF_Buffer *graph_def,
                                                            const TF_ImportGraphDefOptions *options,
                                                            TF_Status *status);
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph, const TF_Buffer *graph_def,
                                             const TF_ImportGraphDefOptions *options,
                                             TF_Output *outputs, int count, TF_Status *status);
void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                            const TF_ImportGraphDefOptions *options, TF_Status *status);
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results, int *count,
                                           TF_Output **outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results, int *count,
                                              TF_Operation ***operations);
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults *results,
                                                        int *count, const char ***nodes,
                                                        int **indexes);
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results);

// export.c
void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status);
// No part of TensorFlow's C API, but TensorFlow.NET calls it. Gives the size of the result.
int TransformGraphWithStringInputs(const void *graph_def, int size, const char *inputs,
                                   const char *outputs, const char *transforms, TF_Buffer *result,
                                   TF_Status *status);
void TF_OperationToNodeDef(TF_Operation *node, TF_Buffer *node_def, TF_Status *status);
void TF_GraphVersions(TF_Graph *graph, TF_Buffer *version_def, TF_Status *status);
void TF_GraphGetOpDef(TF_Graph *graph, const char *name, TF_Buffer *op_def, TF_Status *status);
int TF_OpIsStateful(const char *name, TF_Status *status);
const char *TF_GetNumberAttrForOpListInput(const char *name, int index, TF_Status *status);
TF_Buffer *TF_GetAllOpList(void);
TF_Buffer *TF_GetRegisteredKernelsForOp(const char *name, TF_Status *status);
TF_Buffer *TF_GetAllRegisteredKernels(TF_Status *status);
TF_Buffer *TF_GetHandleShapeAndType(TF_Graph *graph, TF_Output output);
const char *TF_GraphDebugString(TF_Graph *graph, size_t *length);

// function.c
TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t length, TF_Status *status);
TF_Function *TF_GraphToFunctionWithControlOutputs(
    TF_Graph *graph, const char *name, unsigned char appends_hash, int node_count,
    TF_Operation *const *nodes, int input_count, const TF_Output *inputs, int output_count,
    const TF_Output *outputs, const char *const *output_names, int effect_count,
    TF_Operation *const *effects, const char *const *effect_names, const void *options,
    const char *description, TF_Status *status);
TF_Function *TF_GraphToFunction(TF_Graph *graph, const char *name, unsigned char appends_hash,
                                int node_count, TF_Operation *const *nodes, int input_count,
                                const TF_Output *inputs, int output_count, const TF_Output *outputs,
                                const char *const *output_names, const void *options,
                                const char *description, TF_Status *status);
void TF_DeleteFunction(TF_Function *function);
const char *TF_FunctionName(TF_Function *function);
void TF_FunctionToFunctionDef(TF_Function *function, TF_Buffer *function_def, TF_Status *status);
void TF_FunctionSetAttrValueProto(TF_Function *function, const char *name, const void *proto,
                                  size_t length, TF_Status *status);
void TF_FunctionGetAttrValueProto(TF_Function *function, const char *name, TF_Buffer *attr_value,
                                  TF_Status *status);
void TF_GraphCopyFunction(TF_Graph *graph, const TF_Function *function, const TF_Function *gradient,
                          TF_Status *status);
int TF_GraphNumFunctions(TF_Graph *graph);
int TF_GraphGetFunctions(TF_Graph *graph, TF_Function **functions, int capacity, TF_Status *status);
void TF_GraphRemoveFunction(TF_Graph *graph, const char *name, TF_Status *status);
char *TF_FunctionDebugString(TF_Function *function, size_t *length);
void TFE_ContextAddFunction(TFE_Context *context, TF_Function *function, TF_Status *status);
void TFE_ContextAddFunctionDef(TFE_Context *context, const char *function_def, size_t length,
                               TF_Status *status);
void TFE_ContextRemoveFunction(TFE_Context *context, const char *name, TF_Status *status);
TF_Function *TFE_ContextGetFunction(TFE_Context *context, const char *name, TF_Status *status);
void TFE_ContextGetFunctionDef(TFE_Context *context, const char *name, TF_Buffer *function_def,
                               TF_Status *status);
unsigned char TFE_ContextHasFunction(TFE_Context *context, const char *name);

// while.c
TF_WhileParams TF_NewWhile(TF_Graph *graph, TF_Output *inputs, int count, TF_Status *status);
void TF_AbortWhile(const TF_WhileParams *params);
void TF_FinishWhile(const TF_WhileParams *params, TF_Status *status, TF_Output *outputs);

// session.c
TF_SessionOptions *TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions *options);
void TF_SetTarget(TF_SessionOptions *options, const char *target);
void TF_SetConfig(TF_SessionOptions *options, const void *proto, size_t length, TF_Status *status);
TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *given, TF_Status *status);
TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *given,
                                         const TF_Buffer *run_options, const char *folder,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph_def, TF_Status *status);
void TF_ExtendSession(TF_Session *session, TF_Status *status);
void TF_CloseSession(TF_Session *session, TF_Status *status);
void TF_DeleteSession(TF_Session *session, TF_Status *status);
void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *inputs,
                   TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                   TF_Tensor **output_values, int output_count, TF_Operation *const *targets,
                   int target_count, TF_Buffer *run_metadata, TF_Status *status);
unsigned char TF_TryEvaluateConstant(TF_Graph *graph, TF_Output output, TF_Tensor **result,
                                     TF_Status *status);

// partial_run.c
void TF_SessionPRunSetup(TF_Session *session, const TF_Output *inputs, int input_count,
                         const TF_Output *outputs, int output_count, TF_Operation *const *targets,
                         int target_count, const char **handle, TF_Status *status);
void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *inputs,
                    TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                    TF_Tensor **output_values, int output_count, TF_Operation *const *targets,
                    int target_count, TF_Status *status);
void TF_DeletePRunHandle(const char *handle);

// named_session.c
TF_DeprecatedSession *TF_NewDeprecatedSession(const TF_SessionOptions *options, TF_Status *status);
void TF_CloseDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
void TF_DeleteDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
TF_DeviceList *TF_DeprecatedSessionListDevices(TF_DeprecatedSession *session, TF_Status *status);
void TF_ExtendGraph(TF_DeprecatedSession *session, const void *proto, size_t length,
                    TF_Status *status);
void TF_Run(TF_DeprecatedSession *session, const TF_Buffer *run_options, const char **inputs,
            TF_Tensor **input_values, int input_count, const char **outputs,
            TF_Tensor **output_values, int output_count, const char **targets, int target_count,
            TF_Buffer *run_metadata, TF_Status *status);
void TF_PRunSetup(TF_DeprecatedSession *session, const char **inputs, int input_count,
                  const char **outputs, int output_count, const char **targets, int target_count,
                  const char **handle, TF_Status *status);
void TF_PRun(TF_DeprecatedSession *session, const char *handle, const char **inputs,
             TF_Tensor **input_values, int input_count, const char **outputs,
             TF_Tensor **output_values, int output_count, const char **targets, int target_count,
             TF_Status *status);

// devices.c
TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status);
TF_DeviceList *TFE_ContextListDevices(TFE_Context *context, TF_Status *status);
void TF_DeleteDeviceList(TF_DeviceList *list);
int TF_DeviceListCount(const TF_DeviceList *list);
const char *TF_DeviceListName(const TF_DeviceList *list, int index, TF_Status *status);
const char *TF_DeviceListType(const TF_DeviceList *list, int index, TF_Status *status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index, TF_Status *status);
uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index, TF_Status *status);
void TFE_HostAddressSpace(TFE_Context *context, TF_Buffer *buffer);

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

// api_def.c
TF_ApiDefMap *TF_NewApiDefMap(TF_Buffer *op_list, TF_Status *status);
void TF_DeleteApiDefMap(TF_ApiDefMap *map);
TF_Buffer *TF_ApiDefMapGet(TF_ApiDefMap *map, const char *name, size_t length, TF_Status *status);

// gradients.c
void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int y_count,
                               TF_Output *x, int x_count, TF_Output *dy, TF_Status *status,
                               TF_Output *dx);
void TF_AddGradients(TF_Graph *graph, TF_Output *y, int y_count, TF_Output *x, int x_count,
                     TF_Output *dy, TF_Status *status, TF_Output *dx);

// log.c
void TF_RegisterLogListener(void (*hear)(const char *message));

// settings.c
TF_Buffer *TF_CreateConfig(unsigned char uses_xla, unsigned char gpu_memory_grows,
                           unsigned cpu_count);
TF_Buffer *TF_CreateRunOptions(unsigned char traces);
void TF_EnableXLACompilation(TF_SessionOptions *options, unsigned char enable);
void TF_SetXlaAutoJitMode(const char *mode);
void TF_SetXlaMinClusterSize(int size);
unsigned char TF_GetXlaAutoJitEnabled(void);
unsigned char TF_SetTfXlaCpuGlobalJit(unsigned char enable);
unsigned char TF_SetXlaEnableLazyCompilation(unsigned char enable);
void TF_InitMain(const char *usage, const int *count, char **const *arguments);
void TF_SetFullType(TF_Graph *graph, TF_Operation *node, const TF_Buffer *full_type);
void TF_SetRequireShapeInferenceFns(TF_Graph *graph, bool require);

// unsupported.c
void *TF_LoadLibrary(const char *path, TF_Status *status);
TF_Buffer TF_GetOpList(void *library);
void TF_DeleteLibraryHandle(void *library);
void *TF_LoadPluggableDeviceLibrary(const char *path, TF_Status *status);
void TF_DeletePluggableDeviceLibraryHandle(void *library);
void TF_RegisterFilesystemPlugin(const char *path, TF_Status *status);
void TF_ApiDefMapPut(TF_ApiDefMap *map, const char *text, size_t length, TF_Status *status);
void *TF_NewServer(const void *proto, size_t length, TF_Status *status);
void TF_ServerStart(void *server, TF_Status *status);
void TF_ServerStop(void *server, TF_Status *status);
void TF_ServerJoin(void *server, TF_Status *status);
const char *TF_ServerTarget(void *server);
void TF_DeleteServer(void *server);
void TFE_ContextSetServerDef(TFE_Context *context, int keep_alive, const void *proto, size_t length,
                             TF_Status *status);
void TF_Reset(const TF_SessionOptions *options, const char **containers, int count,
              TF_Status *status);
void TF_AddWhileInputHack(TF_Graph *graph, TF_Output source, TF_Operation *loop, TF_Status *status);
TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph *graph, const TF_Buffer *graph_def, const TF_ImportGraphDefOptions *options,
    TF_Status *status);

#pragma GCC visibility pop
