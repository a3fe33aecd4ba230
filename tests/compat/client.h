// What the drop-in's tests share. They use nothing but the ABI, as a client does.
#pragma once

#include "compat/abi.h"
#include "support/test.h"

static TF_Status *status;

__attribute__((constructor)) static void open_status(void) { status = TF_NewStatus(); }
__attribute__((destructor)) static void close_status(void) { TF_DeleteStatus(status); }

#define assert_code(code)                                                 \
  do {                                                                    \
    if (TF_GetCode(status) != (code))                                     \
      FAIL_TEST("status %d: %s", TF_GetCode(status), TF_Message(status)); \
  } while (0)

static inline TF_Tensor *new_scalar(float value) {
  TF_Tensor *tensor = TF_AllocateTensor(DT_FLOAT, NULL, 0, sizeof value);
  *(float *)TF_TensorData(tensor) = value;
  return tensor;
}

// Deletes the tensor.
static inline float take_float(TF_Tensor *tensor) {
  assert_code(CODE_OK);
  const float value = *(float *)TF_TensorData(tensor);
  TF_DeleteTensor(tensor);
  return value;
}

#define assert_float(actual, expected) assert_float_equal(actual, expected, 0)

static inline TF_Output finish(TF_OperationDescription *description) {
  TF_Operation *operation = TF_FinishOperation(description, status);
  assert_code(CODE_OK);
  return (TF_Output){operation, 0};
}

static inline TF_Output placeholder(TF_Graph *graph, const char *name) {
  TF_OperationDescription *description = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(description, "dtype", DT_FLOAT);
  return finish(description);
}

static inline TF_Output constant(TF_Graph *graph, const char *name, float value) {
  TF_OperationDescription *description = TF_NewOperation(graph, "Const", name);
  TF_Tensor *tensor = new_scalar(value);
  TF_SetAttrTensor(description, "value", tensor, status);
  *(float *)TF_TensorData(tensor) = -999;  // The graph must have its own copy.
  TF_DeleteTensor(tensor);
  TF_SetAttrType(description, "dtype", DT_FLOAT);
  return finish(description);
}

static inline TF_Output binary(TF_Graph *graph, const char *type, const char *name, TF_Output a,
                               TF_Output b) {
  TF_OperationDescription *description = TF_NewOperation(graph, type, name);
  TF_AddInput(description, a);
  TF_AddInput(description, b);
  return finish(description);
}

static inline TF_Session *open_session(TF_Graph *graph) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_NewSession(graph, options, status);
  assert_code(CODE_OK);
  TF_DeleteSessionOptions(options);
  return session;
}

// NULL on failure.
static inline TF_Tensor *run(TF_Session *session, TF_Output input, float value, TF_Output output) {
  TF_Tensor *feed = new_scalar(value), *result;
  TF_SessionRun(session, NULL, &input, &feed, 1, &output, &result, 1, NULL, 0, NULL, status);
  TF_DeleteTensor(feed);
  return result;
}

static inline float evaluate(TF_Graph *graph, TF_Output input, float value, TF_Output output) {
  TF_Session *session = open_session(graph);
  const float result = take_float(run(session, input, value, output));
  TF_DeleteSession(session, status);
  return result;
}

// x * x + 1.
static inline TF_Function *new_function(const char *name) {
  TF_Graph *body = TF_NewGraph();
  const TF_Output x = placeholder(body, "x");
  const TF_Output y =
      binary(body, "AddV2", "y", binary(body, "Mul", "square", x, x), constant(body, "one", 1));
  TF_Function *function =
      TF_GraphToFunction(body, name, false, -1, NULL, 1, &x, 1, &y, NULL, NULL, NULL, status);
  assert_code(CODE_OK);
  TF_DeleteGraph(body);
  return function;
}

static inline bool buffer_has(const TF_Buffer *buffer, const char *text) {
  return memmem(buffer->data, buffer->length, text, strlen(text));
}
