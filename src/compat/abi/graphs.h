// Building, changing, importing and exporting graphs and functions.
#pragma once

#include "compat/abi/types.h"

#pragma GCC visibility push(default)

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

// gradients.c
void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int y_count,
                               TF_Output *x, int x_count, TF_Output *dy, TF_Status *status,
                               TF_Output *dx);
void TF_AddGradients(TF_Graph *graph, TF_Output *y, int y_count, TF_Output *x, int x_count,
                     TF_Output *dy, TF_Status *status, TF_Output *dx);

// api_def.c
TF_ApiDefMap *TF_NewApiDefMap(TF_Buffer *op_list, TF_Status *status);
void TF_DeleteApiDefMap(TF_ApiDefMap *map);
TF_Buffer *TF_ApiDefMapGet(TF_ApiDefMap *map, const char *name, size_t length, TF_Status *status);

#pragma GCC visibility pop
