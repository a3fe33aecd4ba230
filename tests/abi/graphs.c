// Building, reading and editing graphs.
#include "probe.h"

static void show_shape(TF_Graph *graph, TF_Output output) {
  int64_t dims[8];
  const int rank = TF_GraphGetTensorNumDims(graph, output, status);
  TF_GraphGetTensorShape(graph, output, dims, rank, status);
  printf("  %s has rank %d:", TF_OperationName(output.oper), rank);
  for (int i = 0; i < rank; i++) printf(" %lld", (long long)dims[i]);
  TRY(0);
}

static void probe_shapes(TF_Graph *graph) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT);
  show_shape(graph, x);
  TRY(TF_GraphSetTensorShape(graph, x, DIMS(2, -1), status));
  TRY(TF_GraphSetTensorShape(graph, x, NULL, -1, status));
  const TF_Output shape = APPLY(graph, "Shape", "shape", x);
  show_shape(graph, APPLY(graph, "Fill", "fill", shape, scalar(graph, "one", TF_INT32, 1)));
  SHOW(TF_TryEvaluateConstant(graph, shape, &(TF_Tensor *){NULL}, status));
  TRY(TF_GraphSetTensorShape(graph, x, DIMS(-1, 3), status));
  TRY(TF_GraphSetTensorShape(graph, x, DIMS(4, 3), status));
  TRY(TF_GraphSetTensorShape(graph, x, DIMS(2), status));
  TRY(TF_GraphGetTensorShape(graph, x, DIMS(0, 0, 0), status));
  show_shape(graph, x);
  show_shape(graph, APPLY(graph, "Neg", "negative", x));
  TRY(APPLY(graph, "MatMul", "unfit", x, x));
  SHOW(TF_GraphOperationByName(graph, "unfit") != NULL);
  TF_Tensor *value = NULL;
  TF_TryEvaluateConstant(graph, APPLY(graph, "Size", "size", x), &value, status);
  SHOW_TENSOR(value);
  const TF_Output big = constant(graph, "big", new_tensor(TF_FLOAT, 0, DIMS(3, 2)));
  TF_TryEvaluateConstant(graph, APPLY(graph, "Square", "square", big), &value, status);
  SHOW_TENSOR(value);
  SHOW(TF_TryEvaluateConstant(graph, x, &value, status));
  TF_Graph *other = TF_NewGraph();
  SHOW(TF_GraphGetTensorNumDims(other, x, status));
  TRY(TF_GraphSetTensorShape(other, x, DIMS(2, 3), status));
  TF_DeleteGraph(other);
}

static void probe_wrong_operations(TF_Graph *graph) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT), n = placeholder(graph, "n", TF_INT32);
  TRY(placeholder(graph, "x", TF_FLOAT));
  TRY(placeholder(graph, "any [name]", TF_FLOAT));
  TRY(placeholder(graph, "_private", TF_FLOAT));
  TRY(placeholder(graph, "0.a/b-c>d", TF_FLOAT));
  TRY(finish(TF_NewOperation(graph, "NoSuchOp", "a")));
  TRY(finish(TF_NewOperation(graph, "Placeholder", "untyped")));
  TRY(APPLY(graph, "Mul", "mixed", x, n));
  TRY(APPLY(graph, "Mul", "few", x));
  TRY(APPLY(graph, "Mul", "many", x, x, x));
  TRY(APPLY(graph, "Sqrt", "type", n));
  TRY(APPLY(graph, "Neg", "output", (TF_Output){x.oper, 1}));
  TRY(APPLY(graph, "Assign", "reference", x, x));
  TF_OperationDescription *description = describe(graph, "Neg", "list", NONE);
  TF_AddInputList(description, OUTPUTS(x));
  TRY(finish(description));
  description = describe(graph, "Neg", "contrary", OUTPUTS(x));
  TF_SetAttrType(description, "T", TF_INT32);
  TRY(finish(description));
  description = describe(graph, "LeakyRelu", "kind", OUTPUTS(x));
  TF_SetAttrInt(description, "alpha", 1);
  TRY(finish(description));
  description = describe(graph, "Neg", "undeclared", OUTPUTS(x));
  TF_SetAttrInt(description, "extra", 1);
  TRY(finish(description));
  description = describe(graph, "Const", "mistyped", NONE);
  TF_Tensor *value = new_tensor(TF_FLOAT, 1, NONE);
  TF_SetAttrTensor(description, "value", value, status);
  TF_DeleteTensor(value);
  TRY(TF_SetAttrValueProto(description, "_a", "\xff", 1, status));
  TRY(TF_SetAttrTensorShapeProto(description, "_b", "\xff", 1, status));
  TRY(finish(description));
  show_graph(graph);
}

