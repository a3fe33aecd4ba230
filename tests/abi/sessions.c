// Sessions, partial runs, devices and checkpoints.
#include "probe.h"

static TF_Tensor *run_on(TF_Session *session, TF_Output output, TF_Output input, TF_Tensor *taken) {
  TF_Tensor *result;
  TF_SessionRun(session, NULL, &input, &taken, 1, &output, &result, 1, NONE, NULL, status);
  TF_DeleteTensor(taken);
  return result;
}

static void run_target(TF_Session *session, const TF_Operation *target) {
  TF_SessionRun(session, NULL, NULL, NONE, NULL, NONE, &target, 1, NULL, status);
}

static void probe_runs(TF_Graph *graph) {
  TF_Session *session = new_session(graph);
  TF_OperationDescription *description = describe(graph, "Placeholder", "x", NONE);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", DIMS(-1, 2));
  const TF_Output x = finish(description), y = APPLY(graph, "Neg", "y", x);
  SHOW_TENSOR(run_on(session, y, x, new_tensor(TF_FLOAT, 1, DIMS(1, 2))));
  SHOW_TENSOR(run_on(session, y, x, new_tensor(TF_FLOAT, 1, DIMS(0, 2))));
  SHOW_TENSOR(run_on(session, y, x, new_tensor(TF_FLOAT, 1, DIMS(3))));
  SHOW_TENSOR(run_on(session, y, x, new_tensor(TF_INT32, 1, DIMS(1, 2))));
  SHOW_TENSOR(run(session, y, NONE));
  SHOW_TENSOR(run(session, y, OUTPUTS(x, x)));
  SHOW_TENSOR(run(session, (TF_Output){y.oper, 1}, OUTPUTS(x)));
  TRY(TF_SessionRun(session, NULL, NULL, NONE, NULL, NONE, NONE, NULL, status));
  const TF_Output a = scalar(graph, "a", TF_INT32, 7), b = placeholder(graph, "b", TF_INT32);
  const TF_Output ratio = APPLY(graph, "Div", "ratio", a, b);
  SHOW_TENSOR(run_on(session, ratio, b, new_tensor(TF_INT32, 0, NONE)));
  SHOW_TENSOR(run(session, ratio, OUTPUTS(b, a)));
  SHOW_TENSOR(run(session, ratio, OUTPUTS(x, b)));
  TF_Tensor *results[2];
  TF_Buffer *options = TF_CreateRunOptions(1), *metadata = TF_NewBuffer();
  for (int i = 0; i < 2; i++) {
    TF_SessionRun(session, options, NULL, NONE, (TF_Output[]){a, a}, results, 2, NONE, metadata,
                  status);
    SHOW_TENSOR(results[0]);
    SHOW_TENSOR(results[1]);
    SHOW(metadata->length > 0);
  }
  SHOW_BUFFER(options);
  TF_DeleteBuffer(metadata);
  TRY(TF_SessionRun(session, &(TF_Buffer){"\xff", 1, NULL}, NULL, NONE, &a, results, 1, NONE, NULL,
                    status));
  metadata = TF_NewBuffer();
  TF_SessionRun(session, NULL, NULL, NONE, &a, results, 1, NONE, metadata, status);
  SHOW(metadata->data != NULL);
  SHOW_BUFFER(metadata);
  SHOW_TENSOR(results[0]);
  TRY(TF_ExtendSession(session, status));
  TRY(TF_CloseSession(session, status));
  TRY(TF_CloseSession(session, status));
  SHOW_TENSOR(run(session, a, NONE));
  TRY(TF_DeleteSession(session, status));
}

