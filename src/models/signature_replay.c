// Runs a signature op by op.
#include "models/signature_replay.h"

#include "autodiff/replay.h"
#include "models/meta_graph.h"
#include "models/signature.h"

typedef struct {
  Sheet *sheet;
  const BoundSignature *bound;
  ValueList feeds;  // The inputs, and then the state that the outputs need.
  Value *fetches;
  int fetch_count;
  const HandleSource *handles;
} Run;

static bool add_feed(Run *run, Value value) {
  return ARRAY_PUSH(&run->sheet->arena, &run->feeds, value) || out_of_memory(run->sheet->error);
}

static Endpoints endpoints_of(const Run *run) {
  return (Endpoints){.feeds = {run->feeds.items, run->feeds.count},
                     .fetches = {run->fetches, run->fetch_count}};
}

static bool names_state(const Node *node) {
  return is_variable_node(node) || (node->def && !node->input_count && node->output_count == 1 &&
                                    node->outputs->type == DT_RESOURCE);
}

// The caller holds the graph's lock.
static bool find_endpoints(Run *run, const int *places) {
  const Signature *signature = &run->bound->signature;
  const Graph *graph = run->bound->graph;
  Error *error = run->sheet->error;
  for (int i = 0; i < signature->inputs.count; i++) {
    Value value;
    if (!graph_find_value(graph, signature->inputs.items[i].tensor_name, &value, error) ||
        !add_feed(run, value))
      return false;
  }
  for (int i = 0; i < run->fetch_count; i++) {
    const Port *port = &signature->outputs.items[places ? places[i] : i];
    if (!graph_find_value(graph, port->tensor_name, &run->fetches[i], error)) return false;
  }
  const Endpoints endpoints = endpoints_of(run);
  NodeList nodes;
  if (!graph_reach(graph, &endpoints, &run->sheet->arena, &nodes, error)) return false;
  for (int i = 0; i < nodes.count; i++) {
    if (names_state(nodes.items[i]) && !add_feed(run, node_output(nodes.items[i], 0))) return false;
  }
  return true;
}

// A handle to what the model's session holds, or the value of a TF1 variable.
static Term state_at(const Run *run, Value value) {
  Sheet *sheet = run->sheet;
  Session *session = run->bound->session;
  const Node *node = value.node;
  if (!is_variable_node(node)) {
    Tensor handle = {0};
    sheet_check(sheet, session_run_once(session, &(Endpoints){.fetches = {&value, 1}}, NULL,
                                        &handle, sheet->error));
    const Term term = term_of_tensor(sheet, &handle);
    tensor_release(&handle);
    return term;
  }
  Variable *variable = session_variable(session, node, sheet->error);
  if (!sheet_check(sheet, variable)) return &sheet->failure;
  const Term handle =
      run->handles ? run->handles->find(run->handles->context, variable)
                   : term_of_tensor(sheet, &(Tensor){.type = DT_RESOURCE, .data = &variable});
  return value_type(value) == DT_RESOURCE
             ? handle
             : OP_WITH("ReadVariableOp", ATTRS(*node_attr(node, "dtype")), handle);
}

static bool run_open(Run *run, Sheet *sheet, const Signature *signature, const int *places,
                     int count) {
  *run = (Run){sheet, (const BoundSignature *)signature, .fetches = SHEET_NEW(sheet, Value, count),
               .fetch_count = count};
  if (!run->fetches) return false;
  mutex_lock(&run->bound->graph->lock);
  sheet_check(sheet, find_endpoints(run, places));
  mutex_unlock(&run->bound->graph->lock);
  return !sheet->has_failed;
}

Values signature_state(Sheet *sheet, const Signature *signature) {
  Run run;
  const int first = signature->inputs.count;
  return run_open(&run, sheet, signature, NULL, signature->outputs.count) && run.feeds.count
             ? (Values){run.feeds.items + first, run.feeds.count - first}
             : NO_VALUES;
}

Term *signature_replay(Sheet *sheet, const Signature *signature, const Term *inputs,
                       const int *places, int count, const HandleSource *handles) {
  Run run;
  if (!run_open(&run, sheet, signature, places, count)) return NULL;
  run.handles = handles;
  Graph *graph = run.bound->graph;
  Term *arguments = terms_create(sheet, run.feeds.count);
  for (int i = 0; i < run.feeds.count && !sheet->has_failed; i++)
    arguments[i] = i < signature->inputs.count ? inputs[i] : state_at(&run, run.feeds.items[i]);
  const Endpoints endpoints = endpoints_of(&run);
  mutex_lock(&graph->lock);
  Term *outputs = replay(sheet, graph, graph->library, &endpoints, arguments);
  mutex_unlock(&graph->lock);
  return outputs;
}
