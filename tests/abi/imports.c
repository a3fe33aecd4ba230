// Importing a GraphDef, with each option.
#include "probe.h"

static TF_Buffer *new_graph_def(void) {
  TF_Graph *graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT),
                  three = scalar(graph, "three", TF_FLOAT, 3);
  TF_OperationDescription *description = describe(graph, "Mul", "y", OUTPUTS(x, three));
  TF_AddControlInput(description, finish(TF_NewOperation(graph, "NoOp", "first")).oper);
  TF_ColocateWith(description, x.oper);
  TF_SetDevice(description, "/job:localhost");
  finish(description);
  TF_Buffer *graph_def = TF_NewBuffer();
  TF_GraphToGraphDef(graph, graph_def, status);
  TF_DeleteGraph(graph);
  return graph_def;
}

static TF_ImportGraphDefOptions *with_prefix(const char *prefix) {
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
  return options;
}

static void show_results(TF_ImportGraphDefResults *results) {
  int count, *indexes;
  TF_Output *outputs;
  TF_Operation **operations;
  const char **names;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  for (int i = 0; i < count; i++) printf("  output %s\n", TF_OperationName(outputs[i].oper));
  TF_ImportGraphDefResultsReturnOperations(results, &count, &operations);
  for (int i = 0; i < count; i++) printf("  operation %s\n", TF_OperationName(operations[i]));
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indexes);
  for (int i = 0; i < count; i++) printf("  missing %s:%d\n", names[i], indexes[i]);
}

// Deletes the options.
static void import(TF_Graph *graph, const TF_Buffer *graph_def, TF_ImportGraphDefOptions *options) {
  TF_ImportGraphDefResults *results =
      TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
  TF_DeleteImportGraphDefOptions(options);
  if (results) show_results(results);
  TF_DeleteImportGraphDefResults(results);
}

static void probe_names(TF_Graph *graph, const TF_Buffer *graph_def) {
  TRY(import(graph, graph_def, with_prefix("")));
  for (size_t position = 0; TF_GraphNextOperation(graph, &position);) SHOW(position);
  TRY(import(graph, graph_def, with_prefix("")));
  TRY(import(graph, graph_def, with_prefix("a/")));
  TRY(import(graph, graph_def, with_prefix("x")));
  TRY(import(graph, graph_def, with_prefix("bad prefix")));
  TF_ImportGraphDefOptions *options = with_prefix("a");
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/device:CPU:0");
  TRY(import(graph, graph_def, options));
  options = with_prefix("");
  TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "y");
  TRY(import(graph, graph_def, options));
  show_graph(graph);
}

static void probe_mappings(TF_Graph *graph, const TF_Buffer *graph_def) {
  const TF_Output five = scalar(graph, "five", TF_FLOAT, 5), n = scalar(graph, "n", TF_INT32, 1);
  TF_ImportGraphDefOptions *options = with_prefix("mapped");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, five);
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 2, five);
  TF_ImportGraphDefOptionsRemapControlDependency(options, "first", n.oper);
  TF_ImportGraphDefOptionsAddControlDependency(options, five.oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "x");
  TF_Output outputs[2];
  TRY(TF_GraphImportGraphDefWithReturnOutputs(graph, graph_def, options, outputs, 1, status));
  TRY(import(graph, graph_def, options));
  SHOW_TENSOR(evaluate(graph, (TF_Output){TF_GraphOperationByName(graph, "mapped/y"), 0}, NONE));
  options = with_prefix("absent_output");
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 1);
  TRY(import(graph, graph_def, options));
  options = with_prefix("absent_operation");
  TF_ImportGraphDefOptionsAddReturnOperation(options, "z");
  TRY(import(graph, graph_def, options));
  options = with_prefix("mistyped");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, n);
  TRY(import(graph, graph_def, options));
  show_graph(graph);
}

#define BUFFER(text) \
  &(TF_Buffer) { text, sizeof(text) - 1, NULL }

static void probe_wrong_bytes(TF_Graph *graph, const TF_Buffer *graph_def) {
  TRY(import(graph, &(TF_Buffer){graph_def->data, graph_def->length / 2, NULL}, with_prefix("")));
  TRY(import(graph, BUFFER("node { name: 'text' op: 'NoOp' }"), with_prefix("")));
  TRY(import(graph, BUFFER(""), with_prefix("")));
  TRY(import(graph, BUFFER("\n\r\n\1a\22\4NoOp\32\2^b"), with_prefix("")));  // There is no b.
  TRY(import(graph, BUFFER("\n\r\n\1a\22\4NoOp\32\2^a"), with_prefix("")));  // A cycle.
  TRY(import(graph, BUFFER("\n\10\n\1a\22\3Neg"), with_prefix("")));         // No input.
  TRY(import(graph, BUFFER("\"\4\20\377\377\1"), with_prefix("")));          // From the future.
  show_graph(graph);
}

void probe_imports(void) {
  void (*const probes[])(TF_Graph *, const TF_Buffer *) = {probe_names, probe_mappings,
                                                           probe_wrong_bytes};
  TF_Buffer *graph_def = new_graph_def();
  for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
    TF_Graph *graph = TF_NewGraph();
    probes[i](graph, graph_def);
    TF_DeleteGraph(graph);
  }
  TF_DeleteBuffer(graph_def);
}
