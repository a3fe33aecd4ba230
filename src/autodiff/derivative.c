// Copies of functions, and their derivatives.
#include "autodiff/derivative.h"

#include "autodiff/replay.h"
#include "base/macros.h"
#include "builder/recorder.h"
#include "graph/function_export.h"

enum { DEEPEST_NESTING = 100 };

Builder *plain_recorder(Sheet *sheet, Canvas *canvas) {
  if (sheet->has_failed) return NULL;
  const Recording settings = recording_on(canvas);
  return sheet_hold(sheet, recorder_create(&settings, sheet->error));
}

static Canvas *new_body(Sheet *sheet, const Canvas *outer) {
  if (outer->depth >= DEEPEST_NESTING)
    SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "functions may nest only %d deep", DEEPEST_NESTING);
  if (sheet->has_failed) return NULL;
  return sheet_hold(sheet, canvas_create(outer->graph->find_op, outer->depth + 1, sheet->error));
}

static Term add_parameter(Sheet *sheet, Graph *graph, Term like, const Shape *shape) {
  const Value value = like->operand.value;
  const Held *held = value.node && term_type(like) == DT_RESOURCE ? value_facts(value)->held : NULL;
  const char *name = arena_format(&sheet->arena, "input_%d", graph->parameters.count);
  if (!sheet_check(sheet, name || out_of_memory(sheet->error))) return &sheet->failure;
  Node *node = graph_add_parameter(graph, name, term_type(like), shape, held, sheet->error);
  return sheet_check(sheet, node) ? term_of_value(sheet, node_output(node, 0)) : &sheet->failure;
}

Term copy_add_parameter(const Copy *copy, Term like) {
  return add_parameter(like->sheet, copy->canvas->graph, like, term_static_shape(like));
}

Term zero_gradient(Term x, Term like) {
  return term_type(x) == DT_VARIANT ? OP("ZerosLike", x)
                                    : term_zeros(term_shape(x), term_type(like));
}

// Those that are constants become nodes.
static Values values_in(Sheet *sheet, Canvas *canvas, Terms terms) {
  Value *values = SHEET_NEW(sheet, Value, terms.count);
  for (int i = 0; i < terms.count && !sheet->has_failed; i++)
    sheet_check(sheet,
                canvas_value(canvas, &terms.items[i]->operand, "", &values[i], sheet->error));
  return sheet->has_failed ? NO_VALUES : (Values){values, terms.count};
}

bool copy_function(const Backward *backward, const FunctionRef *function, Terms arguments,
                   const Shape *shapes, Copy *copy) {
  Sheet *sheet = backward->sheet;
  Library *library = backward->step->library;
  const Graph *body = find_body(sheet, library, function);
  *copy = (Copy){.canvas = new_body(sheet, backward->canvas)};
  copy->recorder = plain_recorder(sheet, copy->canvas);
  Term *parameters = terms_create(sheet, arguments.count);
  if (!parameters) return false;
  for (int i = 0; i < arguments.count; i++) {
    const Term like = arguments.items[i];
    parameters[i] = add_parameter(sheet, copy->canvas->graph, like,
                                  shapes ? &shapes[i] : term_static_shape(like));
  }
  copy->parameters = (Terms){parameters, arguments.count};
  Builder *outer = sheet->builder;
  sheet->builder = copy->recorder;
  const Values results =
      values_in(sheet, copy->canvas, replay_body(sheet, body, library, copy->parameters));
  sheet->builder = outer;
  Term *terms = terms_create(sheet, results.count);
  for (int i = 0; terms && i < results.count; i++)
    terms[i] = term_of_value(sheet, results.items[i]);
  copy->results = (Terms){terms, results.count};
  return history_of_graph(sheet, copy->canvas, results, &copy->history);
}

FunctionRef copy_export(const Backward *backward, const Copy *copy, const char *name,
                        Terms results) {
  Sheet *sheet = backward->sheet;
  const Values values = values_in(sheet, copy->canvas, results);
  if (sheet->has_failed) return (FunctionRef){0};
  Graph *graph = copy->canvas->graph;
  graph->results = (ValueList){(Value *)values.items, values.count, values.count};
  canvas_lock(backward->canvas);
  const Function *function = library_add_graph(backward->step->library, graph, name, sheet->error);
  canvas_unlock(backward->canvas);
  return (FunctionRef){.name = sheet_check(sheet, function) ? function_signature(function)->name
                                                            : NULL};
}

