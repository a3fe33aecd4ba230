// Functions and loops.
#include "probe.h"

// Prints the signature of the function, and what it gives for 2, 3 and so on. Deletes it.
static void show_function(int line, TF_Function *function, int input_count) {
  show_number(line, "made", function != NULL);
  if (!function) return;
  TF_Graph *graph = TF_NewGraph();
  TF_GraphCopyFunction(graph, function, NULL, status);
  TF_Buffer *signature = TF_NewBuffer();
  TF_GraphGetOpDef(graph, TF_FunctionName(function), signature, status);
  show_buffer(line, "signature", signature);
  const TF_Output inputs[] = {placeholder(graph, "a", TF_FLOAT), placeholder(graph, "b", TF_FLOAT)};
  TF_Output call = finish(describe(graph, TF_FunctionName(function), "call", inputs, input_count));
  TF_DeleteFunction(function);
  for (; call.oper && call.index < TF_OperationNumOutputs(call.oper); call.index++) {
    show_tensor(line, "result", evaluate(graph, call, inputs, 2));
  }
  TF_DeleteGraph(graph);
}

static void show_part(int line, TF_Graph *graph, TF_Operation *const *body, int body_count,
                      const TF_Output *inputs, int input_count, const TF_Output *outputs,
                      int output_count, const char *const *names) {
  TF_Function *function = TF_GraphToFunction(graph, "Part", 0, body_count,
                                             (const TF_Operation *const *)body, input_count, inputs,
                                             output_count, outputs, names, NULL, "A part.", status);
  show_function(line, function, input_count);
}

#define SHOW_PART(...) show_part(__LINE__, graph, __VA_ARGS__)
#define BODY(...) LIST(TF_Operation *, __VA_ARGS__)
#define WHOLE NULL, -1

static void probe_parts(TF_Graph *graph) {
  const TF_Output x = placeholder(graph, "1/In-put", TF_FLOAT),
                  y = placeholder(graph, "y", TF_FLOAT);
  const TF_Output sum = APPLY(graph, "AddV2", "sum", x, y),
                  less = APPLY(graph, "Sub", "Sum", sum, x);
  SHOW_PART(WHOLE, OUTPUTS(x, y), OUTPUTS(sum, less, sum), NULL);
  SHOW_PART(WHOLE, OUTPUTS(x, y), OUTPUTS(y, less), (const char *[]){"y", "sum"});
  SHOW_PART(WHOLE, OUTPUTS(x, y), OUTPUTS(y, less), (const char *[]){"same", "same"});
  SHOW_PART(WHOLE, OUTPUTS(x, y), NONE, NULL);
  SHOW_PART(WHOLE, OUTPUTS(x, x), OUTPUTS(sum), NULL);
  SHOW_PART(WHOLE, OUTPUTS((TF_Output){x.oper, 1}), OUTPUTS(sum), NULL);
  SHOW_PART(WHOLE, OUTPUTS(x, y), OUTPUTS((TF_Output){sum.oper, 1}), NULL);
  SHOW_PART(WHOLE, OUTPUTS((TF_Output){NULL, 0}), OUTPUTS(sum), NULL);
  SHOW_PART(WHOLE, OUTPUTS(x, y), OUTPUTS((TF_Output){NULL, 0}), NULL);
  SHOW_PART(NONE, OUTPUTS(x, y), OUTPUTS(y, x), NULL);
  SHOW_PART(BODY(less.oper), OUTPUTS(sum, x), OUTPUTS(less), NULL);
  SHOW_PART(BODY(less.oper), OUTPUTS(x), OUTPUTS(less), NULL);
  SHOW_PART(BODY(sum.oper), OUTPUTS(x, y), OUTPUTS(less), NULL);
  TF_OperationDescription *description = describe(graph, "Neg", "waits", OUTPUTS(x));
  TF_AddControlInput(description, y.oper);
  const TF_Output waits = finish(description), ten = scalar(graph, "ten", TF_FLOAT, 10);
  SHOW_PART(BODY(waits.oper), OUTPUTS(x), OUTPUTS(waits), NULL);
  SHOW_PART(BODY(waits.oper), OUTPUTS(x, y), OUTPUTS(waits), NULL);
  SHOW_PART(BODY(ten.oper), NONE, OUTPUTS(ten), NULL);
  show_function(
      __LINE__,
      TF_GraphToFunctionWithControlOutputs(graph, "Effect", 0, -1, NULL, 2, (TF_Output[]){x, y}, 1,
                                           &sum, NULL, 1, (const TF_Operation *[]){less.oper},
                                           (const char *[]){"must"}, NULL, "", status),
      2);
}

