// What the probes share, and the program that runs them.
#include "probe.h"

enum { MOST_ITEMS = 64, LONGEST_NAME = 64 };

TF_Status *status;

static void begin_line(int line, const char *label) {
  printf("%d: %.70s -> status %d,", line, label, TF_GetCode(status));
  if (TF_GetCode(status) != TF_OK) fprintf(stderr, "%d: %.300s\n", line, TF_Message(status));
  TF_SetStatus(status, TF_OK, "");
}

// What a call gives when it fails is undefined.
void show_number(int line, const char *label, double number) {
  const bool is_defined = TF_GetCode(status) == TF_OK;
  begin_line(line, label);
  printf(" %g\n", is_defined ? number : 0);
}

void show_text(int line, const char *label, const char *text) {
  begin_line(line, label);
  printf(" %s\n", text ? text : "NULL");
}

static void print_element(const TF_Tensor *tensor, int64_t index) {
  const void *data = TF_TensorData(tensor);
  if (TF_TensorType(tensor) == TF_FLOAT) printf(" %.5g", ((const float *)data)[index]);
  if (TF_TensorType(tensor) == TF_INT32) printf(" %d", ((const int32_t *)data)[index]);
  if (TF_TensorType(tensor) == TF_BOOL) printf(" %d", ((const uint8_t *)data)[index]);
  if (TF_TensorType(tensor) != TF_STRING) return;
  const TF_TString *string = (const TF_TString *)data + index;
  printf(" '%.*s'", (int)TF_TString_GetSize(string), TF_TString_GetDataPointer(string));
}

void show_tensor(int line, const char *label, TF_Tensor *tensor) {
  begin_line(line, label);
  if (tensor) {
    printf(" type %d, %zu bytes, shape", TF_TensorType(tensor), TF_TensorByteSize(tensor));
    for (int i = 0; i < TF_NumDims(tensor); i++) printf(" %lld", (long long)TF_Dim(tensor, i));
    printf(":");
    for (int64_t i = 0; i < TF_TensorElementCount(tensor); i++) print_element(tensor, i);
  }
  printf("\n");
  TF_DeleteTensor(tensor);
}

static void print_and_delete(TF_Buffer *buffer) {
  for (size_t i = 0; buffer && i < buffer->length; i++) {
    const unsigned char byte = ((const unsigned char *)buffer->data)[i];
    printf(byte > ' ' && byte < 127 ? "%c" : "\\%x", byte);
  }
  TF_DeleteBuffer(buffer);
}