int copy_parameter_index(const Copy *copy, Value value) {
  return value.node && node_is(value.node, "_Arg") && value.node->graph == copy->canvas->graph
             ? (int)node_attr(value.node, "index")->integer
             : NOWHERE;
}

static Values fetches_of(Sheet *sheet, const Gradient *gradients, int count) {
  Value *values = SHEET_NEW(sheet, Value, 2 * count);
  int used = 0;
  for (int i = 0; values && i < count; i++) {
    const Gradient gradient = gradients[i];
    if (gradient.values) values[used++] = gradient.values->operand.value;
    if (gradient.indices) values[used++] = gradient.indices->operand.value;
  }
  return (Values){values, used};
}

static void add_need(Sheet *sheet, Derivative *derivative, Value feed, Term need) {
  sheet_check(sheet, (ARRAY_PUSH(&sheet->arena, &derivative->feeds, feed) &&
                      ARRAY_PUSH(&sheet->arena, &derivative->needs, need)) ||
                         out_of_memory(sheet->error));
}

static bool only_measures(const Node *node) {
  static const char *const ops[] = {
      "Shape", "Size", "Rank", "VariableShape", "TensorListLength", "TensorListElementShape"};
  for (int i = 0; i < COUNT_OF(ops); i++) {
    if (node_is(node, ops[i])) return true;
  }
  return false;
}

// The copy measures its own values, so that one whose shape alone matters is not kept.
static void find_needs(Sheet *sheet, const Canvas *canvas, Derivative *derivative) {
  const Graph *graph = canvas->graph;
  const Operand **sources = SHEET_NEW(sheet, const Operand *, graph->nodes.count);
  bool *is_used = SHEET_NEW(sheet, bool, graph->nodes.count);
  const Endpoints endpoints = {
      .fetches = fetches_of(sheet, derivative->gradients, derivative->copy->parameters.count)};
  NodeList nodes;
  if (sheet->has_failed ||
      !sheet_check(sheet, graph_reach(graph, &endpoints, &sheet->arena, &nodes, sheet->error))) {
    return;
  }
  for (int i = 0; i < canvas->captures.count; i++)
    sources[canvas->captures.items[i]->parameter->id] = &canvas->captures.items[i]->source;
  for (int i = 0; i < nodes.count; i++) {
    const Node *node = nodes.items[i];
    for (int j = 0; !only_measures(node) && j < node->input_count; j++)
      is_used[node->inputs[j].node->id] = true;
  }
  Builder *outer = sheet->builder;
  sheet->builder = derivative->copy->recorder;
  for (int i = 0; i < nodes.count; i++) {
    Node *node = nodes.items[i];
    const Operand *measured = only_measures(node) ? sources[node->inputs[0].node->id] : NULL;
    if (measured && !is_used[node->inputs[0].node->id]) {
      add_need(
          sheet, derivative, node_output(node, 0),
          term_apply_def(sheet, node->def, TERMS(term_of(sheet, measured)), node->attrs, NULL));
    }
  }
  sheet->builder = outer;
  for (int i = 0; i < canvas->captures.count; i++) {
    const Capture *capture = canvas->captures.items[i];
    if (is_used[capture->parameter->id])
      add_need(sheet, derivative, node_output(capture->parameter, 0),
               term_of(sheet, &capture->source));
  }
}

bool derive(Sheet *sheet, const Copy *copy, const Term *seeds, const bool *wants,
            const bool *is_dense, Derivative *derivative) {
  const int y_count = copy->results.count, x_count = copy->parameters.count;
  *derivative = (Derivative){copy, .gradients = SHEET_NEW(sheet, Gradient, x_count)};
  Canvas *canvas = new_body(sheet, copy->canvas);
  Builder *recorder = plain_recorder(sheet, canvas), *outer = sheet->builder;
  Term *parameters = SHEET_NEW(sheet, Term, y_count);
  int *places = SHEET_NEW(sheet, int, y_count + x_count);
  if (!places) return false;
  derivative->graph = canvas->graph;
  for (int i = 0; i < y_count; i++) {
    const Term result = copy->results.items[i];
    places[i] = history_find(&copy->history, result->operand.value);
    if (!seeds[i]) continue;
    const Shape shape =
        term_type(result) == DT_RESOURCE ? shape_unknown(UNKNOWN) : *term_static_shape(result);
    parameters[i] = add_parameter(sheet, canvas->graph, seeds[i], &shape);
    sheet_check(sheet,
                ARRAY_PUSH(&sheet->arena, &derivative->feeds, parameters[i]->operand.value) ||
                    out_of_memory(sheet->error));
  }
  for (int i = 0; i < x_count; i++) {
    const Value parameter = copy->parameters.items[i]->operand.value;
    places[y_count + i] = wants[i] ? history_find(&copy->history, parameter) : NOWHERE;
  }
  const Question question = {places, places + y_count, parameters, y_count, x_count};
  sheet->builder = recorder;
  history_gradients(sheet, &copy->history, &question, derivative->gradients);
  for (int i = 0; is_dense && i < x_count; i++) {
    const Term x = copy->parameters.items[i];
    Gradient *gradient = &derivative->gradients[i];
    if (is_dense[i])
      *gradient =
          (Gradient){gradient->values ? gradient_dense(*gradient, x) : zero_gradient(x, x), NULL};
  }
  sheet->builder = outer;
  find_needs(sheet, canvas, derivative);
  return !sheet->has_failed;
}

