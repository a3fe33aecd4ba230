// Gradients in graphs.
#include "autodiff/frames.h"
#include "builder/recorder.h"
#include "graph/reach.h"

int history_find(const History *history, Value value) {
  const int first = history->first_places[value.node->id];
  return first ? first - 1 + value.index : NOWHERE;
}

static bool place_outputs(History *history, Node *node, Arena *arena) {
  Operand *outputs = ARENA_NEW(arena, Operand, node->output_count);
  history->first_places[node->id] = history->values.count + 1;
  for (int i = 0; outputs && i < node->output_count; i++) {
    outputs[i].value = node_output(node, i);
    if (!ARRAY_PUSH(arena, &history->values, &outputs[i])) return false;
  }
  return outputs;
}

static bool add_step(History *history, Node *node, Arena *arena) {
  const int input_count = node->input_count;
  int *places = ARENA_NEW(arena, int, input_count + node->output_count);
  if (!places) return false;
  for (int i = 0; i < input_count; i++) places[i] = history_find(history, node->inputs[i]);
  for (int i = 0; i < node->output_count; i++)
    places[input_count + i] = history_find(history, node_output(node, i));
  const Step step = {.op = node->type,
                     .def = node->def,
                     .attrs = node->attrs,
                     .library = node->graph->library,
                     .node = node,
                     .inputs = places,
                     .outputs = places + input_count,
                     .input_count = input_count,
                     .output_count = node->output_count};
  return ARRAY_PUSH(arena, &history->steps, step);
}

static bool list_steps(const Graph *graph, Values ys, History *history, Arena *arena,
                       Error *error) {
  NodeList nodes;
  if (!graph_reach(graph, &(Endpoints){.fetches = ys}, arena, &nodes, error)) return false;
  history->first_places = ARENA_NEW(arena, int, graph->nodes.count);
  bool has_room = history->first_places;
  for (int i = 0; has_room && i < nodes.count; i++)
    has_room = place_outputs(history, nodes.items[i], arena);
  for (int i = 0; has_room && i < nodes.count; i++) {
    const Node *node = nodes.items[i];
    for (int j = 0; j < node->input_count; j++) {
      if (node->inputs[j].node) continue;
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is in a loop that is unfinished", node->name);
    }
    has_room = add_step(history, nodes.items[i], arena);
  }
  return (has_room && history_close_frames(history, arena)) || out_of_memory(error);
}

bool history_of_graph(Sheet *sheet, Canvas *canvas, Values ys, History *history) {
  *history = (History){.canvas = canvas};
  if (sheet->has_failed) return false;
  canvas_lock(canvas);
  sheet_check(sheet, list_steps(canvas->graph, ys, history, &sheet->arena, sheet->error));
  canvas_unlock(canvas);
  return !sheet->has_failed;
}

// In a function's body, what comes from outside is captured.
static Values values_of(Sheet *sheet, Canvas *canvas, Terms terms) {
  Value *values = SHEET_NEW(sheet, Value, terms.count);
  if (!values || !sheet_check(sheet, canvas_lock_to_add(canvas, sheet->error))) return NO_VALUES;
  for (int i = 0; i < terms.count && !sheet->has_failed; i++)
    sheet_check(sheet,
                canvas_value(canvas, &terms.items[i]->operand, "", &values[i], sheet->error));
  canvas_unlock(canvas);
  return (Values){values, terms.count};
}

bool graph_gradients(Sheet *sheet, Terms ys, const Term *seeds, Terms xs, Gradient *gradients) {
  for (int i = 0; i < xs.count; i++) gradients[i] = (Gradient){0};
  const Recording *recording = recorder_settings(sheet->builder);
  if (!recording) {
    SHEET_FAIL(sheet, CODE_FAILED_PRECONDITION, "gradients need a graph or a tape");
    return false;
  }
  const Values y_values = values_of(sheet, recording->canvas, ys);
  const Values x_values = values_of(sheet, recording->canvas, xs);
  int *places = SHEET_NEW(sheet, int, ys.count + xs.count);
  Term *weights = terms_create(sheet, ys.count);
  History history;
  if (!weights || !y_values.items || !x_values.items ||
      !history_of_graph(sheet, recording->canvas, y_values, &history))
    return false;
  for (int i = 0; i < ys.count; i++) {
    places[i] = history_find(&history, y_values.items[i]);
    weights[i] = seed_for(ys.items[i], seeds ? seeds[i] : NULL);
  }
  for (int i = 0; i < xs.count; i++)
    places[ys.count + i] = history_find(&history, x_values.items[i]);
  const Question question = {places, places + ys.count, weights, ys.count, xs.count};
  return history_gradients(sheet, &history, &question, gradients);
}

Term gradient_dense(Gradient gradient, Term x) {
  const Term rows = gradient.values, indices = gradient.indices;
  if (!indices) return rows;
  return MATH("Reshape(UnsortedSegmentSum(rows, indices, shape(x)[0]), shape(x))", rows, indices,
              x);
}

Term gradient_add(Term dense, Gradient other) {
  const Term values = other.values, indices = other.indices;
  if (!dense || !values) return dense ? dense : values;
  if (!indices) return OP(term_type(dense) == DT_VARIANT ? "AddN" : "AddV2", dense, values);
  return MATH("TensorScatterAdd(dense, ExpandDims(indices, 1), values)", dense, indices, values);
}

bool gradient_check_connected(Sheet *sheet, Gradient gradient, const char *name) {
  if (!gradient.values) {
    SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "the loss is not connected to '%s'", name);
  }
  return !sheet->has_failed;
}