// TensorFlow finds fault with these only when they run.
static void probe_late_faults(TF_Graph *graph) {
  const TF_Output zero = scalar(graph, "zero", TF_INT32, 0);
  SHOW_TENSOR(evaluate(graph, APPLY(graph, "ArgMax", "of_scalar", zero, zero), NONE));
  TRY(APPLY(graph, "Div", "by_zero", zero, zero));
  TF_OperationDescription *description =
      describe(graph, "MaxPool", "over_all", OUTPUTS(placeholder(graph, "x", TF_FLOAT)));
  TF_SetAttrIntList(description, "ksize", DIMS(1, 2, 3, 4));
  TF_SetAttrIntList(description, "strides", DIMS(1, 1, 1, 1));
  TF_SetAttrString(description, "padding", "VALID", 5);
  TRY(finish(description));
  description = describe(graph, "StringToHashBucketStrong", "keyless",
                         OUTPUTS(placeholder(graph, "text", TF_STRING)));
  TF_SetAttrInt(description, "num_buckets", 2);
  TF_SetAttrIntList(description, "key", NONE);
  TRY(finish(description));
}

static void probe_edges(TF_Graph *graph) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT), y = placeholder(graph, "y", TF_FLOAT);
  TF_OperationDescription *description = describe(graph, "ConcatV2", "join", NONE);
  TF_AddInputList(description, OUTPUTS(x, y, x));
  const TF_Output axis = scalar(graph, "axis", TF_INT32, 0);
  TF_AddInput(description, axis);
  TF_AddControlInput(description, y.oper);
  TF_AddControlInput(description, y.oper);
  TF_ColocateWith(description, y.oper);
  TF_ColocateWith(description, x.oper);
  TF_ColocateWith(description, y.oper);
  TF_SetDevice(description, "/cpu:0");
  TF_Operation *join = finish(description).oper;
  SHOW(TF_OperationInputListLength(join, "values", status));
  SHOW(TF_OperationInputListLength(join, "axis", status));
  SHOW(TF_OperationInputListLength(join, "output", status));
  SHOW(TF_OperationOutputListLength(join, "output", status));
  SHOW(TF_OperationInputType((TF_Input){join, 3}));
  TF_Input consumer;
  SHOW(TF_OperationOutputConsumers(x, &consumer, 1));
  description = describe(graph, "VariableV2", "variable", NONE);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", NONE);
  const TF_Output variable = finish(description), sum = APPLY(graph, "AddV2", "sum", variable, y);
  SHOW(TF_OperationInputType((TF_Input){sum.oper, 0}));
  SHOW(TF_OperationInputType((TF_Input){APPLY(graph, "Assign", "assign", variable, x).oper, 0}));
  show_graph(graph);
  TRY(TF_UpdateEdge(graph, x, (TF_Input){sum.oper, 1}, status));
  TRY(TF_UpdateEdge(graph, x, (TF_Input){sum.oper, 2}, status));
  TF_AddOperationControlInput(graph, sum.oper, y.oper);
  TF_RemoveAllControlInputs(graph, join);
  TF_SetRequestedDevice(graph, sum.oper, "/device:CPU:0");
  TRY(TF_SetAttr(graph, sum.oper, "_mark", &(TF_Buffer){"\x18\x07", 2, NULL}, status));
  TRY(TF_SetAttr(graph, sum.oper, "_mark", &(TF_Buffer){"\xff", 1, NULL}, status));
  TRY(TF_ClearAttr(graph, join, "_class", status));
  TRY(TF_ClearAttr(graph, join, "_absent", status));
  show_graph(graph);
}

