// One graph, session and eager context, used from several threads through the drop-in.
#include <pthread.h>
#include <stdio.h>

#include "compat/client.h"

enum { THREAD_COUNT = 4, ROUNDS = 40 };

static TF_Graph *graph;
static TF_Session *session;
static TFE_Context *context;
static TFE_TensorHandle *three;
static TF_Output x;
static atomic_int next_name, right_results;

static void count_result(TF_Tensor *result) {
  right_results += result && *(float *)TF_TensorData(result) == 10;
  TF_DeleteTensor(result);
}

static void grow_and_run(TF_Status *own) {
  char name[32];
  snprintf(name, sizeof name, "call_%d", next_name++);
  TF_OperationDescription *call = TF_NewOperation(graph, "Lift", name);
  TF_AddInput(call, x);
  const TF_Output y = {TF_FinishOperation(call, own), 0};
  TF_OperationOutputNumConsumers(x);
  TF_Tensor *feed = new_scalar(3), *result;
  TF_SessionRun(session, NULL, &x, &feed, 1, &y, &result, 1, NULL, 0, NULL, own);
  TF_DeleteTensor(feed);
  count_result(result);
}

static void call_eagerly(TF_Status *own) {
  TFE_Op *op = TFE_NewOp(context, "Lift", own);
  TFE_OpAddInput(op, three, own);
  TFE_TensorHandle *output = NULL;
  TFE_Execute(op, &output, &(int){1}, own);
  count_result(TFE_TensorHandleResolve(output, own));
  TFE_DeleteTensorHandle(output);
  TFE_DeleteOp(op);
}

static void *work(void *unused) {
  TF_Status *own = TF_NewStatus();
  for (int round = 0; round < ROUNDS; round++) {
    grow_and_run(own);
    call_eagerly(own);
  }
  TF_DeleteStatus(own);
  return NULL;
}

static void threads_build_and_run_at_once(void **state) {
  graph = TF_NewGraph();
  x = placeholder(graph, "x");
  session = open_session(graph);
  context = TFE_NewContext(NULL, status);
  TF_Function *function = new_function("Lift");
  TF_GraphCopyFunction(graph, function, NULL, status);
  TFE_ContextAddFunction(context, function, status);
  TF_DeleteFunction(function);
  TF_Tensor *tensor = new_scalar(3);
  three = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);

  pthread_t threads[THREAD_COUNT];
  for (int i = 0; i < THREAD_COUNT; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, work, NULL), 0);
  for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
  assert_int_equal(right_results, 2 * THREAD_COUNT * ROUNDS);
  assert_int_equal(TF_OperationOutputNumConsumers(x), THREAD_COUNT * ROUNDS);

  TFE_DeleteContext(context);
  TFE_DeleteTensorHandle(three);
  TF_DeleteGraph(graph);
  TF_DeleteSession(session, status);
}

TEST_MAIN(cmocka_unit_test(threads_build_and_run_at_once))
