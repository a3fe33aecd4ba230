// A NULL or wrong argument sets the status, where TensorFlow itself often crashes.
#include "compat/client.h"

#define REFUSED(call)                                                       \
  do {                                                                      \
    TF_SetStatus(status, CODE_OK, "");                                      \
    (void)(call);                                                           \
    if (TF_GetCode(status) != CODE_INVALID_ARGUMENT) fail_msg("%s", #call); \
  } while (0)

static const TF_Output nothing;
static TF_Buffer hollow = {NULL, 5, NULL};
static TF_Graph *graph;
static TF_Output x;

static int make_graph(void **state) {
  graph = TF_NewGraph();
  x = placeholder(graph, "x");
  return 0;
}

static int delete_graph(void **state) {
  TF_DeleteGraph(graph);
  return 0;
}

static TF_OperationDescription *description;

static void begin_operation(void) { description = TF_NewOperation(graph, "NoOp", "new"); }

#define SPOILS(call) REFUSED((begin_operation(), (call), TF_FinishOperation(description, status)))

static void a_call_without_a_status_spoils_its_operation(void **state) {
  SPOILS(TF_SetDevice(description, NULL));
  SPOILS(TF_AddInput(description, nothing));
  SPOILS(TF_AddInputList(description, NULL, 2));
  SPOILS(TF_AddInputList(description, &x, -1));
  SPOILS(TF_AddControlInput(description, NULL));
  SPOILS(TF_ColocateWith(description, NULL));
  SPOILS(TF_SetAttrInt(description, NULL, 1));
  SPOILS(TF_SetAttrString(description, "_a", NULL, 1));
  SPOILS(TF_SetAttrIntList(description, "_a", NULL, 1));
  SPOILS(TF_SetAttrFloatList(description, "_a", &(float){1}, -1));
  SPOILS(TF_SetAttrBoolList(description, "_a", NULL, 1));
  SPOILS(TF_SetAttrStringList(description, "_a", &(const void *){NULL}, &(size_t){1}, 1));
  SPOILS(TF_SetAttrShape(description, "_a", NULL, 1));
  SPOILS(TF_SetAttrShapeList(description, "_a", NULL, NULL, 1));
  SPOILS(TF_SetAttrFuncName(description, "_a", NULL, 1));
  REFUSED(TF_FinishOperation(TF_NewOperation(graph, NULL, "new"), status));
  description = TF_NewOperation(NULL, "Neg", "new");
  TF_AddInput(description, x);
  TF_SetAttrType(description, "T", DT_FLOAT);
  TF_SetAttrShape(description, "_a", NULL, 1);
  REFUSED(TF_FinishOperation(description, status));
  assert_null(TF_GraphOperationByName(graph, "new"));
}

static void graphs_refuse(void **state) {
  TF_Buffer empty = {0};
  TF_Output output;
  REFUSED(TF_GraphGetTensorNumDims(NULL, x, status));
  REFUSED(TF_GraphGetTensorNumDims(graph, nothing, status));
  REFUSED(TF_GraphSetTensorShape(graph, x, NULL, 1, status));
  REFUSED(TF_GraphToGraphDef(graph, NULL, status));
  REFUSED(TF_GraphGetOpDef(graph, NULL, &empty, status));
  REFUSED(TF_GraphImportGraphDef(graph, &hollow, NULL, status));
  REFUSED(TF_OperationGetAttrType(x.node, "dtype", NULL, status));
  REFUSED(TF_OperationGetAttrType(NULL, "dtype", &(DType){0}, status));
  REFUSED(TF_OperationGetAttrValueProto(x.node, "dtype", NULL, status));
  REFUSED(TF_OperationToNodeDef(NULL, &empty, status));
  REFUSED(TF_SetAttr(graph, x.node, "_a", &hollow, status));
  REFUSED(TF_ClearAttr(graph, x.node, "dtype", status));
  REFUSED(TF_UpdateEdge(graph, x, (TF_Input){NULL, 0}, status));
  REFUSED(TF_NewWhile(NULL, &x, 1, status));
  REFUSED(TF_FinishWhile(NULL, status, &output));
  REFUSED(TF_AddGradients(graph, &(TF_Output){0}, 1, &x, 1, NULL, status, &output));
  REFUSED(TF_NewApiDefMap(&hollow, status));
  REFUSED(TF_GraphToFunction(graph, "F", 0, 1, &(TF_Operation *){NULL}, 0, NULL, 0, NULL, NULL,
                             NULL, NULL, status));
  REFUSED(TF_GraphToFunctionWithControlOutputs(graph, "F", 0, -1, NULL, 0, NULL, 0, NULL, NULL, 1,
                                               &x.node, &(const char *){NULL}, NULL, NULL, status));
  for (int fault = 0; fault < 3; fault++) {
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    if (fault == 0) TF_ImportGraphDefOptionsSetPrefix(options, NULL);
    if (fault == 1) TF_ImportGraphDefOptionsAddControlDependency(options, NULL);
    if (fault == 2) TF_ImportGraphDefOptionsAddInputMapping(options, NULL, 0, x);
    REFUSED(TF_GraphImportGraphDef(graph, &empty, options, status));
    TF_DeleteImportGraphDefOptions(options);
  }
}

static void sessions_refuse(void **state) {
  TF_Graph *other = TF_NewGraph();
  const char *name = NULL;
  REFUSED(TF_NewSession(NULL, NULL, status));
  REFUSED(TF_LoadSessionFromSavedModel(NULL, NULL, ".", &name, 1, other, NULL, status));
  REFUSED(TF_LoadSessionFromSavedModel(NULL, &hollow, ".", NULL, 0, other, NULL, status));
  REFUSED(TF_SessionListDevices(NULL, status));
  REFUSED(TF_CloseSession(NULL, status));
  TF_Session *session = open_session(graph);
  const TF_Output foreign = placeholder(other, "foreign");
  TF_Tensor *result;
  REFUSED(run(NULL, x, 1, x));
  REFUSED(run(session, nothing, 1, x));
  REFUSED(run(session, x, 1, nothing));
  REFUSED(run(session, x, 1, foreign));
  REFUSED(TF_SessionRun(session, NULL, &x, &(TF_Tensor *){NULL}, 1, &x, &result, 1, NULL, 0, NULL,
                        status));
  REFUSED(TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &(TF_Operation *){NULL}, 1,
                        NULL, status));
  REFUSED(TF_SessionRun(session, &hollow, NULL, NULL, 0, NULL, NULL, 0, &x.node, 1, NULL, status));
  REFUSED(TF_SessionPRunSetup(session, &x, 1, &nothing, 1, NULL, 0, &name, status));
  REFUSED(TF_SessionPRunSetup(session, &foreign, 1, &x, 1, NULL, 0, &name, status));
  REFUSED(TF_Run(session, NULL, NULL, NULL, 0, &name, &result, 1, NULL, 0, NULL, status));
  REFUSED(TF_SessionPRun(session, "unknown", NULL, NULL, 0, &x, &result, 1, NULL, 0, status));
  TF_SessionPRunSetup(session, &x, 1, &x, 1, NULL, 0, &name, status);
  REFUSED(TF_SessionPRun(session, name, NULL, NULL, 0, &nothing, &result, 1, NULL, 0, status));
  TF_DeletePRunHandle(name);
  assert_float(take_float(run(session, x, 4, x)), 4);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(other);
}

