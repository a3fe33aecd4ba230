// A custom op library, over TensorFlow's C interface for plug-ins: Triple(x: float) -> (y: float).
#include <stddef.h>
#include <stdint.h>

enum { FLOAT = 1, MOST_DIMS = 16 };

void *TF_NewStatus(void);
void TF_DeleteStatus(void *status);
void *TF_NewOpDefinitionBuilder(const char *name);
void TF_OpDefinitionBuilderAddInput(void *op, const char *spec);
void TF_OpDefinitionBuilderAddOutput(void *op, const char *spec);
void TF_OpDefinitionBuilderSetShapeInferenceFunction(void *op, void (*infer)(void *, void *));
void TF_RegisterOpDefinition(void *op, void *status);
void *TF_NewShapeHandle(void);
void TF_DeleteShapeHandle(void *shape);
void TF_ShapeInferenceContextGetInput(void *context, int index, void *shape, void *status);
void TF_ShapeInferenceContextSetOutput(void *context, int index, void *shape, void *status);
void *TF_NewKernelBuilder(const char *op, const char *device, void *(*create)(void *),
                          void (*compute)(void *, void *), void (*destroy)(void *));
void TF_RegisterKernelBuilder(const char *name, void *kernel, void *status);
void TF_GetInput(void *context, int index, void **tensor, void *status);
void *TF_AllocateOutput(void *context, int index, int type, const int64_t *dims, int rank,
                        size_t size, void *status);
int TF_NumDims(const void *tensor);
int64_t TF_Dim(const void *tensor, int index);
size_t TF_TensorByteSize(const void *tensor);
void *TF_TensorData(const void *tensor);
void TF_DeleteTensor(void *tensor);

static void infer(void *context, void *status) {
  void *shape = TF_NewShapeHandle();
  TF_ShapeInferenceContextGetInput(context, 0, shape, status);
  TF_ShapeInferenceContextSetOutput(context, 0, shape, status);
  TF_DeleteShapeHandle(shape);
}

static void compute(void *kernel, void *context) {
  void *status = TF_NewStatus(), *x;
  TF_GetInput(context, 0, &x, status);
  int64_t dims[MOST_DIMS];
  for (int i = 0; i < TF_NumDims(x); i++) dims[i] = TF_Dim(x, i);
  const size_t size = TF_TensorByteSize(x);
  void *y = TF_AllocateOutput(context, 0, FLOAT, dims, TF_NumDims(x), size, status);
  const float *from = TF_TensorData(x);
  float *to = TF_TensorData(y);
  for (size_t i = 0; i < size / sizeof(float); i++) to[i] = 3 * from[i];
  TF_DeleteTensor(x);
  TF_DeleteTensor(y);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void add_op(void) {
  void *status = TF_NewStatus(), *op = TF_NewOpDefinitionBuilder("Triple");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer);
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder("Triple", TF_NewKernelBuilder("Triple", "CPU", NULL, compute, NULL),
                           status);
  TF_DeleteStatus(status);
}
