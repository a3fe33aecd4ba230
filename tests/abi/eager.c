// Eager contexts, handles and ops.
#include "probe.h"

// eager/c_api_experimental.h is C++.
typedef struct TFE_Executor TFE_Executor;
void TFE_OpReset(TFE_Op *op, const char *name, const char *device, TF_Status *status);
TFE_Executor *TFE_NewExecutor(bool is_async, bool streams, int most_in_flight);
void TFE_DeleteExecutor(TFE_Executor *executor);
bool TFE_ExecutorIsAsync(TFE_Executor *executor);
void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor);
TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context);
void TFE_ContextAsyncWait(TFE_Context *context, TF_Status *status);
void TFE_HostAddressSpace(TFE_Context *context, TF_Buffer *buffer);
TF_Function *TFE_ContextGetFunction(TFE_Context *context, const char *name, TF_Status *status);
void *TFE_TensorHandleDevicePointer(TFE_TensorHandle *handle, TF_Status *status);
size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle *handle, TF_Status *status);
const char *TFE_TensorHandleDeviceType(TFE_TensorHandle *handle, TF_Status *status);
int TFE_TensorHandleDeviceID(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorHandle *TFE_NewTensorHandleFromDeviceMemory(TFE_Context *context, const char *device,
                                                      TF_DataType type, const int64_t *dims,
                                                      int rank, void *data, size_t length,
                                                      void (*release)(void *, size_t, void *),
                                                      void *argument, TF_Status *status);

static TFE_Context *context;

static TFE_TensorHandle *new_handle(TF_DataType type, int first, const int64_t *dims, int rank) {
  TF_Tensor *tensor = new_tensor(type, first, dims, rank);
  TFE_TensorHandle *handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handle;
}

// Deletes the handle, which may be NULL.
static TF_Tensor *resolve(TFE_TensorHandle *handle) {
  TF_Tensor *tensor = handle ? TFE_TensorHandleResolve(handle, status) : NULL;
  TFE_DeleteTensorHandle(handle);
  return tensor;
}

#define HANDLES(...) LIST(TFE_TensorHandle *, __VA_ARGS__)

static TFE_Op *new_op(const char *name, TFE_TensorHandle **inputs, int count) {
  TFE_Op *op = TFE_NewOp(context, name, status);
  for (int i = 0; i < count; i++) TFE_OpAddInput(op, inputs[i], status);
  return op;
}

// Deletes the op. NULL if there is no result.
static TFE_TensorHandle *execute(TFE_Op *op) {
  TFE_TensorHandle *results[2] = {0};
  TFE_Execute(op, results, &(int){2}, status);
  TFE_DeleteOp(op);
  return results[0];
}

#define SHOW_RESULT(op) SHOW_TENSOR(resolve(execute(op)))

static void count_release(void *data, size_t length, void *count) {
  (void)data;
  *(size_t *)count += length;
}

static void probe_handles(TFE_TensorHandle *x) {
  SHOW(TFE_TensorHandleDataType(x));
  SHOW(TFE_TensorHandleNumElements(x, status));
  SHOW(TFE_TensorHandleDim(x, 1, status));
  SHOW(TFE_TensorHandleNumDims(NULL, status));
  SHOW_TEXT(TFE_TensorHandleDeviceName(NULL, status));
  SHOW_TEXT(TFE_TensorHandleDeviceName(x, status));
  SHOW_TEXT(TFE_TensorHandleBackingDeviceName(x, status));
  SHOW_TEXT(TFE_TensorHandleDeviceType(x, status));
  SHOW(TFE_TensorHandleDeviceID(x, status));
  SHOW(TFE_TensorHandleDeviceMemorySize(x, status));
  SHOW(*(float *)TFE_TensorHandleDevicePointer(x, status));
  SHOW_TENSOR(TFE_TensorHandleResolve(NULL, status));
  static const char *const devices[] = {"", "CPU:0", "/device:CPU:0", "GPU:0", "CPU:1"};
  for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
    SHOW_TENSOR(resolve(TFE_TensorHandleCopyToDevice(x, context, devices[i], status)));
  }
  TFE_TensorDebugInfo *info = TFE_TensorHandleTensorDebugInfo(x, status);
  SHOW(TFE_TensorDebugInfoOnDeviceNumDims(info));
  SHOW(TFE_TensorDebugInfoOnDeviceDim(info, 1));
  TFE_DeleteTensorDebugInfo(info);
  SHOW_TENSOR(resolve(TFE_NewTensorHandleFromScalar(TF_FLOAT, &(float){7}, sizeof(float), status)));
  static _Alignas(64) float values[] = {1, 2};
  size_t released = 0;
  SHOW_TENSOR(resolve(TFE_NewTensorHandleFromDeviceMemory(
      context, "CPU:0", TF_FLOAT, DIMS(2), values, 8, count_release, &released, status)));
  SHOW_TENSOR(resolve(TFE_NewTensorHandleFromDeviceMemory(
      context, "GPU:0", TF_FLOAT, DIMS(2), values, 8, count_release, &released, status)));
  SHOW(released);
}

