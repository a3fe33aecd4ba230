// Applies a graph's ops anew.
#include "autodiff/replay.h"

#include "base/interrupt.h"
#include "graph/function.h"

enum { DEEPEST_CALL = 100 };

const Graph *find_body(Sheet *sheet, Library *library, const FunctionRef *function) {
  const Function *found = library_find(library, function->name);
  if (!found) SHEET_FAIL(sheet, CODE_NOT_FOUND, "there is no function '%s'", function->name);
  const Graph *body =
      sheet->has_failed ? NULL : function_body(found, function->attrs, sheet->error);
  return sheet_check(sheet, body) ? body : NULL;
}

static const FunctionRef *function_in(Attrs attrs, const char *name) {
  const Attr *attr = attrs_find(attrs, name);
  return attr && attr->kind == ATTR_FUNCTION && !attr->is_list ? attr->function : NULL;
}

FunctionRef called_function(const OpDef *def, Attrs attrs) {
  if (op_has(def, OP_IS_FUNCTION)) return (FunctionRef){def->name, attrs};
  const FunctionRef *function =
      strstr(def->name, "PartitionedCall") ? function_in(attrs, "f") : NULL;
  return function ? *function : (FunctionRef){0};
}

static bool is_plain_call(const OpRequest *request) {
  const char *name = called_function(request->def, request->attrs).name;
  const Function *function = name ? library_find(request->library, name) : NULL;
  return function && !function_gradient(function);
}

static const Attr *case_branches(Attrs attrs) {
  const Attr *attr = attrs_find(attrs, "branches");
  return attr && attr->kind == ATTR_FUNCTION && attr->is_list && attr->count ? attr : NULL;
}

// What is malformed is left for the builder to report.
bool replay_opens(const OpRequest *request) {
  const Attrs attrs = request->attrs;
  if (!op_calls_functions(request->def)) return false;
  if (op_has(request->def, OP_IS_FUNCTION) || !request->input_count) return is_plain_call(request);
  return is_plain_call(request) || case_branches(attrs) ||
         (function_in(attrs, "cond") && function_in(attrs, "body")) ||
         (function_in(attrs, "then_branch") && function_in(attrs, "else_branch"));
}

static Terms call(Sheet *sheet, Library *library, const FunctionRef *function, Terms arguments) {
  const Graph *body = find_body(sheet, library, function);
  return body ? replay_body(sheet, body, library, arguments) : NO_TERMS;
}

// `fallback` unless the term is a scalar at hand.
static int64_t decide(Term term, int64_t fallback) {
  const Tensor *tensor = term_tensor(term);
  return tensor->data && tensor_count(tensor) == 1 ? tensor_int(tensor, 0) : fallback;
}

static Terms run_loop(Sheet *sheet, const OpRequest *request, Terms state) {
  for (;;) {
    const Terms test = call(sheet, request->library, function_in(request->attrs, "cond"), state);
    if (test.count != 1)
      SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "a condition must give one value");
    if (!sheet->has_failed) sheet_check(sheet, may_go_on(sheet->error));
    if (sheet->has_failed || !decide(OP("ToBool", test.items[0]), false)) return state;
    state = call(sheet, request->library, function_in(request->attrs, "body"), state);
  }
}

Terms replay_op(Sheet *sheet, const OpRequest *request, const Term *inputs) {
  if (sheet->has_failed) return NO_TERMS;
  const Attrs attrs = request->attrs;
  const Terms all = {inputs, request->input_count};
  const FunctionRef function = called_function(request->def, attrs);
  if (function.name) return call(sheet, request->library, &function, all);
  if (function_in(attrs, "cond") && function_in(attrs, "body"))
    return run_loop(sheet, request, all);
  const Terms rest = {inputs + 1, all.count - 1};
  const Attr *branches = case_branches(attrs);
  if (!branches) {
    const char *name = decide(OP("ToBool", inputs[0]), false) ? "then_branch" : "else_branch";
    return call(sheet, request->library, function_in(attrs, name), rest);
  }
  const int64_t index = decide(term_cast(inputs[0], DT_INT32), -1), last = branches->count - 1;
  return call(sheet, request->library,
              &branches->functions[index < 0 || index > last ? last : index], rest);
}

