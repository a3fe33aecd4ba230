// Building, inspecting, importing and exporting graphs through the drop-in.
#include "compat/client.h"

static TF_Output output_named(TF_Graph *graph, const char *name) {
  return (TF_Output){TF_GraphOperationByName(graph, name), 0};
}

static void operations_know_their_neighbours(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x"), two = constant(graph, "two", 2);
  assert_int_equal(TF_OperationOutputNumConsumers(x), 0);
  TF_OperationDescription *description = TF_NewOperation(graph, "AddN", "sum");
  TF_AddInputList(description, (TF_Output[]){x, two, x}, 3);
  TF_AddControlInput(description, two.node);
  TF_SetDevice(description, "/cpu:0");
  TF_Operation *sum = finish(description).node, *neighbour;
  assert_string_equal(TF_OperationOpType(sum), "AddN");
  assert_string_equal(TF_OperationDevice(sum), "/cpu:0");
  assert_int_equal(TF_OperationInputListLength(sum, "inputs", status), 3);
  assert_int_equal(TF_OperationOutputListLength(sum, "absent", status), -1);
  assert_code(CODE_INVALID_ARGUMENT);
  assert_ptr_equal(TF_OperationInput((TF_Input){sum, 1}).node, two.node);
  TF_Input consumers[2];
  assert_int_equal(TF_OperationOutputConsumers(x, consumers, 2), 2);
  assert_int_equal(consumers[0].index + consumers[1].index, 2);
  assert_int_equal(TF_OperationGetControlOutputs(two.node, &neighbour, 1), 1);
  assert_ptr_equal(neighbour, sum);
  TF_UpdateEdge(graph, constant(graph, "ten", 10), (TF_Input){sum, 0}, status);
  assert_code(CODE_OK);
  assert_int_equal(TF_OperationOutputNumConsumers(x), 1);
  assert_float(evaluate(graph, x, 1, (TF_Output){sum, 0}), 13);
  size_t position = 0;
  assert_string_equal(TF_OperationName(TF_GraphNextOperation(graph, &position)), "x");
  for (int i = 0; i < 3; i++) assert_non_null(TF_GraphNextOperation(graph, &position));
  assert_null(TF_GraphNextOperation(graph, &position));
  TF_DeleteGraph(graph);
}

static void assert_refused(TF_OperationDescription *description) {
  assert_null(TF_FinishOperation(description, status));
  assert_code(CODE_INVALID_ARGUMENT);
}

static void bad_operations_are_refused(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x");
  assert_refused(TF_NewOperation(graph, "NoSuchOp", "a"));
  assert_refused(TF_NewOperation(graph, "NoOp", "x"));
  assert_refused(TF_NewOperation(graph, "Placeholder", "a"));
  TF_OperationDescription *description = TF_NewOperation(graph, "Neg", "a");
  TF_AddInput(description, (TF_Output){x.node, 1});
  assert_refused(description);
  description = TF_NewOperation(graph, "Neg", "a");
  TF_AddInputList(description, &x, 1);
  assert_refused(description);
  assert_null(TF_GraphOperationByName(graph, "a"));
  TF_DeleteGraph(graph);
}