static void probe_ops(TFE_TensorHandle *x, TFE_TensorHandle *n) {
  TRY(TFE_NewOp(context, "NoSuchOp", status));
  SHOW_RESULT(new_op("Mul", HANDLES(x, x)));
  SHOW_RESULT(new_op("Mul", HANDLES(x, n)));
  SHOW_RESULT(new_op("Mul", HANDLES(x)));
  SHOW_RESULT(new_op("MatMul", HANDLES(x, x)));
  SHOW_RESULT(new_op("Div", HANDLES(n, n)));
  TFE_Op *op = new_op("MatMul", HANDLES(x, x));
  TFE_OpSetAttrBool(op, "transpose_b", 1);
  TFE_OpSetAttrInt(op, "undeclared", 1);
  SHOW_RESULT(op);
  op = new_op("Cast", HANDLES(x));
  TFE_OpSetAttrType(op, "DstT", TF_INT32);
  TFE_OpSetAttrType(op, "DstT", TF_BOOL);   // The first setting counts,
  TFE_OpSetAttrType(op, "SrcT", TF_INT32);  // and an input has made one.
  SHOW_RESULT(op);
  op = new_op("Neg", HANDLES(x));
  TFE_TensorHandle *result;
  TRY(TFE_Execute(op, &result, &(int){0}, status));
  TFE_OpReset(op, "Square", NULL, status);
  for (int i = 0; i < 2; i++) {  // An op that has run takes new inputs.
    TFE_OpAddInput(op, x, status);
    result = NULL;
    TFE_Execute(op, &result, &(int){1}, status);
    SHOW_TENSOR(resolve(result));
    SHOW(TFE_OpGetFlatInputCount(op, status));
  }
  SHOW_TEXT(TFE_OpGetName(op, status));
  TFE_DeleteOp(op);
}

static void probe_placement(TFE_TensorHandle *x) {
  TFE_Op *op = new_op("Neg", HANDLES(x));
  SHOW_TEXT(TFE_OpGetDevice(op, status));
  static const char *const devices[] = {"CPU:0",
                                        "/device:CPU:0",
                                        "/job:localhost",
                                        "no device",
                                        "",
                                        "/job:localhost/replica:0/task:0/device:CPU:0"};
  for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
    TRY(TFE_OpSetDevice(op, devices[i], status));
    SHOW_TEXT(TFE_OpGetDevice(op, status));
  }
  SHOW_RESULT(op);
  SHOW(TFE_ContextGetDevicePlacementPolicy(context));
  TFE_ContextSetThreadLocalDevicePlacementPolicy(context, TFE_DEVICE_PLACEMENT_WARN);
  SHOW(TFE_ContextGetDevicePlacementPolicy(context));
  TFE_Executor *first = TFE_ContextGetExecutorForThread(context), *own = TFE_NewExecutor(1, 1, 0);
  TFE_ContextSetExecutorForThread(context, own);
  TFE_Executor *current = TFE_ContextGetExecutorForThread(context);
  SHOW(TFE_ExecutorIsAsync(first) * 10 + TFE_ExecutorIsAsync(current));
  SHOW_RESULT(new_op("Neg", HANDLES(x)));
  TRY(TFE_ContextAsyncWait(context, status));
  TFE_ContextSetExecutorForThread(context, first);
  TFE_DeleteExecutor(current);
  TFE_DeleteExecutor(own);
  TFE_DeleteExecutor(first);
  TF_Buffer *buffer = TF_NewBuffer();
  TFE_HostAddressSpace(context, buffer);
  SHOW_BUFFER(buffer);
}