static void eager_calls_refuse(void **state) {
  TFE_Context *context = TFE_NewContext(NULL, status);
  TFE_TensorHandle *handle = NULL;
  REFUSED(TFE_NewOp(NULL, "Neg", status));
  REFUSED(TFE_NewTensorHandle(NULL, status));
  REFUSED(TFE_NewTensorHandleFromScalar(DT_DOUBLE, &(float){1}, sizeof(float), status));
  REFUSED(TFE_AllocateHostTensor(context, DT_FLOAT, &(int64_t){-1}, 1, status));
  REFUSED(TFE_ContextListDevices(NULL, status));
  REFUSED(TFE_ContextAddFunction(context, NULL, status));
  REFUSED(TFE_ExecutorWaitForAllPendingNodes(NULL, status));
  REFUSED(TFE_Execute(NULL, &handle, &(int){1}, status));
  TFE_OpSetAttrType(NULL, "T", DT_FLOAT);  // As a client does that checks only at the end.
  TFE_Op *op = TFE_NewOp(context, "NoOp", status);
  REFUSED(TFE_OpAddInput(op, NULL, status));
  REFUSED(TFE_OpAddInputList(op, &handle, 1, status));
  REFUSED(TFE_OpSetAttrShapeList(op, "_a", &(const int64_t *){NULL}, &(int){1}, 1, status));
  REFUSED(TFE_Execute(op, NULL, &(int){1}, status));
  TFE_OpSetAttrFunction(op, "_a", NULL);
  REFUSED(TFE_Execute(op, NULL, &(int){0}, status));
  TFE_DeleteOp(op);
  TFE_DeleteContext(context);
}

#define ON_GRAPH(test) cmocka_unit_test_setup_teardown(test, make_graph, delete_graph)

TEST_MAIN(ON_GRAPH(a_call_without_a_status_spoils_its_operation), ON_GRAPH(graphs_refuse),
          ON_GRAPH(sessions_refuse), cmocka_unit_test(eager_calls_refuse))