static void attributes_read_back(void **state) {
  TF_Graph *graph = TF_NewGraph();
  TF_OperationDescription *description = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(description, "dtype", DT_INT64);
  TF_SetAttrShape(description, "shape", (int64_t[]){-1, 4}, 2);
  TF_SetAttrStringList(description, "_names", (const void *[]){"a\0b", "cd"}, (size_t[]){3, 2}, 2);
  TF_SetAttrShapeList(description, "_shapes", (const int64_t *[]){NULL, (int64_t[]){5}},
                      (int[]){-1, 1}, 2);
  TF_SetAttrBoolList(description, "_flags", (unsigned char[]){7, 0}, 2);
  TF_SetAttrValueProto(description, "_count", "\x18\x2a", 2, status);
  TF_Operation *x = finish(description).node;

  TF_AttrMetadata metadata = TF_OperationGetAttrMetadata(x, "_names", status);
  assert_true(metadata.is_list && metadata.type == TF_ATTR_STRING && metadata.list_size == 2 &&
              metadata.total_size == 5);
  metadata = TF_OperationGetAttrMetadata(x, "shape", status);
  assert_true(!metadata.is_list && metadata.type == TF_ATTR_SHAPE && metadata.total_size == 2);
  void *names[2];
  size_t lengths[2];
  char text[5];
  TF_OperationGetAttrStringList(x, "_names", names, lengths, 2, text, 4, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_OperationGetAttrStringList(x, "_names", names, lengths, 2, text, 5, status);
  assert_memory_equal(text, "a\0bcd", 5);
  assert_ptr_equal(names[1], text + lengths[0]);
  int64_t *dims[2], number;
  int ranks[2];
  TF_OperationGetAttrShapeList(x, "_shapes", dims, ranks, 2, &number, 1, status);
  assert_true(ranks[0] == -1 && ranks[1] == 1 && dims[1][0] == 5);
  unsigned char flags[2];
  TF_OperationGetAttrBoolList(x, "_flags", flags, 2, status);
  assert_memory_equal(flags, "\1\0", 2);
  TF_OperationGetAttrInt(x, "_count", &number, status);
  assert_int_equal(number, 42);
  TF_OperationGetAttrInt(x, "dtype", &number, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_OperationGetAttrMetadata(x, "absent", status);
  assert_code(CODE_INVALID_ARGUMENT);

  TF_Buffer *buffer = TF_NewBuffer();
  TF_OperationGetAttrValueProto(x, "dtype", buffer, status);
  assert_int_equal(buffer->length, 2);
  assert_memory_equal(buffer->data, "\x30\x09", 2);
  TF_OperationToNodeDef(x, buffer, status);
  assert_code(CODE_INVALID_ARGUMENT);  // The buffer is in use.
  TF_DeleteBuffer(buffer);
  TF_SetAttr(graph, x, "_count", &(TF_Buffer){"\x18\x07", 2, NULL}, status);
  TF_OperationGetAttrInt(x, "_count", &number, status);
  assert_int_equal(number, 7);
  TF_DeleteGraph(graph);
}

static void static_shapes_merge_and_flow(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x");
  assert_int_equal(TF_GraphGetTensorNumDims(graph, x, status), -1);
  TF_GraphSetTensorShape(graph, x, (int64_t[]){2, -1}, 2, status);
  TF_GraphSetTensorShape(graph, x, (int64_t[]){-1, 3}, 2, status);
  TF_GraphSetTensorShape(graph, x, (int64_t[]){5, 3}, 2, status);
  assert_code(CODE_INVALID_ARGUMENT);
  int64_t dims[2];
  TF_GraphGetTensorShape(graph, binary(graph, "Mul", "y", x, x), dims, 2, status);
  assert_true(dims[0] == 2 && dims[1] == 3);
  TF_GraphGetTensorShape(graph, x, dims, 1, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_Tensor *value;
  assert_false(TF_TryEvaluateConstant(graph, x, &value, status));
  const TF_Output three = constant(graph, "three", 3);
  assert_true(
      TF_TryEvaluateConstant(graph, binary(graph, "Mul", "nine", three, three), &value, status));
  assert_float(take_float(value), 9);
  TF_DeleteGraph(graph);
}

static void a_graph_is_imported_into_itself(void **state) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x"), y = binary(graph, "Mul", "y", x, x);
  TF_Buffer *graph_def = TF_NewBuffer();
  TF_GraphToGraphDef(graph, graph_def, status);
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, graph_def, options, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_ImportGraphDefOptionsSetPrefix(options, "again");
  TF_GraphImportGraphDef(graph, &(TF_Buffer){graph_def->data, 5, NULL}, options, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 3, y);
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, y);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "x");
  TF_ImportGraphDefResults *results =
      TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
  assert_code(CODE_OK);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(graph_def);
  int count, *indexes;
  TF_Output *outputs;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  assert_float(evaluate(graph, x, 3, outputs[0]), 81);
  TF_Operation **operations;
  TF_ImportGraphDefResultsReturnOperations(results, &count, &operations);
  assert_ptr_equal(operations[0], output_named(graph, "again/x").node);
  const char **names;
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indexes);
  assert_true(count == 1 && indexes[0] == 3);
  assert_string_equal(names[0], "absent");
  TF_DeleteImportGraphDefResults(results);
  TF_DeleteGraph(graph);
}

static void functions_travel_as_bytes(void **state) {
  TF_Function *made = new_function("Lift");
  TF_FunctionSetAttrValueProto(made, "_noinline", "\x28\x01", 2, status);
  TF_Buffer *function_def = TF_NewBuffer(), *attr = TF_NewBuffer(), *op_def = TF_NewBuffer();
  TF_FunctionToFunctionDef(made, function_def, status);
  TF_Function *read =
      TF_FunctionImportFunctionDef(function_def->data, function_def->length, status);
  assert_string_equal(TF_FunctionName(read), "Lift");
  TF_FunctionGetAttrValueProto(read, "_noinline", attr, status);
  assert_memory_equal(attr->data, "\x28\x01", 2);
  TF_Graph *graph = TF_NewGraph();
  TF_GraphCopyFunction(graph, read, NULL, status);
  TF_GraphCopyFunction(graph, made, NULL, status);
  assert_code(CODE_OK);
  assert_int_equal(TF_GraphNumFunctions(graph), 1);
  TF_DeleteFunction(made);
  TF_DeleteFunction(read);
  TF_GraphGetOpDef(graph, "Lift", op_def, status);
  assert_true(buffer_has(op_def, "Lift"));
  const TF_Output x = placeholder(graph, "x");
  TF_OperationDescription *call = TF_NewOperation(graph, "Lift", "call");
  TF_AddInput(call, x);
  const TF_Output y = finish(call);
  assert_float(evaluate(graph, x, 4, y), 17);
  assert_null(TF_GraphToFunction(graph, "Open", false, 1, &y.node, 0, NULL, 1, &y, NULL, NULL, NULL,
                                 status));
  assert_code(CODE_INVALID_ARGUMENT);
  TF_DeleteBuffer(function_def);
  TF_DeleteBuffer(attr);
  TF_DeleteBuffer(op_def);
  TF_DeleteGraph(graph);
}