static void probe_lists(TFE_TensorHandle *x, TFE_TensorHandle *n) {
  TFE_Op *op = TFE_NewOp(context, "ConcatV2", status);
  TRY(TFE_OpAddInputList(op, HANDLES(x, x), status));
  TFE_OpAddInput(op, n, status);
  SHOW(TFE_OpGetInputLength(op, "values", status));
  SHOW(TFE_OpGetInputLength(op, "absent", status));
  SHOW(TFE_OpGetOutputLength(op, "output", status));
  SHOW(TFE_OpGetFlatInput(op, 2, status) == n);
  SHOW_RESULT(op);
  op = new_op("AddN", HANDLES(x, x, x));
  TFE_OpSetAttrInt(op, "N", 3);
  TFE_OpSetAttrType(op, "T", TF_FLOAT);
  SHOW_RESULT(op);
  op = TFE_NewOp(context, "IdentityN", status);
  TFE_OpAddInputList(op, HANDLES(x, n), status);
  SHOW(TFE_OpGetOutputLength(op, "output", status));
  unsigned char is_list;
  SHOW(TFE_OpGetAttrType(op, "T", &is_list, status));
  SHOW(is_list);
  SHOW(TFE_OpGetAttrType(op, "absent", &is_list, status));
  SHOW(TFE_OpNameGetAttrType(context, "If", "then_branch", &is_list, status));
  SHOW(TFE_OpNameGetAttrType(context, "NoSuchOp", "T", &is_list, status));
  TFE_DeleteOp(op);
}

static void probe_calls(TFE_TensorHandle *x, TFE_TensorHandle *n) {
  TF_Function *function = new_square("Lift");
  TRY(TFE_ContextAddFunction(context, function, status));
  TRY(TFE_ContextAddFunction(context, function, status));
  TF_DeleteFunction(function);
  TRY(TFE_ContextAddFunctionDef(context, "\xff", 1, status));
  SHOW_RESULT(new_op("Lift", HANDLES(x)));
  SHOW_RESULT(new_op("Lift", HANDLES(n)));
  function = TFE_ContextGetFunction(context, "Lift", status);
  SHOW_TEXT(TF_FunctionName(function));
  TF_DeleteFunction(function);
  TRY(TFE_ContextGetFunction(context, "Absent", status));
  for (int i = 0; i < 3; i++) {  // It was added twice.
    TRY(TFE_ContextRemoveFunction(context, "Lift", status));
    SHOW(TFE_ContextHasFunction(context, "Lift"));
  }
}

static TFE_TensorHandle *draw(void) {
  TFE_TensorHandle *shape = new_handle(TF_INT32, 2, DIMS(1));
  TFE_Op *op = new_op("RandomUniform", HANDLES(shape));
  TFE_DeleteTensorHandle(shape);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrInt(op, "seed", 1);
  TFE_OpSetAttrInt(op, "seed2", 2);
  return execute(op);
}

static TFE_Op *typed(TFE_Op *op) {
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  return op;
}

static void probe_state(TFE_TensorHandle *x) {
  SHOW_TENSOR(resolve(draw()));
  SHOW_TENSOR(resolve(draw()));
  TFE_ContextClearCaches(context);  // Seeded ops start again.
  SHOW_TENSOR(resolve(draw()));
  TFE_Op *op = typed(TFE_NewOp(context, "VarHandleOp", status));
  TFE_OpSetAttrShape(op, "shape", DIMS(2, 3), status);
  TFE_TensorHandle *variable = execute(op);
  SHOW_RESULT(typed(new_op("ReadVariableOp", HANDLES(variable))));
  SHOW_RESULT(new_op("AssignVariableOp", HANDLES(variable, x)));
  SHOW_RESULT(new_op("AssignAddVariableOp", HANDLES(variable, x)));
  SHOW_RESULT(typed(new_op("ReadVariableOp", HANDLES(variable))));
  SHOW_TENSOR(TFE_TensorHandleResolve(x, status));
  SHOW_RESULT(new_op("DestroyResourceOp", HANDLES(variable)));
  SHOW_RESULT(new_op("VarIsInitializedOp", HANDLES(variable)));
  TFE_DeleteTensorHandle(variable);
}

void probe_eager(void) {
  TFE_ContextOptions *options = TFE_NewContextOptions();
  TRY(TFE_ContextOptionsSetConfig(options, "\xff", 1, status));
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  TFE_TensorHandle *x = new_handle(TF_FLOAT, 1, DIMS(2, 3)), *n = new_handle(TF_INT32, 0, NONE);
  probe_handles(x);
  probe_ops(x, n);
  probe_lists(x, n);
  probe_calls(x, n);
  probe_state(x);
  probe_placement(x);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteTensorHandle(n);
  TFE_DeleteContext(context);
}
