// Settings, the log, and what exists only so that bindings link.
#pragma once

#include "compat/abi/types.h"

#pragma GCC visibility push(default)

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