static void probe_library(TF_Graph *graph) {
  TF_Function *square = new_square("Lift"), *first = new_square("First"),
              *second = new_square("Second"), *clash = new_square("Neg");
  TRY(TF_GraphCopyFunction(graph, NULL, NULL, status));
  TRY(TF_GraphCopyFunction(graph, clash, NULL, status));
  TRY(TF_GraphCopyFunction(graph, square, NULL, status));
  TRY(TF_GraphCopyFunction(graph, square, first, status));
  TRY(TF_GraphCopyFunction(graph, square, first, status));
  TRY(TF_GraphCopyFunction(graph, square, second, status));
  TRY(TF_FunctionSetAttrValueProto(second, "mark", "\x18\x01", 2, status));
  TRY(TF_FunctionSetAttrValueProto(second, "mark", "\x18\x02", 2, status));
  TRY(TF_FunctionSetAttrValueProto(second, "mark", "\xff", 1, status));
  TF_Buffer *buffer = TF_NewBuffer();
  TF_FunctionToFunctionDef(second, buffer, status);
  TF_Function *copy = TF_FunctionImportFunctionDef(buffer->data, buffer->length, status);
  TF_DeleteBuffer(buffer);
  buffer = TF_NewBuffer();
  TRY(TF_FunctionGetAttrValueProto(copy, "absent", buffer, status));
  TF_FunctionGetAttrValueProto(copy, "mark", buffer, status);
  SHOW_BUFFER(buffer);
  size_t length;
  char *text = TF_FunctionDebugString(copy, &length);
  SHOW(strlen(text) == length && strstr(text, "Second") && strstr(text, "Mul"));
  free(text);
  show_function(__LINE__, copy, 1);
  show_function(__LINE__, TF_FunctionImportFunctionDef("\0\0\0\0", 4, status), 0);
  TF_FunctionSetAttrValueProto(square, "mark", "\x18\x01", 2, status);
  TRY(TF_GraphCopyFunction(graph, square, NULL, status));
  TRY(TF_GraphRemoveFunction(graph, "Absent", status));
  TRY(TF_GraphRemoveFunction(graph, "First", status));
  TRY(finish(describe(graph, "Lift", "mistyped", OUTPUTS(scalar(graph, "n", TF_INT32, 1)))));
  SHOW(TF_GraphGetFunctions(graph, &copy, 1, status));
  TF_Function *all[] = {square, first, second, clash, copy};
  for (int i = 0; i < 5; i++) TF_DeleteFunction(all[i]);
}

// While the first variable is below the limit, it grows by one and the second doubles.
static TF_WhileParams begin_loop(TF_Graph *graph, TF_Output *inputs, int limit, const char *name) {
  TF_WhileParams loop = TF_NewWhile(graph, inputs, 2, status);
  loop.cond_output = APPLY(loop.cond_graph, "Less", "less", loop.cond_inputs[0],
                           scalar(loop.cond_graph, "limit", TF_FLOAT, limit));
  loop.body_outputs[0] = APPLY(loop.body_graph, "AddV2", "next", loop.body_inputs[0],
                               scalar(loop.body_graph, "one", TF_FLOAT, 1));
  loop.body_outputs[1] = APPLY(loop.body_graph, "Mul", "twice", loop.body_inputs[1],
                               scalar(loop.body_graph, "two", TF_FLOAT, 2));
  loop.name = name;
  return loop;
}

