// The oldest sessions, which own their graph and know its tensors by name.
#include "compat/internal.h"

TF_DeprecatedSession *TF_NewDeprecatedSession(const TF_SessionOptions *options, TF_Status *status) {
  TF_Graph *graph = TF_NewGraph();
  TF_Session *session =
      graph ? TF_NewSession(graph, options, status) : (out_of_memory(status), NULL);
  TF_DeleteGraph(graph);
  return session;
}

void TF_CloseDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status) {
  TF_CloseSession(session, status);
}

void TF_DeleteDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status) {
  TF_DeleteSession(session, status);
}

TF_DeviceList *TF_DeprecatedSessionListDevices(TF_DeprecatedSession *session, TF_Status *status) {
  return TF_SessionListDevices(session, status);
}

// The new nodes may name those that the graph has.
void TF_ExtendGraph(TF_DeprecatedSession *session, const void *proto, size_t length,
                    TF_Status *status) {
  REQUIRE_ARGUMENTS(status, session, );
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  if (!options) {
    out_of_memory(status);
    return;
  }
  size_t position = 0;
  for (Node *node; (node = TF_GraphNextOperation(session->graph, &position));) {
    for (int i = -1; i < node->output_count; i++) {
      TF_ImportGraphDefOptionsAddInputMapping(options, node->name, i, node_output(node, i));
    }
  }
  TF_GraphImportGraphDef(session->graph, &(TF_Buffer){proto, length, NULL}, options, status);
  TF_DeleteImportGraphDefOptions(options);
}

typedef struct {
  const char *const *names;
  int count;
} NameList;

typedef struct {
  Arena arena;
  Value *inputs, *outputs;
  Node **targets;
} Found;

static bool check_names(NameList list, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(list.names, list.count), false);
  for (int i = 0; i < list.count; i++) REQUIRE_ARGUMENTS(status, list.names[i], false);
  return true;
}

static bool find_values(const Graph *graph, NameList list, Value *values, Error *error) {
  for (int i = 0; i < list.count; i++) {
    if (graph_find_value(graph, list.names[i], &values[i], error)) continue;
    error->code = CODE_INVALID_ARGUMENT;
    return false;
  }
  return true;
}

static bool find_nodes(const Graph *graph, NameList list, Node **nodes, Error *error) {
  for (int i = 0; i < list.count; i++) {
    nodes[i] = graph_find(graph, bytes_of(list.names[i]));
    if (!nodes[i])
      return FAIL(error, CODE_NOT_FOUND, "the graph has no node named '%s'", list.names[i]);
  }
  return true;
}

// Clears the results, which may be NULL.
static bool find_all(TF_Session *session, NameList inputs, NameList outputs, NameList targets,
                     TF_Tensor **results, Found *found, TF_Status *status) {
  for (int i = 0; results && i < outputs.count; i++) results[i] = NULL;
  REQUIRE_ARGUMENTS(status, session, false);
  if (!check_names(inputs, status) || !check_names(outputs, status) ||
      !check_names(targets, status))
    return false;
  found->inputs = ARENA_NEW(&found->arena, Value, inputs.count);
  found->outputs = ARENA_NEW(&found->arena, Value, outputs.count);
  found->targets = ARENA_NEW(&found->arena, Node *, targets.count);
  if (!found->inputs || !found->outputs || !found->targets) return out_of_memory(status);
  Graph *graph = session->graph;
  mutex_lock(&graph->lock);
  const bool ok = find_values(graph, inputs, found->inputs, status) &&
                  find_values(graph, outputs, found->outputs, status) &&
                  find_nodes(graph, targets, found->targets, status);
  mutex_unlock(&graph->lock);
  return ok;
}

#define FIND_ALL(results)                                                               \
  find_all(session, (NameList){inputs, input_count}, (NameList){outputs, output_count}, \
           (NameList){targets, target_count}, results, &found, status)

void TF_Run(TF_DeprecatedSession *session, const TF_Buffer *run_options, const char **inputs,
            TF_Tensor **input_values, int input_count, const char **outputs,
            TF_Tensor **output_values, int output_count, const char **targets, int target_count,
            TF_Buffer *run_metadata, TF_Status *status) {
  Found found = {0};
  if (FIND_ALL(output_values)) {
    TF_SessionRun(session, run_options, found.inputs, input_values, input_count, found.outputs,
                  output_values, output_count, found.targets, target_count, run_metadata, status);
  }
  arena_free(&found.arena);
}

void TF_PRunSetup(TF_DeprecatedSession *session, const char **inputs, int input_count,
                  const char **outputs, int output_count, const char **targets, int target_count,
                  const char **handle, TF_Status *status) {
  if (handle) *handle = NULL;
  Found found = {0};
  if (FIND_ALL(NULL)) {
    TF_SessionPRunSetup(session, found.inputs, input_count, found.outputs, output_count,
                        found.targets, target_count, handle, status);
  }
  arena_free(&found.arena);
}

void TF_PRun(TF_DeprecatedSession *session, const char *handle, const char **inputs,
             TF_Tensor **input_values, int input_count, const char **outputs,
             TF_Tensor **output_values, int output_count, const char **targets, int target_count,
             TF_Status *status) {
  Found found = {0};
  if (FIND_ALL(output_values)) {
    TF_SessionPRun(session, handle, found.inputs, input_values, input_count, found.outputs,
                   output_values, output_count, found.targets, target_count, status);
  }
  arena_free(&found.arena);
}
