// What the drop-in does when memory runs out.
#include "compat/client.h"
#include "support/allocator.h"

static TF_Buffer *graph_def;

// Whether the last call succeeded. Running out of memory is the only way for it not to.
static bool is_fine(void) {
  if (TF_GetCode(status) != CODE_OK) assert_code(CODE_RESOURCE_EXHAUSTED);
  return TF_GetCode(status) == CODE_OK;
}

static bool run_imported(TF_Graph *graph, TF_Output output) {
  const TF_Output input = {TF_GraphOperationByName(graph, "p/x"), 0};
  TF_Tensor *feed = TF_AllocateTensor(DT_FLOAT, NULL, 0, sizeof(float)), *result = NULL;
  TF_Session *session = feed ? TF_NewSession(graph, NULL, status) : NULL;
  TF_Buffer *metadata = TF_NewBuffer();
  if (session && metadata) {
    *(float *)TF_TensorData(feed) = 3;
    TF_SessionRun(session, &(TF_Buffer){"\x08\x03", 2, NULL}, &input, &feed, 1, &output, &result, 1,
                  NULL, 0, metadata, status);
  }
  const bool is_done = is_fine() && result;
  if (is_done) assert_float(take_float(result), 10);
  TF_DeleteBuffer(metadata);
  TF_DeleteSession(session, status);
  TF_DeleteTensor(feed);
  return is_done;
}

static bool call_eagerly(TF_Function *function) {
  TFE_Context *context = TFE_NewContext(NULL, status);
  if (context) TFE_ContextAddFunction(context, function, status);
  TFE_Op *op = is_fine() ? TFE_NewOp(context, TF_FunctionName(function), status) : NULL;
  TF_Tensor *three = TF_NewTensor(DT_FLOAT, NULL, 0, &(float){3}, sizeof(float), NULL, NULL);
  TFE_TensorHandle *input = op && three ? TFE_NewTensorHandle(three, status) : NULL, *output = NULL;
  if (input) TFE_OpAddInput(op, input, status);
  if (input && is_fine()) TFE_Execute(op, &output, &(int){1}, status);
  TF_Tensor *result = output ? TFE_TensorHandleResolve(output, status) : NULL;
  const bool is_done = is_fine() && result;
  if (is_done) assert_float(take_float(result), 10);
  TFE_DeleteTensorHandle(output);
  TFE_DeleteTensorHandle(input);
  TF_DeleteTensor(three);
  TFE_DeleteOp(op);
  TFE_DeleteContext(context);
  return is_done;
}

static bool export_all(TF_Graph *graph) {
  TF_Buffer *buffer = TF_NewBuffer();
  if (!buffer) return false;
  TF_GraphToGraphDef(graph, buffer, status);
  TF_DeleteBuffer(buffer);
  const TF_Output x = {TF_GraphOperationByName(graph, "p/x"), 0},
                  y = {TF_GraphOperationByName(graph, "p/y"), 0};
  TF_Function *whole = is_fine() ? TF_GraphToFunction(graph, "Whole", true, -1, NULL, 1, &x, 1, &y,
                                                      NULL, NULL, NULL, status)
                                 : NULL;
  TF_DeleteFunction(whole);
  TF_Function *lift = NULL;
  if (is_fine()) TF_GraphGetFunctions(graph, &lift, 1, status);
  const bool is_done = is_fine() && call_eagerly(lift);
  TF_DeleteFunction(lift);
  return is_done;
}

static bool use_everything(void) {
  TF_Graph *graph = TF_NewGraph();
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  bool is_done = false;
  if (graph && options) {
    TF_ImportGraphDefOptionsSetPrefix(options, "p");
    TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
    TF_ImportGraphDefResults *results =
        TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
    if (is_fine()) {
      TF_Output *outputs;
      TF_ImportGraphDefResultsReturnOutputs(results, &(int){0}, &outputs);
      is_done = run_imported(graph, outputs[0]) && export_all(graph);
    } else {
      assert_null(TF_GraphNextOperation(graph, &(size_t){0}));
      assert_int_equal(TF_GraphNumFunctions(graph), 0);
    }
    TF_DeleteImportGraphDefResults(results);
  }
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteGraph(graph);
  return is_done;
}

// A call of a function, with a long note so that the arenas need many blocks.
static void write_graph(void) {
  static const char note[20000];
  TF_Graph *graph = TF_NewGraph();
  TF_Function *function = new_function("Lift");
  TF_GraphCopyFunction(graph, function, NULL, status);
  TF_OperationDescription *call = TF_NewOperation(graph, "Lift", "y");
  TF_AddInput(call, placeholder(graph, "x"));
  TF_SetAttrString(call, "_note", note, sizeof note);
  finish(call);
  graph_def = TF_NewBuffer();
  TF_GraphToGraphDef(graph, graph_def, status);
  TF_DeleteFunction(function);
  TF_DeleteGraph(graph);
}

static void each_allocation_fails_in_turn(void **state) {
  write_graph();
  assert_true(use_everything());  // Makes what lasts for the whole process.
  const long level = bytes_in_use;
  int failures = 0;
  for (long nth = 0; doomed < allocations; nth++) {
    doomed = allocations + nth;
    failures += !use_everything();
    assert_int_equal(bytes_in_use, level);
  }
  doomed = -1;
  assert_true(failures > 20);
  TF_DeleteBuffer(graph_def);
}

static void a_failed_import_gives_its_constants_back(void **state) {
  enum { SIZE = 1 << 20 };
  TF_Graph *source = TF_NewGraph(), *graph = TF_NewGraph();
  TF_Tensor *weights = TF_AllocateTensor(DT_UINT8, (int64_t[]){SIZE}, 1, SIZE);
  memset(TF_TensorData(weights), 1, SIZE);
  TF_OperationDescription *description = TF_NewOperation(source, "Const", "weights");
  TF_SetAttrTensor(description, "value", weights, status);
  TF_SetAttrType(description, "dtype", DT_UINT8);
  finish(description);
  placeholder(source, "taken");
  placeholder(graph, "taken");
  TF_Buffer *bytes = TF_NewBuffer();
  TF_GraphToGraphDef(source, bytes, status);
  const long level = bytes_in_use;
  TF_GraphImportGraphDef(graph, bytes, NULL, status);
  assert_code(CODE_INVALID_ARGUMENT);
  assert_true(bytes_in_use < level + SIZE / 8);
  TF_DeleteBuffer(bytes);
  TF_DeleteTensor(weights);
  TF_DeleteGraph(source);
  TF_DeleteGraph(graph);
}

TEST_MAIN(cmocka_unit_test(a_failed_import_gives_its_constants_back),
          cmocka_unit_test(each_allocation_fails_in_turn))