static TF_Output double_up_to(TF_Graph *graph, TF_Output x, float limit, bool nests) {
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
  loop.name = "doubling";
  loop.cond_output = binary(loop.cond_graph, "Less", "less", loop.cond_inputs[0],
                            constant(loop.cond_graph, "limit", limit));
  const TF_Output start =
      nests ? double_up_to(loop.body_graph, loop.body_inputs[0], 200, false) : loop.body_inputs[0];
  loop.body_outputs[0] = binary(loop.body_graph, "AddV2", "twice", start, start);
  TF_FinishWhile(&loop, status, &x);
  assert_code(CODE_OK);
  return x;
}

static void a_loop_doubles_until_it_passes_100(void **state) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x"), y;
  TF_GraphSetTensorShape(graph, x, NULL, 0, status);
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
  TF_FinishWhile(&loop, status, &y);
  assert_code(CODE_INVALID_ARGUMENT);
  loop = TF_NewWhile(graph, &x, 1, status);
  TF_FinishWhile(&loop, status, NULL);  // It frees the loop's graphs all the same.
  assert_code(CODE_INVALID_ARGUMENT);
  assert_float(evaluate(graph, x, 3, double_up_to(graph, x, 100, false)), 192);
  TF_DeleteGraph(graph);
}

static void a_function_keeps_its_loops_as_bytes(void **state) {
  TF_Graph *body = TF_NewGraph(), *graph = TF_NewGraph();
  const TF_Output input = placeholder(body, "x"), output = double_up_to(body, input, 100, true);
  double_up_to(body, input, 7, false);  // No part of the function.
  TF_Function *made = TF_GraphToFunction(body, "Grow", false, 1, &output.node, 1, &input, 1,
                                         &output, NULL, NULL, NULL, status);
  TF_Buffer *bytes = TF_NewBuffer();
  TF_FunctionToFunctionDef(made, bytes, status);
  TF_DeleteFunction(made);
  TF_DeleteGraph(body);
  TF_Function *read = TF_FunctionImportFunctionDef(bytes->data, bytes->length, status);
  TF_GraphCopyFunction(graph, read, NULL, status);
  assert_int_equal(TF_GraphNumFunctions(graph), 5);
  const TF_Output x = placeholder(graph, "x");
  TF_OperationDescription *call = TF_NewOperation(graph, "Grow", "call");
  TF_AddInput(call, x);
  assert_float(evaluate(graph, x, 3, finish(call)), 768);
  TF_DeleteFunction(read);
  TF_DeleteBuffer(bytes);
  TF_DeleteGraph(graph);
}

static void ops_are_listed(void **state) {
  TF_Buffer *ops = TF_GetAllOpList(), *kernels = TF_GetRegisteredKernelsForOp("Conv2D", status);
  assert_true(buffer_has(ops, "explicit_paddings"));
  assert_true(buffer_has(kernels, "Conv2D") && !buffer_has(kernels, "MatMul"));
  TF_ApiDefMap *map = TF_NewApiDefMap(ops, status);
  TF_DeleteBuffer(ops);
  TF_Buffer *api_def = TF_ApiDefMapGet(map, "MatMul", 6, status);
  assert_true(buffer_has(api_def, "transpose_a"));
  assert_null(TF_ApiDefMapGet(map, "MatMul", 5, status));
  assert_code(CODE_NOT_FOUND);
  TF_DeleteBuffer(api_def);
  TF_DeleteApiDefMap(map);
  TF_DeleteBuffer(kernels);
}

TEST_MAIN(cmocka_unit_test(operations_know_their_neighbours),
          cmocka_unit_test(bad_operations_are_refused), cmocka_unit_test(attributes_read_back),
          cmocka_unit_test(static_shapes_merge_and_flow),
          cmocka_unit_test(a_graph_is_imported_into_itself),
          cmocka_unit_test(functions_travel_as_bytes),
          cmocka_unit_test(a_loop_doubles_until_it_passes_100),
          cmocka_unit_test(a_function_keeps_its_loops_as_bytes), cmocka_unit_test(ops_are_listed))
