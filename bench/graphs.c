// Times building, exporting, importing and running large graphs, on any library with the TensorFlow
// C ABI.
//
//   graphs LIBRARY chain [NODES]       One Neg after another. The default is 100000.
//   graphs LIBRARY wide [NODES]        As many side by side, and their sum.
//   graphs LIBRARY weights [MEGABYTES] One constant. The default is 250.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "compat/abi.h"

static const char *library;
static TF_Status *status;
static int64_t last_lap;

static _Noreturn void stop(const char *problem) {
  fprintf(stderr, "graphs: %s\n", problem);
  exit(1);
}

#define FUNCTIONS(X)             \
  X(TF_NewStatus)                \
  X(TF_GetCode)                  \
  X(TF_Message)                  \
  X(TF_NewGraph)                 \
  X(TF_DeleteGraph)              \
  X(TF_NewOperation)             \
  X(TF_AddInputList)             \
  X(TF_AddInput)                 \
  X(TF_SetAttrFloat)             \
  X(TF_SetAttrType)              \
  X(TF_SetAttrTensor)            \
  X(TF_FinishOperation)          \
  X(TF_AllocateTensor)           \
  X(TF_TensorData)               \
  X(TF_DeleteTensor)             \
  X(TF_NewBuffer)                \
  X(TF_GraphToGraphDef)          \
  X(TF_GraphImportGraphDef)      \
  X(TF_NewImportGraphDefOptions) \
  X(TF_GraphOperationByName)     \
  X(TF_NewSessionOptions)        \
  X(TF_NewSession)               \
  X(TF_SessionRun)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define DECLARE(name) __typeof__(name) *name;
static struct { FUNCTIONS(DECLARE) } tf;

static void load(const char *name, void *address) {
  Error error;
  if (!shared_library_find(library, name, address, &error)) stop(error.message);
}

static void lap(const char *step) {
  if (tf.TF_GetCode(status)) stop(tf.TF_Message(status));
  printf("%-10s %10.1f ms %8.1f MB at the peak so far\n", step,
         (double)(clock_now() - last_lap) / 1e6, (double)process_peak_memory() / 1e6);
  last_lap = clock_now();
}

static TF_Tensor *zeros(int64_t count) {
  const size_t size = (size_t)count * sizeof(float);
  TF_Tensor *tensor = tf.TF_AllocateTensor(DT_FLOAT, &count, 1, size);
  if (!tensor) stop("out of memory");
  memset(tf.TF_TensorData(tensor), 0, size);
  return tensor;
}

// Starts with the node "first" and ends with "last".
static void build(TF_Graph *graph, int64_t weight_count, int length, bool is_wide) {
  TF_OperationDescription *description =
      tf.TF_NewOperation(graph, weight_count ? "Const" : "Placeholder", "first");
  tf.TF_SetAttrType(description, "dtype", DT_FLOAT);
  if (weight_count) {
    TF_Tensor *weights = zeros(weight_count);
    tf.TF_SetAttrTensor(description, "value", weights, status);
    tf.TF_DeleteTensor(weights);
  }
  TF_Output *nodes = calloc((size_t)length + 1, sizeof *nodes);
  if (!nodes) stop("out of memory");
  nodes[0].node = tf.TF_FinishOperation(description, status);
  for (int i = 1; i <= length && nodes[i - 1].node; i++) {
    char name[32];
    snprintf(name, sizeof name, "node_%d", i);
    const bool sums = is_wide && i == length;
    const char *type = sums ? "AddN" : is_wide ? "LeakyRelu" : "Neg";
    description = tf.TF_NewOperation(graph, type, i < length ? name : "last");
    if (sums) {
      tf.TF_AddInputList(description, nodes, length);
    } else {
      tf.TF_AddInput(description, nodes[is_wide ? 0 : i - 1]);
      if (is_wide) tf.TF_SetAttrFloat(description, "alpha", 1 / (float)i);  // No two are alike.
    }
    nodes[i].node = tf.TF_FinishOperation(description, status);
  }
  free(nodes);
}

static void run(TF_Graph *graph) {
  TF_Session *session = tf.TF_NewSession(graph, tf.TF_NewSessionOptions(), status);
  const TF_Output first = {tf.TF_GraphOperationByName(graph, "first"), 0};
  const TF_Output last = {tf.TF_GraphOperationByName(graph, "last"), 0};
  TF_Tensor *feed = zeros(1), *result;
  for (int i = 0; i < 2; i++) {
    tf.TF_SessionRun(session, NULL, &first, &feed, 1, &last, &result, 1, NULL, 0, NULL, status);
    lap(i ? "next run" : "first run");
  }
}

int main(int argc, char **argv) {
  const bool is_wide = argc >= 3 && same_text(argv[2], "wide");
  const bool counts_nodes = is_wide || (argc >= 3 && same_text(argv[2], "chain"));
  const int64_t size = argc > 3 ? strtoll(argv[3], NULL, 10) : counts_nodes ? 100000 : 250;
  if (argc < 3 || size < 1 || size > 10000000 || !(counts_nodes || same_text(argv[2], "weights"))) {
    stop("usage: graphs LIBRARY chain|wide [NODES], or graphs LIBRARY weights [MEGABYTES]");
  }
  library = argv[1];
  last_lap = clock_now();
#define LOAD(name) load(#name, &tf.name);
  FUNCTIONS(LOAD)
  status = tf.TF_NewStatus();
  lap("load");
  TF_Graph *graph = tf.TF_NewGraph();
  build(graph, counts_nodes ? 0 : size * 250000, counts_nodes ? (int)size : 1, is_wide);
  lap("build");
  TF_Buffer *graph_def = tf.TF_NewBuffer();
  tf.TF_GraphToGraphDef(graph, graph_def, status);
  lap("export");
  tf.TF_DeleteGraph(graph);
  lap("delete");
  graph = tf.TF_NewGraph();
  tf.TF_GraphImportGraphDef(graph, graph_def, tf.TF_NewImportGraphDefOptions(), status);
  lap("import");
  if (counts_nodes) run(graph);
  return 0;
}
