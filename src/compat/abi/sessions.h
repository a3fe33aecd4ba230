// Sessions and their devices.
#pragma once

#include "compat/abi/types.h"

#pragma GCC visibility push(default)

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

#pragma GCC visibility pop