void show_buffer(int line, const char *label, TF_Buffer *buffer) {
  begin_line(line, label);
  print_and_delete(buffer);
  printf("\n");
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static void print_attrs(TF_Operation *operation) {
  char names[MOST_ITEMS][LONGEST_NAME] = {0};
  const int count = TF_OperationGetNumAttrs(operation);
  for (int i = 0; i < count; i++) TF_OperationGetAttrName(operation, i, names[i], status);
  qsort(names, (size_t)count, sizeof *names, compare_names);
  for (int i = 0; i < count; i++) {
    printf(" %s=", names[i]);
    // A tensor has several encodings.
    if (TF_OperationGetAttrMetadata(operation, names[i], status).type == TF_ATTR_TENSOR) continue;
    TF_Buffer *value = TF_NewBuffer();
    TF_OperationGetAttrValueProto(operation, names[i], value, status);
    print_and_delete(value);
  }
}

static int compare_operations(const void *a, const void *b) {
  return strcmp(TF_OperationName(*(TF_Operation *const *)a),
                TF_OperationName(*(TF_Operation *const *)b));
}

static void print_edges(TF_Operation *operation) {
  for (int i = 0; i < TF_OperationNumInputs(operation); i++) {
    const TF_Output source = TF_OperationInput((TF_Input){operation, i});
    printf(" %s:%d", TF_OperationName(source.oper), source.index);
  }
  TF_Operation *controls[MOST_ITEMS];
  const int count = TF_OperationGetControlInputs(operation, controls, MOST_ITEMS);
  qsort(controls, (size_t)count, sizeof(TF_Operation *), compare_operations);
  for (int i = 0; i < count; i++) printf(" ^%s", TF_OperationName(controls[i]));
  printf(", %d followers, outputs", TF_OperationNumControlOutputs(operation));
  for (int i = 0; i < TF_OperationNumOutputs(operation); i++) {
    const TF_Output output = {operation, i};
    printf(" %d/%d", TF_OperationOutputType(output), TF_OperationOutputNumConsumers(output));
  }
}

void show_graph(TF_Graph *graph) {
  TF_Operation *operations[MOST_ITEMS];
  size_t count = 0, position = 0;
  while ((operations[count] = TF_GraphNextOperation(graph, &position))) count++;
  qsort(operations, count, sizeof(TF_Operation *), compare_operations);
  for (TF_Operation **operation = operations; *operation; operation++) {
    printf("  %s = %s on '%s' of", TF_OperationName(*operation), TF_OperationOpType(*operation),
           TF_OperationDevice(*operation));
    print_edges(*operation);
    print_attrs(*operation);
    printf("\n");
  }
}

TF_Tensor *new_tensor(TF_DataType type, int first, const int64_t *dims, int rank) {
  int count = 1;
  for (int i = 0; i < rank; i++) count *= (int)dims[i];
  TF_Tensor *tensor = TF_AllocateTensor(type, dims, rank, (size_t)count * TF_DataTypeSize(type));
  for (int i = 0; i < count; i++) {
    if (type == TF_FLOAT) ((float *)TF_TensorData(tensor))[i] = (float)(first + i);
    if (type == TF_INT32) ((int32_t *)TF_TensorData(tensor))[i] = first + i;
  }
  return tensor;
}

TF_Output finish(TF_OperationDescription *description) {
  return (TF_Output){TF_FinishOperation(description, status), 0};
}

TF_Output placeholder(TF_Graph *graph, const char *name, TF_DataType type) {
  TF_OperationDescription *description = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(description, "dtype", type);
  return finish(description);
}

TF_Output constant(TF_Graph *graph, const char *name, TF_Tensor *taken) {
  TF_OperationDescription *description = TF_NewOperation(graph, "Const", name);
  TF_SetAttrTensor(description, "value", taken, status);
  TF_SetAttrType(description, "dtype", TF_TensorType(taken));
  TF_DeleteTensor(taken);
  return finish(description);
}

TF_Output scalar(TF_Graph *graph, const char *name, TF_DataType type, int value) {
  return constant(graph, name, new_tensor(type, value, NONE));
}

TF_OperationDescription *describe(TF_Graph *graph, const char *type, const char *name,
                                  const TF_Output *inputs, int count) {
  TF_OperationDescription *description = TF_NewOperation(graph, type, name);
  for (int i = 0; i < count; i++) TF_AddInput(description, inputs[i]);
  return description;
}

TF_Session *new_session(TF_Graph *graph) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_NewSession(graph, options, status);
  TF_DeleteSessionOptions(options);
  return session;
}

TF_Tensor *run(TF_Session *session, TF_Output output, const TF_Output *inputs, int count) {
  TF_Tensor *feeds[MOST_ITEMS], *result;
  for (int i = 0; i < count; i++) {
    feeds[i] = new_tensor(TF_OperationOutputType(inputs[i]), 2 + i, NONE);
  }
  TF_SessionRun(session, NULL, inputs, feeds, count, &output, &result, 1, NONE, NULL, status);
  for (int i = 0; i < count; i++) TF_DeleteTensor(feeds[i]);
  return result;
}

TF_Tensor *evaluate(TF_Graph *graph, TF_Output output, const TF_Output *inputs, int count) {
  TF_Session *session = new_session(graph);
  TF_Tensor *result = run(session, output, inputs, count);
  TF_Status *ignored = TF_NewStatus();
  TF_DeleteSession(session, ignored);
  TF_DeleteStatus(ignored);
  return result;
}

TF_Function *new_square(const char *name) {
  TF_Graph *body = TF_NewGraph();
  const TF_Output x = placeholder(body, "x", TF_FLOAT), y = APPLY(body, "Mul", "y", x, x);
  TF_Function *function =
      TF_GraphToFunction(body, name, 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, NULL, status);
  TF_DeleteGraph(body);
  return function;
}

// Writes its files to the working folder. An argument names the one probe to run.
int main(int count, char **arguments) {
  static const struct {
    const char *name;
    void (*run)(void);
  } probes[] = {{"tensors", probe_tensors},   {"graphs", probe_graphs},
                {"imports", probe_imports},   {"functions", probe_functions},
                {"sessions", probe_sessions}, {"eager", probe_eager}};
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  status = TF_NewStatus();
  for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
    if (count > 1 && strcmp(arguments[1], probes[i].name) != 0) continue;
    printf("%s.c\n", probes[i].name);
    probes[i].run();
  }
  TF_DeleteStatus(status);
  return 0;
}
