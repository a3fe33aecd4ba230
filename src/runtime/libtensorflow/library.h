// The functions of the real libtensorflow that Beck calls. They are declared here, so that the
// build needs none of its headers.
#pragma once

#include "base/arena.h"
#include "tensor/storage.h"

typedef struct TfStatus TfStatus;
typedef struct TfTensor TfTensor;
typedef struct TfGraph TfGraph;
typedef struct TfSession TfSession;
typedef struct TfContext TfContext;
typedef struct TfOp TfOp;
typedef struct TfHandle TfHandle;

typedef struct {
  const void *data;
  size_t size;
  void (*free)(void *data, size_t size);
} TfBuffer;

typedef struct {
  void *node;
  int index;
} TfOutput;

// Types that are only passed from one function to the next are void.
#define TF_FUNCTIONS(X)                                                                            \
  X(TfStatus *, TF_NewStatus, void)                                                                \
  X(void, TF_DeleteStatus, TfStatus *)                                                             \
  X(int, TF_GetCode, const TfStatus *)                                                             \
  X(const char *, TF_Message, const TfStatus *)                                                    \
  X(TfBuffer *, TF_NewBuffer, void)                                                                \
  X(void, TF_DeleteBuffer, TfBuffer *)                                                             \
  X(TfBuffer *, TF_GetAllOpList, void)                                                             \
  X(void *, TF_LoadLibrary, const char *, TfStatus *)                                              \
  X(void, TF_DeleteLibraryHandle, void *)                                                          \
  X(TfTensor *, TF_NewTensor, DType, const int64_t *, int, void *, size_t, StorageRelease, void *) \
  X(TfTensor *, TF_TensorMaybeMove, TfTensor *)                                                    \
  X(void, TF_DeleteTensor, TfTensor *)                                                             \
  X(int, TF_TensorType, const TfTensor *)                                                          \
  X(int, TF_NumDims, const TfTensor *)                                                             \
  X(int64_t, TF_Dim, const TfTensor *, int)                                                        \
  X(void *, TF_TensorData, const TfTensor *)                                                       \
  X(TfGraph *, TF_NewGraph, void)                                                                  \
  X(void, TF_DeleteGraph, TfGraph *)                                                               \
  X(void *, TF_NewImportGraphDefOptions, void)                                                     \
  X(void, TF_DeleteImportGraphDefOptions, void *)                                                  \
  X(void, TF_GraphImportGraphDef, TfGraph *, const TfBuffer *, const void *, TfStatus *)           \
  X(void *, TF_GraphOperationByName, TfGraph *, const char *)                                      \
  X(int, TF_GraphGetTensorNumDims, TfGraph *, TfOutput, TfStatus *)                                \
  X(void, TF_GraphGetTensorShape, TfGraph *, TfOutput, int64_t *, int, TfStatus *)                 \
  X(void *, TF_NewSessionOptions, void)                                                            \
  X(void, TF_DeleteSessionOptions, void *)                                                         \
  X(void, TF_SetTarget, void *, const char *)                                                      \
  X(void, TF_SetConfig, void *, const void *, size_t, TfStatus *)                                  \
  X(TfSession *, TF_NewDeprecatedSession, const void *, TfStatus *)                                \
  X(void, TF_CloseDeprecatedSession, TfSession *, TfStatus *)                                      \
  X(void, TF_DeleteDeprecatedSession, TfSession *, TfStatus *)                                     \
  X(void, TF_ExtendGraph, TfSession *, const void *, size_t, TfStatus *)                           \
  X(void, TF_Run, TfSession *, const TfBuffer *, const char **, TfTensor **, int, const char **,   \
    TfTensor **, int, const char **, int, TfBuffer *, TfStatus *)                                  \
  X(void *, TF_DeprecatedSessionListDevices, TfSession *, TfStatus *)                              \
  X(void, TF_DeleteDeviceList, void *)                                                             \
  X(int, TF_DeviceListCount, const void *)                                                         \
  X(const char *, TF_DeviceListName, const void *, int, TfStatus *)                                \
  X(void, TF_NewWritableFile, const char *, void **, TfStatus *)                                   \
  X(void, TF_AppendWritableFile, void *, const char *, size_t, TfStatus *)                         \
  X(void, TF_CloseWritableFile, void *, TfStatus *)                                                \
  X(void, TF_DeleteFile, const char *, TfStatus *)                                                 \
  X(void *, TFE_NewContextOptions, void)                                                           \
  X(void, TFE_DeleteContextOptions, void *)                                                        \
  X(void, TFE_ContextOptionsSetConfig, void *, const void *, size_t, TfStatus *)                   \
  X(TfContext *, TFE_NewContext, const void *, TfStatus *)                                         \
  X(void, TFE_DeleteContext, TfContext *)                                                          \
  X(void, TFE_ContextAddFunctionDef, TfContext *, const char *, size_t, TfStatus *)                \
  X(TfOp *, TFE_NewOp, TfContext *, const char *, TfStatus *)                                      \
  X(void, TFE_DeleteOp, TfOp *)                                                                    \
  X(void, TFE_OpSetDevice, TfOp *, const char *, TfStatus *)                                       \
  X(void, TFE_OpSetAttrValueProto, TfOp *, const char *, const void *, size_t, TfStatus *)         \
  X(void, TFE_OpAddInput, TfOp *, TfHandle *, TfStatus *)                                          \
  X(void, TFE_Execute, TfOp *, TfHandle **, int *, TfStatus *)                                     \
  X(TfHandle *, TFE_NewTensorHandle, const TfTensor *, TfStatus *)                                 \
  X(void, TFE_DeleteTensorHandle, TfHandle *)                                                      \
  X(int, TFE_TensorHandleDataType, TfHandle *)                                                     \
  X(int, TFE_TensorHandleNumDims, TfHandle *, TfStatus *)                                          \
  X(TfTensor *, TFE_TensorHandleResolve, TfHandle *, TfStatus *)

#define TF_POINTER(Result, name, ...) Result (*(name))(__VA_ARGS__);
typedef struct {
  TF_FUNCTIONS(TF_POINTER)
} TfFunctions;

// Filled by the first tf_load that succeeds.
extern TfFunctions tf;

// A process holds one libtensorflow, for good. A NULL path stands for that one, or else for what
// the dynamic linker finds. Thread-safe.
bool tf_load(const char *path, Error *error);

// Whether the last call that was given the status succeeded.
bool tf_check(const TfStatus *status, Error *error);

// Declares `TfStatus *status` until the block ends.
#define TF_STATUS \
  TfStatus *const status __attribute__((cleanup(tf_status_free))) = tf.TF_NewStatus()
static inline void tf_status_free(TfStatus *const *status) { tf.TF_DeleteStatus(*status); }
