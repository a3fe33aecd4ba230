// Gradients.
#include "autodiff/gradients.h"

#include "builder/recorder.h"
#include "compat/internal.h"
#include "graph/names.h"

// The caller holds the lock.
static bool is_name_scope(const Graph *graph, const char *name) {
  const size_t length = strlen(name);
  for (int i = 0; i < graph->nodes.count; i++) {
    const char *other = graph->nodes.items[i]->name;
    if (!strncmp(other, name, length) && (!other[length] || other[length] == '/')) return true;
  }
  return false;
}

// "gradients/", or "gradients_1/" and so on, unless the caller has a name.
static const char *choose_prefix(Sheet *sheet, Graph *graph, const char *given) {
  if (given && !sheet_check(sheet, name_check(given, sheet->error))) return NULL;
  const char *name = given ? given : "gradients";
  mutex_lock(&graph->lock);
  for (int suffix = 1; name && !sheet->has_failed && is_name_scope(graph, name); suffix++) {
    if (given) SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "the prefix '%s' is in use", given);
    name = arena_format(&sheet->arena, "gradients_%d", suffix);
  }
  mutex_unlock(&graph->lock);
  const char *prefix = name ? arena_format(&sheet->arena, "%s/", name) : NULL;
  return sheet_check(sheet, prefix || out_of_memory(sheet->error)) ? prefix : NULL;
}

static Terms terms_of(Sheet *sheet, const Graph *graph, const TF_Output *outputs, int count) {
  Term *terms = outputs ? terms_create(sheet, count) : NULL;
  for (int i = 0; terms && i < count; i++) {
    if (!sheet_check(sheet, output_check(graph, outputs[i], sheet->error))) return NO_TERMS;
    terms[i] = term_of_value(sheet, outputs[i]);
  }
  return terms ? (Terms){terms, count} : NO_TERMS;
}

static void start_recording(Sheet *sheet, Graph *graph, const char *name) {
  const char *prefix = sheet->has_failed ? NULL : choose_prefix(sheet, graph, name);
  Canvas *canvas =
      prefix ? sheet_hold(sheet, canvas_around(graph_retain(graph), 0, sheet->error)) : NULL;
  if (!canvas) return;
  Recording settings = recording_on(canvas);
  settings.prefix = prefix;
  sheet->builder = sheet_hold(sheet, recorder_create(&settings, sheet->error));
}

void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int y_count,
                               TF_Output *x, int x_count, TF_Output *dy, TF_Status *status,
                               TF_Output *dx) {
  REQUIRE_ARGUMENTS(
      status,
      graph && y_count >= 0 && x_count >= 0 && (y || !y_count) && ((x && dx) || !x_count), );
  Sheet room, *sheet = &room;
  sheet_open(sheet, NULL, status);
  const Terms ys = terms_of(sheet, graph, y, y_count), xs = terms_of(sheet, graph, x, x_count);
  const Terms seeds = terms_of(sheet, graph, dy, y_count);
  start_recording(sheet, graph, prefix);
  Gradient *gradients = SHEET_NEW(sheet, Gradient, xs.count);
  if (gradients) graph_gradients(sheet, ys, seeds.items, xs, gradients);
  for (int i = 0; gradients && i < xs.count; i++) {
    if (!gradient_check_connected(sheet, gradients[i], x[i].node->name)) break;
    dx[i] = gradient_dense(gradients[i], xs.items[i])->operand.value;
  }
  sheet_close(sheet);
}

void TF_AddGradients(TF_Graph *graph, TF_Output *y, int y_count, TF_Output *x, int x_count,
                     TF_Output *dy, TF_Status *status, TF_Output *dx) {
  TF_AddGradientsWithPrefix(graph, NULL, y, y_count, x, x_count, dy, status, dx);
}
