// Loops that are built in graphs of their own. Each becomes a While op and two functions.
#include "compat/internal.h"
#include "graph/function_export.h"
#include "graph/names.h"

// Lives in the arena of the condition's graph. The params find it from their `cond_inputs`.
typedef struct {
  Graph *parent;
  Value *initial_values;
  Value cond_inputs[];
} Loop;

static bool add_placeholders(Graph *graph, Values like, Value *placeholders, Error *error) {
  for (int i = 0; i < like.count; i++) {
    const NodeSpec spec = {.type = "Placeholder",
                           .name = graph_unique_name(graph, "loop_input", NULL, &graph->arena),
                           .attrs = ATTRS(type_attr("dtype", value_type(like.items[i])))};
    if (!spec.name) return out_of_memory(error);
    placeholders[i] = node_output(graph_add(graph, &spec, error), 0);
    if (!placeholders[i].node) return false;
  }
  return true;
}

static bool begin_loop(TF_WhileParams *params, Graph *parent, Values inputs, Error *error) {
  if (inputs.count <= 0)
    return FAIL(error, CODE_INVALID_ARGUMENT, "a loop needs at least one input");
  for (int i = 0; i < inputs.count; i++) {
    if (!output_check(parent, inputs.items[i], error)) return false;
  }
  params->cond_graph = TF_NewGraph();
  params->body_graph = TF_NewGraph();
  if (!params->cond_graph || !params->body_graph) return out_of_memory(error);
  Arena *arena = &params->cond_graph->arena;
  Loop *loop = arena_alloc(arena, 1, sizeof *loop + (size_t)inputs.count * sizeof(Value));
  Value *initial_values = ARENA_COPY(arena, inputs.items, inputs.count);
  params->body_inputs = ARENA_NEW(arena, Value, inputs.count);
  params->body_outputs = ARENA_NEW(arena, Value, inputs.count);
  if (!loop || !initial_values || !params->body_inputs || !params->body_outputs) {
    return out_of_memory(error);
  }
  loop->parent = parent;
  loop->initial_values = initial_values;
  params->cond_inputs = loop->cond_inputs;
  return add_placeholders(params->cond_graph, inputs, params->cond_inputs, error) &&
         add_placeholders(params->body_graph, inputs, params->body_inputs, error);
}

TF_WhileParams TF_NewWhile(TF_Graph *graph, TF_Output *inputs, int count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(inputs, count), (TF_WhileParams){0});
  TF_WhileParams params = {.input_count = count};
  if (begin_loop(&params, graph, (Values){inputs, count}, status)) return params;
  TF_AbortWhile(&params);
  return (TF_WhileParams){0};
}

void TF_AbortWhile(const TF_WhileParams *params) {
  if (!params) return;
  graph_release(params->cond_graph);
  graph_release(params->body_graph);
}

static bool check_loop(const TF_WhileParams *params, const Loop *loop, Error *error) {
  if (!params->name) return FAIL(error, CODE_INVALID_ARGUMENT, "the loop has no name");
  if (!name_check(params->name, error) ||
      !output_check(params->cond_graph, params->cond_output, error))
    return false;
  if (value_type(params->cond_output) != DT_BOOL || value_shape(params->cond_output)->rank > 0) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the loop's condition must be a bool scalar");
  }
  for (int i = 0; i < params->input_count; i++) {
    if (!output_check(params->body_graph, params->body_outputs[i], error)) return false;
    const DType type = value_type(params->body_outputs[i]),
                wanted = value_type(loop->initial_values[i]);
    if (type != wanted) {
      return FAIL(error, CODE_INVALID_ARGUMENT,
                  "output %d of the loop's body must be %s, but is %s", i, dtype_name(wanted),
                  dtype_name(type));
    }
  }
  return true;
}

static bool add_part(Library *library, const Graph *graph, const char *name, Values inputs,
                     Values outputs, FunctionRef *added, Error *error) {
  const FunctionSpec spec = {
      .name = name, .appends_hash = true, .inputs = inputs, .outputs = outputs};
  const Function *function = library_add_part(library, graph, &spec, error);
  if (function) *added = (FunctionRef){.name = function_signature(function)->name};
  return function;
}

static Node *add_loop(const TF_WhileParams *params, const Loop *loop, Error *error) {
  Graph *graph = loop->parent;
  const int count = params->input_count;
  Library *library = graph_library(graph, error);
  FunctionRef condition, body;
  if (!library ||
      !add_part(library, params->cond_graph, LOOP_PART "cond", (Values){params->cond_inputs, count},
                VALUES(params->cond_output), &condition, error) ||
      !add_part(library, params->body_graph, LOOP_PART "body", (Values){params->body_inputs, count},
                (Values){params->body_outputs, count}, &body, error)) {
    return NULL;
  }
  const NodeSpec spec = {
      .type = "While",
      .name = graph_unique_name(graph, params->name, NULL, &params->cond_graph->arena),
      .inputs = {loop->initial_values, count},
      .attrs = ATTRS(function_attr("cond", &condition), function_attr("body", &body))};
  return spec.name ? graph_add(graph, &spec, error) : (out_of_memory(error), NULL);
}

void TF_FinishWhile(const TF_WhileParams *params, TF_Status *status, TF_Output *outputs) {
  REQUIRE_ARGUMENTS(status, params && params->cond_inputs, );
  const Loop *loop =
      (const Loop *)((const char *)params->cond_inputs - offsetof(Loop, cond_inputs));
  if (!outputs) {
    error_set(status, CODE_INVALID_ARGUMENT, "the array for the loop's outputs is NULL");
  } else if (!check_loop(params, loop, status)) {
    status->code = CODE_INVALID_ARGUMENT;
  } else {
    mutex_lock(&loop->parent->lock);
    const int function_count = library_count(loop->parent->library);
    Node *node = add_loop(params, loop, status);
    if (!node) library_truncate(loop->parent->library, function_count);
    mutex_unlock(&loop->parent->lock);
    for (int i = 0; node && i < params->input_count; i++) outputs[i] = node_output(node, i);
  }
  TF_AbortWhile(params);
}