static void probe_variables(TF_Graph *graph) {
  TF_OperationDescription *description = describe(graph, "VariableV2", "old", NONE);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", NONE);
  const TF_Output old = finish(description), four = scalar(graph, "four", TF_FLOAT, 4);
  description = describe(graph, "VarHandleOp", "handle", NONE);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", NONE);
  TF_SetAttrString(description, "shared_name", "handle", 6);
  const TF_Output handle = finish(description);
  description = describe(graph, "ReadVariableOp", "read", OUTPUTS(handle));
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  const TF_Output read = finish(description);
  TF_Buffer *held = TF_GetHandleShapeAndType(graph, handle);
  SHOW(memcmp(held->data, "\x08\x01\x12", 3));
  TF_DeleteBuffer(held);
  SHOW_BUFFER(TF_GetHandleShapeAndType(graph, four));
  TF_Session *session = new_session(graph);
  SHOW_TENSOR(run(session, APPLY(graph, "Neg", "negative", old), NONE));
  SHOW_TENSOR(run(session, read, NONE));
  SHOW_TENSOR(run(session, APPLY(graph, "Assign", "assign", old, four), NONE));
  SHOW_TENSOR(run(session, APPLY(graph, "AssignAdd", "grow", old, four), NONE));
  SHOW_TENSOR(run(session, old, NONE));
  TRY(run_target(session, APPLY(graph, "AssignVariableOp", "write", handle, four).oper));
  SHOW_TENSOR(run(session, read, NONE));
  SHOW_TENSOR(evaluate(graph, read, NONE));
  TF_Tensor *fetched = run(session, handle, NONE);
  SHOW(TF_TensorType(fetched));
  TF_DeleteTensor(fetched);
  TF_DeleteSession(session, status);
}

static TF_Tensor *step(TF_Session *session, const char *handle, TF_Output input, TF_Output output) {
  TF_Tensor *feed = new_tensor(TF_FLOAT, 3, NONE), *result = NULL;
  TF_SessionPRun(session, handle, &input, &feed, input.oper != NULL, &output, &result,
                 output.oper != NULL, NONE, status);
  TF_DeleteTensor(feed);
  return result;
}

static void probe_partial_runs(TF_Graph *graph) {
  const TF_Output a = placeholder(graph, "a", TF_FLOAT), b = placeholder(graph, "b", TF_FLOAT);
  const TF_Output square = APPLY(graph, "Mul", "square", a, a), none = {0};
  const TF_Output sum = APPLY(graph, "AddV2", "sum", square, b);
  TF_Session *session = new_session(graph);
  const char *handle;
  TRY(TF_SessionPRunSetup(session, OUTPUTS(a, b), OUTPUTS(square, sum), NONE, &handle, status));
  SHOW_TENSOR(step(session, handle, none, sum));
  SHOW_TENSOR(step(session, handle, a, square));
  SHOW_TENSOR(step(session, handle, a, none));
  SHOW_TENSOR(step(session, handle, none, square));
  SHOW_TENSOR(step(session, handle, square, none));
  SHOW_TENSOR(step(session, handle, none, a));
  SHOW_TENSOR(step(session, handle, b, sum));
  SHOW_TENSOR(step(session, handle, b, sum));
  TF_DeletePRunHandle(handle);
  TRY(TF_SessionPRunSetup(session, OUTPUTS(a), NONE, NONE, &handle, status));
  TF_DeletePRunHandle(handle);
  TF_DeleteSession(session, status);
}

static void show_devices(TF_DeviceList *devices) {
  SHOW(TF_DeviceListCount(devices));
  SHOW_TEXT(TF_DeviceListName(devices, 0, status));
  SHOW_TEXT(TF_DeviceListType(devices, 0, status));
  SHOW(TF_DeviceListMemoryBytes(devices, 0, status));
  SHOW(TF_DeviceListIncarnation(devices, 0, status) != 0);
  SHOW_TEXT(TF_DeviceListName(devices, 9, status));
  SHOW_TEXT(TF_DeviceListType(devices, -1, status));
  TF_DeleteDeviceList(devices);
}

static void probe_options(TF_Graph *graph) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TRY(TF_SetConfig(options, "\xff", 1, status));
  TF_Buffer *config = TF_CreateConfig(0, 1, 1);
  TRY(TF_SetConfig(options, config->data, config->length, status));
  SHOW_BUFFER(config);
  SHOW_BUFFER(TF_CreateConfig(1, 0, 200));
  SHOW_BUFFER(TF_CreateRunOptions(0));
  TF_EnableXLACompilation(options, 0);
  TF_Session *session = TF_NewSession(graph, options, status);
  show_devices(TF_SessionListDevices(session, status));
  TF_DeleteSession(session, status);
  const char *tag = "serve";
  TRY(TF_LoadSessionFromSavedModel(options, NULL, "absent", &tag, 1, graph, NULL, status));
  TRY(TF_LoadSessionFromSavedModel(options, NULL, ".", &tag, 1, graph, NULL, status));
  TF_SetTarget(options, "nowhere");
  TRY(TF_NewSession(graph, options, status));
  TF_DeleteSessionOptions(options);
}

