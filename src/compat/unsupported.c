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

void TF_DeleteServer(void *server) { (void)server; }
