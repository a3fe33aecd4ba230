// What Beck cannot do. Bindings link against these, so each exists and fails with a clear status.
// No object of their types is ever made.
#include "compat/internal.h"

static void *refuse(TF_Status *status, const char *what) {
  error_set(status, CODE_UNIMPLEMENTED, "Beck does not support %s", what);
  return NULL;
}

void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int y_count,
                               TF_Output *x, int x_count, TF_Output *dy, TF_Status *status,
                               TF_Output *dx) {
  (void)graph, (void)prefix, (void)y, (void)y_count, (void)x, (void)x_count, (void)dy, (void)dx;
  refuse(status, "gradients");
}

void TF_SessionPRunSetup(TF_Session *session, const TF_Output *inputs, int input_count,
                         const TF_Output *outputs, int output_count, TF_Operation *const *targets,
                         int target_count, const char **handle, TF_Status *status) {
  (void)session, (void)inputs, (void)input_count, (void)outputs, (void)output_count;
  (void)targets, (void)target_count;
  *handle = refuse(status, "partial runs: use TF_SessionRun");
}

void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *inputs,
                    TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                    TF_Tensor **output_values, int output_count, TF_Operation *const *targets,
                    int target_count, TF_Status *status) {
  (void)session, (void)handle, (void)inputs, (void)input_values, (void)input_count, (void)outputs;
  (void)targets, (void)target_count;
  for (int i = 0; i < output_count; i++) output_values[i] = NULL;
  refuse(status, "partial runs: use TF_SessionRun");
}

void TF_DeletePRunHandle(const char *handle) { (void)handle; }

void *TF_LoadLibrary(const char *path, TF_Status *status) {
  (void)path;
  return refuse(status, "libraries of custom ops");
}

TF_Buffer TF_GetOpList(void *library) {
  (void)library;
  return (TF_Buffer){0};
}

void TF_DeleteLibraryHandle(void *library) { (void)library; }

void *TF_LoadPluggableDeviceLibrary(const char *path, TF_Status *status) {
  (void)path;
  return refuse(status, "device plugins");
}

void TF_DeletePluggableDeviceLibraryHandle(void *library) { (void)library; }

void TF_RegisterFilesystemPlugin(const char *path, TF_Status *status) {
  (void)path;
  refuse(status, "file system plugins");
}

void *TF_NewApiDefMap(TF_Buffer *op_list, TF_Status *status) {
  (void)op_list;
  return refuse(status, "ApiDef maps");
}

void TF_ApiDefMapPut(void *map, const char *text, size_t length, TF_Status *status) {
  (void)map, (void)text, (void)length;
  refuse(status, "ApiDef maps");
}

TF_Buffer *TF_ApiDefMapGet(void *map, const char *name, size_t length, TF_Status *status) {
  (void)map, (void)name, (void)length;
  return refuse(status, "ApiDef maps");
}

void TF_DeleteApiDefMap(void *map) { (void)map; }

void *TF_NewServer(const void *proto, size_t length, TF_Status *status) {
  (void)proto, (void)length;
  return refuse(status, "servers");
}

void TF_ServerStart(void *server, TF_Status *status) {
  (void)server;
  refuse(status, "servers");
}

void TF_ServerStop(void *server, TF_Status *status) { TF_ServerStart(server, status); }

void TF_ServerJoin(void *server, TF_Status *status) { TF_ServerStart(server, status); }

void TF_DeleteServer(void *server) { (void)server; }