static void extend(TF_DeprecatedSession *session, TF_Operation *operation) {
  TF_Buffer *node = TF_NewBuffer();
  TF_OperationToNodeDef(operation, node, status);
  char graph_def[128] = {'\n', (char)node->length};
  memcpy(graph_def + 2, node->data, node->length);
  TF_ExtendGraph(session, graph_def, node->length + 2, status);
  TF_DeleteBuffer(node);
}

static void probe_named_runs(TF_Graph *graph) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_DeprecatedSession *session = TF_NewDeprecatedSession(options, status);
  TF_DeleteSessionOptions(options);
  const TF_Output x = placeholder(graph, "x", TF_FLOAT), y = APPLY(graph, "Neg", "y", x);
  TRY(extend(session, x.oper));
  TRY(extend(session, y.oper));
  TRY(extend(session, y.oper));
  TF_Tensor *feed = new_tensor(TF_FLOAT, 2, NONE), *result;
  const char *input = "x", *output = "y:0", *absent = "z", *handle;
  TF_Run(session, NULL, &input, &feed, 1, &output, &result, 1, NONE, NULL, status);
  SHOW_TENSOR(result);
  TF_Run(session, NULL, &input, &feed, 1, &absent, &result, 1, NONE, NULL, status);
  SHOW_TENSOR(result);
  TRY(TF_Run(session, NULL, &input, &feed, 1, NULL, NONE, &absent, 1, NULL, status));
  TRY(TF_PRunSetup(session, &input, 1, &output, 1, NONE, &handle, status));
  TF_PRun(session, handle, &input, &feed, 1, &output, &result, 1, NONE, status);
  SHOW_TENSOR(result);
  TF_DeletePRunHandle(handle);
  TF_DeleteTensor(feed);
  show_devices(TF_DeprecatedSessionListDevices(session, status));
  TRY(TF_CloseDeprecatedSession(session, status));
  TRY(TF_DeleteDeprecatedSession(session, status));
}

static TF_Output text(TF_Graph *graph, const char *name, const char *value, int rank) {
  TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, &(int64_t){1}, rank, sizeof(TF_TString));
  TF_StringInit(TF_TensorData(tensor));
  TF_StringAssignView(TF_TensorData(tensor), value, strlen(value));
  return constant(graph, name, tensor);
}

static void probe_checkpoints(TF_Graph *graph) {
  TF_OperationDescription *description =
      describe(graph, "SaveV2", "save",
               OUTPUTS(text(graph, "prefix", "./saved", 0), text(graph, "names", "weights", 1),
                       text(graph, "slices", "", 1)));
  TF_AddInputList(description, OUTPUTS(constant(graph, "w", new_tensor(TF_FLOAT, 1, DIMS(2, 3)))));
  TF_Session *session = new_session(graph);
  TRY(run_target(session, finish(description).oper));
  TF_DeleteSession(session, status);
  TRY(TF_NewCheckpointReader("./absent", status));
  TF_CheckpointReader *reader = TF_NewCheckpointReader("./saved", status);
  SHOW(TF_CheckpointReaderSize(reader));
  SHOW_TEXT(TF_CheckpointReaderGetVariable(reader, 0));
  SHOW(TF_CheckpointReaderHasTensor(reader, "absent"));
  SHOW(TF_CheckpointReaderGetVariableDataType(reader, "weights"));
  SHOW(TF_CheckpointReaderGetVariableNumDims(reader, "weights"));
  TRY(TF_CheckpointReaderGetVariableShape(reader, "weights", DIMS(0), status));
  SHOW_TENSOR(TF_CheckpointReaderGetTensor(reader, "weights", status));
  SHOW_TENSOR(TF_CheckpointReaderGetTensor(reader, "absent", status));
  TF_DeleteCheckpointReader(reader);
}

static void listen(const char *message) { printf("  heard '%s'\n", message); }

static void probe_listener(TF_Graph *graph) {
  TF_RegisterLogListener(listen);
  TF_Session *session = new_session(graph);
  TRY(run_target(session, APPLY(graph, "PrintV2", "print", text(graph, "line", "hello", 0)).oper));
  TF_DeleteSession(session, status);
}

void probe_sessions(void) {
  void (*const probes[])(TF_Graph *) = {probe_runs,    probe_variables,   probe_partial_runs,
                                        probe_options, probe_checkpoints, probe_named_runs,
                                        probe_listener};
  for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
    TF_Graph *graph = TF_NewGraph();
    probes[i](graph);
    TF_DeleteGraph(graph);
  }
}
