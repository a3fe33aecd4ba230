// Statuses, buffers, tensors and strings.
#include <errno.h>

#include "probe.h"

static void print_payload(const char *key, const char *value, void *count) {
  printf("  payload %s=%s\n", key, value);
  ++*(int *)count;
}

static int count_payloads(void) {
  int count = 0;
  TF_ForEachPayload(status, print_payload, &count);
  return count;
}

static void probe_statuses(void) {
  TF_SetStatus(status, TF_UNAUTHENTICATED, "100% wrong");
  TF_SetPayload(status, "key", "first");
  TF_SetPayload(status, "key", "second");
  printf("  %s, %d\n", TF_Message(status), count_payloads());
  TRY(0);
  TF_SetPayload(status, "key", "on success");
  SHOW(count_payloads());
  TF_SetStatus(status, TF_OK, "dropped");
  SHOW_TEXT(TF_Message(status));
  for (int number = 0; number <= EOWNERDEAD; number++) {
    TF_SetStatusFromIOError(status, number, "file");
    printf("  errno %d: %d, %s\n", number, TF_GetCode(status), TF_Message(status));
  }
  TRY(TF_MakeInternalErrorStatus(status, "inside"));
}

static void count_release(void *data, size_t length, void *count) {
  (void)data;
  *(size_t *)count += length;
}

static void probe_memory(void) {
  static _Alignas(64) float values[32] = {1, 2, 3, 4, 5, 6, 7};
  size_t released = 0;
  TF_Tensor *tensor = TF_NewTensor(TF_FLOAT, DIMS(2, 3), values, 24, count_release, &released);
  SHOW(TF_TensorData(tensor) == values && TF_TensorIsAligned(tensor));
  SHOW(TF_TensorMaybeMove(tensor) == NULL);
  SHOW(released);
  SHOW_TENSOR(tensor);
  SHOW(released);
  tensor = TF_NewTensor(TF_FLOAT, DIMS(2, 3), values + 4, 24, count_release, &released);
  SHOW(released);  // Memory off a cache line is copied.
  values[4] = -1;
  SHOW_TENSOR(tensor);
  SHOW_TENSOR(TF_NewTensor(TF_FLOAT, DIMS(2, 3), (char *)values + 1, 0, count_release, &released));
  SHOW_TENSOR(TF_NewTensor(TF_FLOAT, DIMS(2, 3), values, 20, count_release, &released));
  SHOW_TENSOR(TF_NewTensor(TF_FLOAT, DIMS(2), values, 20, count_release, &released));
  SHOW_TENSOR(TF_NewTensor(TF_FLOAT, DIMS(0, 3), NULL, 0, count_release, &released));
  SHOW(released);
  SHOW_TENSOR(TF_AllocateTensor(TF_FLOAT, DIMS(2, 3), 20));
  SHOW_TENSOR(TF_AllocateTensor(TF_DOUBLE, DIMS(2), 40));
  SHOW_TENSOR(TF_AllocateTensor(TF_FLOAT, DIMS(0), 0));
  tensor = new_tensor(TF_FLOAT, 1, DIMS(2, 3));
  SHOW(TF_TensorIsAligned(tensor));
  SHOW_TENSOR(TF_TensorMaybeMove(tensor));
  SHOW(TF_TensorDefaultAlignment());
  for (int type = 0; type <= TF_UINT64; type++) SHOW(TF_DataTypeSize((TF_DataType)type));
}