// Sets the outputs that are not fed.
static void replay_node(Sheet *sheet, const Node *node, Library *library, const Term *inputs,
                        Term *outputs) {
  const Terms arguments = {inputs, node->input_count};
  const OpRequest request = {node->def, node->attrs, NULL, node->input_count, library};
  Terms results = NO_TERMS;
  Term first = &sheet->failure;
  if (!node->def) {
    SHEET_FAIL(sheet, CODE_NOT_FOUND, "Beck has no op '%s', which '%s' is", node->type, node->name);
  } else if (node_is(node, "Const")) {
    first = term_of_tensor(sheet, node->outputs);
  } else if (node_is(node, "Identity") || node_is(node, "NoOp")) {
    results = arguments;
  } else if (is_plain_call(&request)) {
    results = replay_op(sheet, &request, inputs);
    if (!sheet->has_failed)
      sheet_check(sheet,
                  check_output_count(node->def, results.count, node->output_count, sheet->error));
  } else {
    first = term_apply_def(sheet, node->def, arguments, node->attrs,
                           op_calls_functions(node->def) ? library : NULL);
  }
  const bool is_loop = node_is(node, "While") || node_is(node, "StatelessWhile");
  for (int i = 0; i < node->output_count && !sheet->has_failed; i++) {
    if (outputs[i]) continue;
    outputs[i] = i < results.count ? results.items[i] : term_output(first, i);
    if (is_loop && term_type(inputs[i]) == DT_RESOURCE) outputs[i] = inputs[i];
  }
}

static Term *outputs_of(Sheet *sheet, Term **by_node, const Node *node) {
  if (!by_node[node->id]) by_node[node->id] = SHEET_NEW(sheet, Term, node->output_count);
  return by_node[node->id];
}

static Term *look_up(Sheet *sheet, Term *const *by_node, Values values) {
  Term *terms = terms_create(sheet, values.count);
  for (int i = 0; terms && i < values.count; i++) {
    const Value value = values.items[i];
    if (value.node && by_node[value.node->id] && by_node[value.node->id][value.index]) {
      terms[i] = by_node[value.node->id][value.index];
    } else {
      SHEET_FAIL(sheet, CODE_UNIMPLEMENTED, "a TF1 loop cannot be differentiated here");
    }
  }
  return sheet->has_failed ? NULL : terms;
}

Term *replay(Sheet *sheet, const Graph *graph, Library *library, const Endpoints *endpoints,
             const Term *arguments) {
  NodeList nodes;
  return !sheet->has_failed && sheet_check(sheet, graph_reach(graph, endpoints, &sheet->arena,
                                                              &nodes, sheet->error))
             ? replay_nodes(sheet, graph, library, &nodes, endpoints, arguments)
             : NULL;
}

Term *replay_nodes(Sheet *sheet, const Graph *graph, Library *library, const NodeList *nodes,
                   const Endpoints *endpoints, const Term *arguments) {
  Term **by_node = SHEET_NEW(sheet, Term *, graph->nodes.count);
  if (!by_node) return NULL;
  for (int i = 0; i < endpoints->feeds.count; i++) {
    const Value feed = endpoints->feeds.items[i];
    Term *outputs = outputs_of(sheet, by_node, feed.node);
    if (outputs) outputs[feed.index] = arguments[i];
  }
  for (int i = 0; i < nodes->count && !sheet->has_failed; i++) {
    const Node *node = nodes->items[i];
    Term *outputs = outputs_of(sheet, by_node, node);
    const Term *inputs = look_up(sheet, by_node, node_inputs(node));
    if (inputs) replay_node(sheet, node, library, inputs, outputs);
  }
  return look_up(sheet, by_node, endpoints->fetches);
}

Terms replay_body(Sheet *sheet, const Graph *body, Library *library, Terms arguments) {
  static _Thread_local int depth;  // A tape opens the calls that it meets on sheets of their own.
  Endpoints endpoints;
  if (arguments.count != body->parameters.count) {
    SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "a function takes %d inputs, but is given %d",
               body->parameters.count, arguments.count);
  } else if (depth == DEEPEST_CALL) {
    SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "calls may nest only %d deep", DEEPEST_CALL);
  }
  if (sheet->has_failed ||
      !sheet_check(sheet, graph_endpoints(body, &sheet->arena, &endpoints, sheet->error))) {
    return NO_TERMS;
  }
  depth++;
  const Term *results = replay(sheet, body, library, &endpoints, arguments.items);
  depth--;
  return results ? (Terms){results, body->results.count} : NO_TERMS;
}