static TF_Operation *add_attrs_of_each_kind(TF_Graph *graph) {
  TF_OperationDescription *description = TF_NewOperation(graph, "NoOp", "attrs");
  TF_SetAttrString(description, "_string", "a\0b", 3);
  TF_SetAttrStringList(description, "_strings", (const void *[]){"ab", "", "c"},
                       LIST(size_t, 2, 0, 1));
  TF_SetAttrInt(description, "_int", -5);
  TF_SetAttrIntList(description, "_ints", DIMS(1, -2, 3));
  TF_SetAttrFloat(description, "_float", 0.5F);
  TF_SetAttrFloatList(description, "_floats", LIST(float, 1, 2));
  TF_SetAttrBool(description, "_bool", 2);
  TF_SetAttrBoolList(description, "_bools", LIST(unsigned char, 0, 3));
  TF_SetAttrType(description, "_type", TF_HALF);
  TF_SetAttrTypeList(description, "_types", LIST(TF_DataType, TF_BOOL, TF_STRING));
  TF_SetAttrShape(description, "_shape", DIMS(2, -1));
  TF_SetAttrShape(description, "_unknown", NULL, -1);
  TF_SetAttrShapeList(description, "_shapes", (const int64_t *[]){(int64_t[]){4, 5}, NULL, NULL},
                      LIST(int, 2, -1, 0));
  TF_SetAttrFuncName(description, "_function", "Name", 4);
  TF_Tensor *tensor = new_tensor(TF_INT32, 1, DIMS(2));
  TF_SetAttrTensor(description, "_tensor", tensor, status);
  TF_SetAttrTensorList(description, "_tensors", LIST(TF_Tensor *, tensor, tensor), status);
  TF_DeleteTensor(tensor);
  return finish(description).oper;
}

static void show_metadata(TF_Operation *operation, const char *name) {
  const TF_AttrMetadata metadata = TF_OperationGetAttrMetadata(operation, name, status);
  printf("  %s: %d %lld %d %lld\n", name, metadata.is_list, (long long)metadata.list_size,
         metadata.type, (long long)metadata.total_size);
}

static void probe_attrs(TF_Graph *graph) {
  TF_Operation *operation = add_attrs_of_each_kind(graph);
  static const char *const names[] = {
      "_string", "_strings", "_int",   "_ints",   "_float",    "_floats", "_bool",    "_bools",
      "_type",   "_types",   "_shape", "_shapes", "_function", "_tensor", "_tensors", "_unknown"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) show_metadata(operation, names[i]);
  const TF_Output x = placeholder(graph, "x", TF_FLOAT);
  show_metadata(APPLY(graph, "Squeeze", "squeeze", x).oper, "squeeze_dims");
  show_graph(graph);
  TRY(TF_OperationGetAttrMetadata(operation, "absent", status));
  int64_t numbers[4] = {0}, *dims[3];
  int ranks[3];
  TRY(TF_OperationGetAttrInt(operation, "_float", numbers, status));
  TRY(TF_OperationGetAttrInt(operation, "_ints", numbers, status));
  TRY(TF_OperationGetAttrInt(operation, "absent", numbers, status));
  TRY(TF_OperationGetAttrIntList(operation, "_int", numbers, 4, status));
  SHOW((TF_OperationGetAttrIntList(operation, "_ints", numbers, 2, status), numbers[2]));
  SHOW((TF_OperationGetAttrShape(operation, "_shape", numbers, 2, status), numbers[1]));
  TRY(TF_OperationGetAttrShapeList(operation, "_shapes", dims, ranks, 3, numbers, 1, status));
  TRY(TF_OperationGetAttrShapeList(operation, "_shapes", dims, ranks, 3, numbers, 2, status));
  SHOW(dims[0][1] * 100 + ranks[1] * 10L + ranks[2]);
  void *strings[3];
  size_t lengths[3];
  char text[4] = "";
  TRY(TF_OperationGetAttrStringList(operation, "_strings", strings, lengths, 3, text, 2, status));
  TF_OperationGetAttrStringList(operation, "_strings", strings, lengths, 3, text, 3, status);
  SHOW_TEXT(text);
  TRY(TF_OperationGetAttrString(operation, "_int", text, 3, status));
  TF_Tensor *tensors[2];
  TF_OperationGetAttrTensorList(operation, "_tensors", tensors, 1, status);
  SHOW_TENSOR(tensors[0]);
  TF_Buffer *shapes[3];
  TF_OperationGetAttrTensorShapeProtoList(operation, "_shapes", shapes, 3, status);
  for (int i = 0; i < 3; i++) SHOW_BUFFER(shapes[i]);
  SHOW(TF_OperationGetAttrNameLength(operation, 99));
  TRY(TF_OperationGetAttrName(operation, 99, text, status));
}

