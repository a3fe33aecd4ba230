// What Beck cannot do. Bindings link against these, so each exists and fails with a clear status.
#include "compat/internal.h"

static void *refuse(TF_Status *status, const char *what) {
  error_set(status, CODE_UNIMPLEMENTED,
            "Beck does not support %s: use TensorFlow's own library for that", what);
  return NULL;
}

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

void TF_ApiDefMapPut(TF_ApiDefMap *map, const char *text, size_t length, TF_Status *status) {
  (void)map, (void)text, (void)length;
  refuse(status, "ApiDef text");
}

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

const char *TF_ServerTarget(void *server) { return (void)server, ""; }

void TF_DeleteServer(void *server) { (void)server; }

void TFE_ContextSetServerDef(TFE_Context *context, int keep_alive, const void *proto, size_t length,
                             TF_Status *status) {
  (void)context, (void)keep_alive;
  TF_NewServer(proto, length, status);
}

void TF_Reset(const TF_SessionOptions *options, const char **containers, int count,
              TF_Status *status) {
  (void)options, (void)containers, (void)count;
  refuse(status, "resetting the containers of all sessions");
}

void TF_AddWhileInputHack(TF_Graph *graph, TF_Output source, TF_Operation *loop,
                          TF_Status *status) {
  (void)graph, (void)source, (void)loop;
  refuse(status, "adding an input to a finished loop");
}

TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph *graph, const TF_Buffer *graph_def, const TF_ImportGraphDefOptions *options,
    TF_Status *status) {
  (void)graph, (void)graph_def, (void)options;
  return refuse(status, "a GraphDef that is a C++ object");
}
