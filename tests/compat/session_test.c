// Tensors, sessions and SavedModels through the drop-in.
#include "compat/client.h"

#define DIGITS SOURCE_DIR "/examples/digits/model"

static void count_call(void *data, size_t length, void *calls) { ++*(int *)calls; }

static void wrapped_memory_is_given_back_once(void **state) {
  _Alignas(64) float memory[4] = {1, 2, 3, 4};
  int calls = 0;
  TF_Tensor *tensor = TF_NewTensor(DT_FLOAT, (int64_t[]){4}, 1, memory, 16, count_call, &calls);
  assert_ptr_equal(TF_TensorData(tensor), memory);
  assert_null(TF_TensorMaybeMove(tensor));
  TF_Tensor *view = TF_AllocateTensor(DT_INT32, (int64_t[]){0}, 1, 0);
  TF_TensorBitcastFrom(tensor, DT_INT32, view, (int64_t[]){3}, 1, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_TensorBitcastFrom(tensor, DT_INT32, view, (int64_t[]){2, 2}, 2, status);
  TF_DeleteTensor(tensor);
  assert_int_equal(calls, 0);
  assert_int_equal(*(int32_t *)TF_TensorData(view), 0x3f800000);
  TF_DeleteTensor(view);
  assert_int_equal(calls, 1);
  assert_null(TF_NewTensor(DT_FLOAT, (int64_t[]){5}, 1, memory, 16, count_call, &calls));
  assert_int_equal(calls, 2);
  tensor = TF_NewTensor(DT_FLOAT, NULL, 0, (char *)memory + 1, 4, count_call, &calls);
  assert_memory_equal(TF_TensorData(tensor), (char *)memory + 1, 4);
  TF_DeleteTensor(tensor);
  assert_int_equal(calls, 3);
}

static void strings_pass_through_a_run(void **state) {
  static const char text[] = "a string with a \0 in it, too long to be small";
  TF_Graph *graph = TF_NewGraph();
  TF_OperationDescription *description = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(description, "dtype", DT_STRING);
  const TF_Output x = finish(description);
  description = TF_NewOperation(graph, "Pack", "y");
  TF_AddInputList(description, (TF_Output[]){x, x}, 2);
  const TF_Output y = finish(description);
  TF_Tensor *feed = TF_AllocateTensor(DT_STRING, NULL, 0, sizeof(TF_TString)), *result;
  TF_StringInit(TF_TensorData(feed));
  TF_StringCopy(TF_TensorData(feed), text, sizeof text);
  TF_Session *session = open_session(graph);
  TF_SessionRun(session, NULL, &x, &feed, 1, &y, &result, 1, NULL, 0, NULL, status);
  assert_code(CODE_OK);
  TF_StringDealloc(TF_TensorData(feed));
  TF_DeleteTensor(feed);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
  const TF_TString *second = (TF_TString *)TF_TensorData(result) + 1;
  assert_int_equal(TF_StringGetSize(second), sizeof text);
  assert_memory_equal(TF_StringGetDataPointer(second), text, sizeof text);
  TF_DeleteTensor(result);
}

static void a_session_follows_its_graph_and_outlives_it(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x"), square = binary(graph, "Mul", "square", x, x);
  TF_Session *session = open_session(graph);
  assert_float(take_float(run(session, x, 3, square)), 9);
  const TF_Output cube = binary(graph, "Mul", "cube", square, x);
  const TF_Output unfed = binary(graph, "Mul", "unfed", x, placeholder(graph, "other"));
  TF_DeleteGraph(graph);
  assert_null(run(session, x, 3, unfed));
  assert_code(CODE_INVALID_ARGUMENT);
  TF_Tensor *result = run(session, x, 3, cube);
  TF_CloseSession(session, status);
  assert_null(run(session, x, 3, cube));
  assert_code(CODE_CANCELLED);
  TF_DeleteSession(session, status);
  assert_float(take_float(result), 27);
}

static void many_results_come_back(void **state) {
  enum { COUNT = 20 };
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x"), sums[COUNT];
  for (int i = 0; i < COUNT; i++) {
    sums[i] = binary(graph, "AddV2", (char[]){(char)('a' + i), '\0'}, i ? sums[i - 1] : x, x);
  }
  TF_Session *session = open_session(graph);
  TF_Tensor *feed = new_scalar(1), *results[COUNT];
  TF_SessionRun(session, NULL, &x, &feed, 1, sums, results, COUNT, NULL, 0, NULL, status);
  for (int i = 0; i < COUNT; i++) assert_float(take_float(results[i]), i + 2);
  TF_DeleteTensor(feed);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

static float run_step(TF_Session *session, const char *handle, TF_Output input, float value,
                      TF_Output output) {
  TF_Tensor *feed = new_scalar(value), *result;
  TF_SessionPRun(session, handle, &input, &feed, 1, &output, &result, 1, NULL, 0, status);
  TF_DeleteTensor(feed);
  return result ? take_float(result) : -1;
}

static void a_partial_run_computes_each_node_once(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output inputs[] = {placeholder(graph, "a"), placeholder(graph, "b")};
  TF_OperationDescription *description = TF_NewOperation(graph, "Shape", "shape");
  TF_AddInput(description, inputs[0]);
  const TF_Output shape = finish(description);
  description = TF_NewOperation(graph, "RandomUniform", "noise");
  TF_AddInput(description, shape);
  TF_SetAttrType(description, "dtype", DT_FLOAT);
  const TF_Output noise = finish(description);
  const TF_Output outputs[] = {binary(graph, "Mul", "first", noise, inputs[0]),
                               binary(graph, "Mul", "second", noise, inputs[1])};
  TF_Session *session = open_session(graph);
  const char *handle, *abandoned;
  TF_SessionPRunSetup(session, inputs, 2, outputs, 2, NULL, 0, &abandoned, status);
  assert_float(run_step(session, abandoned, inputs[0], 2, outputs[1]), -1);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_SessionPRunSetup(session, inputs, 2, outputs, 2, NULL, 0, &handle, status);
  const float first = run_step(session, handle, inputs[0], 2, outputs[0]);
  assert_true(first >= 0);
  assert_float(run_step(session, handle, inputs[0], 2, outputs[1]), -1);
  assert_code(CODE_INVALID_ARGUMENT);
  assert_float(run_step(session, handle, inputs[1], 8, outputs[1]), 4 * first);
  assert_float(run_step(session, handle, inputs[1], 8, outputs[1]), -1);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_DeletePRunHandle(handle);
  TF_DeletePRunHandle(abandoned);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

static void null_arguments_set_the_status(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x");
  TF_Session *session = open_session(graph);
  assert_null(run(NULL, x, 1, x));
  assert_code(CODE_INVALID_ARGUMENT);
  assert_null(run(session, x, 1, (TF_Output){TF_GraphOperationByName(graph, "absent"), 0}));
  assert_code(CODE_INVALID_ARGUMENT);
  TF_SessionRun(session, NULL, &x, NULL, 1, NULL, NULL, 0, NULL, 0, NULL, status);
  assert_code(CODE_INVALID_ARGUMENT);
  assert_null(TF_NewSession(NULL, NULL, status));
  assert_code(CODE_INVALID_ARGUMENT);
  TF_GraphImportGraphDef(graph, NULL, NULL, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_GraphToGraphDef(graph, NULL, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_OperationGetAttrType(x.node, "dtype", NULL, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TFE_Execute(NULL, NULL, NULL, status);
  assert_code(CODE_INVALID_ARGUMENT);
  assert_float(take_float(run(session, x, 1, x)), 1);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

static void a_traced_run_reports_its_steps(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x"), y = binary(graph, "Mul", "the_product", x, x);
  TF_Session *session = open_session(graph);
  TF_Tensor *feed = new_scalar(2), *result;
  TF_Buffer *metadata = TF_NewBuffer();
  TF_SessionRun(session, &(TF_Buffer){"\x08", 1, NULL}, &x, &feed, 1, &y, &result, 1, NULL, 0,
                metadata, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_SessionRun(session, &(TF_Buffer){"\x08\x03", 2, NULL}, &x, &feed, 1, &y, &result, 1, NULL, 0,
                metadata, status);
  assert_float(take_float(result), 4);
  assert_true(buffer_has(metadata, "the_product") && buffer_has(metadata, "device:CPU:0"));
  TF_DeleteBuffer(metadata);
  TF_DeleteTensor(feed);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

static void an_endless_loop_times_out(void **state) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x"), y;
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
  loop.name = "forever";
  loop.cond_output = binary(loop.cond_graph, "Less", "less", loop.cond_inputs[0],
                            constant(loop.cond_graph, "one", 1));
  loop.body_outputs[0] =
      binary(loop.body_graph, "Mul", "square", loop.body_inputs[0], loop.body_inputs[0]);
  TF_FinishWhile(&loop, status, &y);
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, "\x58", 1, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_SetConfig(options, "\x58\x14", 2, status);  // operation_timeout_in_ms: 20
  TF_Session *session = TF_NewSession(graph, options, status);
  assert_null(run(session, x, 0, y));
  assert_code(CODE_DEADLINE_EXCEEDED);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
}

static void a_saved_model_loads_after_failed_attempts(void **state) {
  TF_Graph *graph = TF_NewGraph();
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Buffer *meta_graph = TF_NewBuffer();
  const char *const serve = "serve", *const train = "train";
  assert_null(TF_LoadSessionFromSavedModel(options, NULL, DIGITS "/absent", &serve, 1, graph,
                                           meta_graph, status));
  assert_code(CODE_NOT_FOUND);
  assert_null(
      TF_LoadSessionFromSavedModel(options, NULL, DIGITS, &train, 1, graph, meta_graph, status));
  assert_code(CODE_NOT_FOUND);
  TF_Session *session =
      TF_LoadSessionFromSavedModel(options, NULL, DIGITS, &serve, 1, graph, meta_graph, status);
  assert_code(CODE_OK);
  assert_true(buffer_has(meta_graph, "probabilities"));
  assert_null(TF_LoadSessionFromSavedModel(options, NULL, DIGITS, &serve, 1, graph, NULL, status));
  assert_code(CODE_INVALID_ARGUMENT);
  TF_DeviceList *devices = TF_SessionListDevices(session, status);
  assert_string_equal(TF_DeviceListType(devices, 0, status), "CPU");
  TF_DeleteDeviceList(devices);
  TF_DeleteGraph(graph);
  TF_DeleteSession(session, status);
  TF_DeleteBuffer(meta_graph);
  TF_DeleteSessionOptions(options);
}

static void a_keras_file_loads_as_a_saved_model(void **state) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Graph *graph = TF_NewGraph();
  TF_Buffer *meta_graph = TF_NewBuffer();
  const char *serve = "serve", *path = SOURCE_DIR "/tests/fixtures/keras_files/convnet_3.keras";
  TF_Session *session =
      TF_LoadSessionFromSavedModel(options, NULL, path, &serve, 1, graph, meta_graph, status);
  assert_code(CODE_OK);
  assert_true(buffer_has(meta_graph, "serving_default") && buffer_has(meta_graph, "output_0:0"));
  const TF_Output input = {TF_GraphOperationByName(graph, "input_0"), 0};
  const TF_Output output = {TF_GraphOperationByName(graph, "output_0"), 0};
  TF_Tensor *x = TF_AllocateTensor(DT_FLOAT, (const int64_t[]){3, 6, 4}, 3, 72 * sizeof(float)), *y;
  memset(TF_TensorData(x), 0, 72 * sizeof(float));
  TF_SessionRun(session, NULL, &input, &x, 1, &output, &y, 1, NULL, 0, NULL, status);
  assert_code(CODE_OK);
  assert_int_equal(TF_TensorElementCount(y), 3 * 2);
  TF_DeleteTensor(x);
  TF_DeleteTensor(y);
  TF_DeleteGraph(graph);
  TF_DeleteSession(session, status);
  TF_DeleteBuffer(meta_graph);
  TF_DeleteSessionOptions(options);
}

static void a_checkpoint_lists_what_it_gives(void **state) {
  TF_CheckpointReader *reader = TF_NewCheckpointReader(DIGITS "/variables/variables", status);
  assert_code(CODE_OK);
  assert_true(TF_CheckpointReaderSize(reader) > 1);
  for (int i = 0; i < TF_CheckpointReaderSize(reader); i++) {
    const char *name = TF_CheckpointReaderGetVariable(reader, i);
    TF_Tensor *tensor = TF_CheckpointReaderGetTensor(reader, name, status);
    assert_code(CODE_OK);
    assert_int_equal(TF_TensorType(tensor), TF_CheckpointReaderGetVariableDataType(reader, name));
    int64_t dims[MAX_RANK];
    TF_CheckpointReaderGetVariableShape(reader, name, dims, TF_NumDims(tensor), status);
    for (int d = 0; d < TF_NumDims(tensor); d++) assert_int_equal(dims[d], TF_Dim(tensor, d));
    TF_DeleteTensor(tensor);
  }
  assert_false(TF_CheckpointReaderHasTensor(reader, "absent"));
  TF_DeleteCheckpointReader(reader);
}

TEST_MAIN(cmocka_unit_test(a_keras_file_loads_as_a_saved_model),
          cmocka_unit_test(wrapped_memory_is_given_back_once),
          cmocka_unit_test(strings_pass_through_a_run),
          cmocka_unit_test(a_session_follows_its_graph_and_outlives_it),
          cmocka_unit_test(many_results_come_back),
          cmocka_unit_test(a_partial_run_computes_each_node_once),
          cmocka_unit_test(null_arguments_set_the_status),
          cmocka_unit_test(a_traced_run_reports_its_steps),
          cmocka_unit_test(an_endless_loop_times_out),
          cmocka_unit_test(a_saved_model_loads_after_failed_attempts),
          cmocka_unit_test(a_checkpoint_lists_what_it_gives))