static void probe_views(void) {
  TF_Tensor *from = new_tensor(TF_INT32, 1, DIMS(2, 3)), *to = TF_AllocateTensor(TF_UINT8, NONE, 1);
  TRY(TF_TensorBitcastFrom(from, TF_INT32, to, DIMS(5), status));
  TRY(TF_TensorBitcastFrom(from, TF_STRING, to, DIMS(1), status));
  TRY(TF_TensorBitcastFrom(from, TF_UINT16, to, DIMS(3, 4), status));
  SHOW(TF_TensorData(from) == TF_TensorData(to));
  SHOW(TF_TensorMaybeMove(from) == NULL);
  TF_SetShape(from, DIMS(3, 2));
  SHOW_TENSOR(from);
  SHOW_TENSOR(to);
  TF_Tensor *tensor = new_tensor(TF_INT32, 1, DIMS(2, 3));
  TF_SetShape(tensor, DIMS(2, 2));
  SHOW_TENSOR(tensor);
  // Two floats, of which only the first is written out.
  static const char proto[] = "\x08\x01\x12\x04\x12\x02\x08\x02\x2a\x04\x00\x00\x40\x40";
  tensor = new_tensor(TF_INT32, 0, NONE);
  TRY(TF_TensorFromProto(&(TF_Buffer){"\xff", 1, NULL}, tensor, status));
  TF_TensorFromProto(&(TF_Buffer){proto, sizeof proto - 1, NULL}, tensor, status);
  SHOW_TENSOR(tensor);
}

static void probe_strings(void) {
  static const char text[] = "a string that is too long to lie within its element";
  TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, DIMS(4), 4 * sizeof(TF_TString));
  TF_TString *strings = TF_TensorData(tensor);
  for (int i = 0; i < 4; i++) TF_StringInit(&strings[i]);
  TF_StringCopy(&strings[0], text, 22);
  TF_StringCopy(&strings[1], text, 23);
  TF_StringAssignView(&strings[2], text, 30);
  TF_TString_Copy(&strings[3], text, 40);  // The header's inline functions share the layout.
  TF_TString_AppendN(&strings[1], text, sizeof text - 1);
  TF_StringCopy(&strings[3], text, sizeof text - 1);
  for (int i = 0; i < 4; i++) {
    SHOW(TF_StringGetType(&strings[i]));
    SHOW(TF_StringGetSize(&strings[i]));
    SHOW(TF_StringGetCapacity(&strings[i]) >= TF_StringGetSize(&strings[i]));
  }
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_STRING);
  const TF_Output outputs[] = {APPLY(graph, "Identity", "same", x),
                               APPLY(graph, "Add", "twice", x, x)};
  TF_Session *session = new_session(graph);
  TF_Tensor *results[2];
  TF_SessionRun(session, NULL, &x, &tensor, 1, outputs, results, 2, NONE, NULL, status);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
  SHOW_TENSOR(results[0]);
  SHOW_TENSOR(results[1]);
  for (int i = 0; i < 4; i++) TF_StringDealloc(&strings[i]);
  TF_DeleteTensor(tensor);
}

static void delete_nothing(void) {
  TF_DeleteStatus(NULL);
  TF_DeleteBuffer(NULL);
  TF_DeleteTensor(NULL);
  TF_DeleteSessionOptions(NULL);
  TF_DeleteGraph(NULL);
  TF_DeleteImportGraphDefOptions(NULL);
  TF_DeleteImportGraphDefResults(NULL);
  TF_DeleteFunction(NULL);
  TF_DeletePRunHandle(NULL);
  TF_DeleteDeviceList(NULL);
  TF_DeleteLibraryHandle(NULL);
  TF_DeleteApiDefMap(NULL);
  TFE_DeleteContextOptions(NULL);
  TFE_DeleteContext(NULL);
  TFE_DeleteTensorHandle(NULL);
  TFE_DeleteTensorDebugInfo(NULL);
  TFE_DeleteOp(NULL);
  TRY(TF_DeleteSession(NULL, status));
  TRY(TF_DeleteDeprecatedSession(NULL, status));
}

void probe_tensors(void) {
  SHOW_TEXT(TF_Version());
  SHOW_BUFFER(TF_NewBufferFromString("a\0b", 3));
  probe_statuses();
  probe_memory();
  probe_views();
  probe_strings();
  delete_nothing();
}