static void probe_definitions(TF_Graph *graph) {
  TF_Buffer *buffer = TF_NewBuffer();
  TRY(TF_GraphGetOpDef(graph, "NoSuchOp", buffer, status));
  TF_GraphVersions(graph, buffer, status);
  TRY(TF_GraphToGraphDef(graph, buffer, status));
  SHOW_BUFFER(buffer);
  SHOW_BUFFER(TF_GetRegisteredKernelsForOp("NoSuchOp", status));
  SHOW(TF_OpIsStateful("RandomUniform", status));
  SHOW(TF_OpIsStateful("AddV2", status));
  SHOW(TF_OpIsStateful("NoSuchOp", status));
  SHOW_TEXT(TF_GetNumberAttrForOpListInput("ConcatV2", 0, status));
  SHOW_TEXT(TF_GetNumberAttrForOpListInput("ConcatV2", 1, status));
  SHOW_TEXT(TF_GetNumberAttrForOpListInput("ConcatV2", 2, status));
}

static void probe_gradients(TF_Graph *graph) {
  TF_Output x[] = {placeholder(graph, "x", TF_FLOAT), placeholder(graph, "unused", TF_FLOAT)};
  TF_Output y = APPLY(graph, "Mul", "y", x[0], x[0]), seed = scalar(graph, "seed", TF_FLOAT, 10);
  TF_Output dx[2];
  TRY(TF_AddGradients(graph, &y, 1, x, 1, NULL, status, dx));
  SHOW(strncmp(TF_OperationName(dx[0].oper), "gradients/", 10));
  SHOW_TENSOR(evaluate(graph, dx[0], x, 1));
  TRY(TF_AddGradients(graph, &y, 1, x, 1, &seed, status, dx));
  SHOW(strncmp(TF_OperationName(dx[0].oper), "gradients_1/", 12));
  SHOW_TENSOR(evaluate(graph, dx[0], x, 1));
  TRY(TF_AddGradientsWithPrefix(graph, "gradients", &y, 1, x, 1, NULL, status, dx));
  TRY(TF_AddGradientsWithPrefix(graph, "y", &y, 1, x, 1, NULL, status, dx));
  TRY(TF_AddGradientsWithPrefix(graph, "gradients/inner", &y, 1, x, 1, NULL, status, dx));
  TRY(TF_AddGradients(graph, &y, 1, x, 2, NULL, status, dx));
  y = APPLY(graph, "Mul", "partly", x[0], APPLY(graph, "StopGradient", "stop", x[1]));
  SHOW((TF_AddGradients(graph, &y, 1, x, 2, NULL, status, dx), !dx[0].oper * 10 + !dx[1].oper));
}

void probe_graphs(void) {
  void (*const probes[])(TF_Graph *) = {
      probe_shapes, probe_wrong_operations, probe_late_faults, probe_edges,
      probe_attrs,  probe_definitions,      probe_gradients};
  for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
    TF_Graph *graph = TF_NewGraph();
    probes[i](graph);
    TF_DeleteGraph(graph);
  }
}