static void probe_loops(TF_Graph *graph) {
  TF_Output inputs[] = {placeholder(graph, "i", TF_FLOAT), placeholder(graph, "x", TF_FLOAT)};
  TF_Output outputs[2];
  TF_WhileParams plain = begin_loop(graph, inputs, 5, "plain");
  SHOW(plain.ninputs);
  TRY(TF_FinishWhile(&plain, status, outputs));
  SHOW(strncmp(TF_OperationName(outputs[1].oper), "plain", 5));
  SHOW_TENSOR(evaluate(graph, outputs[0], inputs, 2));
  SHOW_TENSOR(evaluate(graph, outputs[1], inputs, 2));
  TF_WhileParams outer = begin_loop(graph, inputs, 4, "outer");
  TF_WhileParams inner = begin_loop(outer.body_graph, (TF_Output *)outer.body_inputs, 5, "inner");
  TRY(TF_FinishWhile(&inner, status, outputs));
  outer.body_outputs[1] = outputs[1];
  TRY(TF_FinishWhile(&outer, status, outputs));
  SHOW_TENSOR(evaluate(graph, outputs[1], inputs, 2));
  TF_WhileParams passing = begin_loop(graph, inputs, 5, "passing");
  passing.body_outputs[1] = passing.body_inputs[0];
  TRY(TF_FinishWhile(&passing, status, outputs));
  SHOW_TENSOR(evaluate(graph, outputs[1], inputs, 2));
}

static void probe_loop_in_function(TF_Graph *graph) {
  TF_Output inputs[] = {placeholder(graph, "i", TF_FLOAT), placeholder(graph, "x", TF_FLOAT)};
  TF_Output outputs[2];
  TF_WhileParams loop = begin_loop(graph, inputs, 5, "loop");
  TF_FinishWhile(&loop, status, outputs);
  TF_Function *function = TF_GraphToFunction(graph, "Loop", 0, -1, NULL, 2, inputs, 2, outputs,
                                             (const char *[]){"i", "x"}, NULL, NULL, status);
  TF_Graph *caller = TF_NewGraph();
  TF_GraphCopyFunction(caller, function, NULL, status);
  TF_DeleteFunction(function);
  const TF_Output two = scalar(caller, "two", TF_FLOAT, 2);
  SHOW_TENSOR(evaluate(caller, (TF_Output){APPLY(caller, "Loop", "call", two, two).oper, 1}, NONE));
  TF_DeleteGraph(caller);
}

static void probe_wrong_loops(TF_Graph *graph) {
  TF_Output inputs[] = {placeholder(graph, "i", TF_FLOAT), placeholder(graph, "x", TF_FLOAT)};
  TF_Output outputs[2];
  TRY(TF_NewWhile(graph, inputs, 0, status));
  for (int fault = 0; fault < 7; fault++) {
    TF_WhileParams loop = begin_loop(graph, inputs, 5, fault == 0 ? NULL : "loop");
    if (fault == 1) loop.cond_output.oper = NULL;
    if (fault == 2) loop.cond_output = loop.cond_inputs[0];
    if (fault == 3) loop.cond_output.index = 9;
    if (fault == 4) loop.body_outputs[0].oper = NULL;
    if (fault == 5) loop.body_outputs[0].index = 9;
    if (fault == 6) loop.body_outputs[0] = inputs[0];
    TRY(TF_FinishWhile(&loop, status, outputs));
  }
  TF_WhileParams aborted = begin_loop(graph, inputs, 5, "aborted");
  TF_AbortWhile(&aborted);
}

void probe_functions(void) {
  void (*const probes[])(TF_Graph *) = {probe_parts, probe_library, probe_loops,
                                        probe_loop_in_function, probe_wrong_loops};
  for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
    TF_Graph *graph = TF_NewGraph();
    probes[i](graph);
    TF_DeleteGraph(graph);
  }
}