Gradient *derivative_apply(Sheet *sheet, const Derivative *derivative, const Term *arguments,
                           const Gradient *wanted, int count) {
  const Endpoints endpoints = {.feeds = {derivative->feeds.items, derivative->feeds.count},
                               .fetches = fetches_of(sheet, wanted, count)};
  const Term *results =
      replay(sheet, derivative->graph, derivative->graph->library, &endpoints, arguments);
  Gradient *gradients = SHEET_NEW(sheet, Gradient, count);
  for (int i = 0; gradients && i < count; i++) {
    if (wanted[i].values) gradients[i].values = *results++;
    if (wanted[i].indices) gradients[i].indices = *results++;
  }
  return gradients;
}

// Of two attributes with one name, the first counts. A function's own are bound in its copy.
static Attrs extended_attrs(Sheet *sheet, const Node *node, Attrs given, Terms more_outputs) {
  const int total = node->output_count + more_outputs.count;
  DType *types = SHEET_NEW(sheet, DType, total);
  Shape *shapes = SHEET_NEW(sheet, Shape, total);
  Attr *attrs = SHEET_NEW(sheet, Attr, given.count + 2 + node->attrs.count);
  if (!attrs) return NO_ATTRS;
  for (int i = 0; i < total; i++) {
    const int extra = i - node->output_count;
    const Tensor *tensor = extra < 0 ? &node->outputs[i] : term_tensor(more_outputs.items[extra]);
    types[i] = tensor->type;
    shapes[i] =
        extra < 0 || tensor->type == DT_VARIANT ? tensor->shape : shape_unknown(tensor->shape.rank);
  }
  int count = 0;
  for (; count < given.count; count++) attrs[count] = given.items[count];
  attrs[count++] = types_attr(attrs_find(given, "body") ? "T" : "Tout", types, total);
  if (!attrs_find(given, "f"))
    attrs[count++] = (Attr){"output_shapes", ATTR_SHAPE, true, total, .shapes = shapes};
  for (int i = 0; i < node->def->attr_count && !node_has(node, OP_IS_FUNCTION); i++)
    attrs[count++] = node->attrs.items[i];
  return (Attrs){attrs, count};
}

const Term *extend_node(const Backward *backward, const char *op, Terms more_inputs, Attrs attrs,
                        Terms more_outputs) {
  Sheet *sheet = backward->sheet;
  Node *node = backward->step->node;
  const int first = node->output_count, input_count = node->input_count + more_inputs.count;
  Value *inputs = SHEET_NEW(sheet, Value, input_count);
  const NodeSpec spec = {.type = op,
                         .inputs = {inputs, input_count},
                         .attrs = extended_attrs(sheet, node, attrs, more_outputs)};
  Term *outputs = terms_create(sheet, more_outputs.count);
  if (!outputs) return NULL;
  for (int i = 0; i < input_count; i++)
    inputs[i] = i < node->input_count ? node->inputs[i]
                                      : more_inputs.items[i - node->input_count]->operand.value;
  if (!sheet_check(sheet, canvas_lock_to_add(backward->canvas, sheet->error))) return NULL;
  sheet_check(sheet, graph_extend(node, &spec, sheet->error));
  canvas_unlock(backward->canvas);
  for (int i = 0; i < more_outputs.count && !sheet->has_failed; i++)
    outputs[i] = term_of_value(sheet, node_output(node, first + i));
  return sheet->has_failed ? NULL : outputs;
}
