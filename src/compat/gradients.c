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

// The ops that TensorFlow's C++ marks as having no gradient.
static bool stops_gradients(const Node *node) {
  static const char types[] =
      " ApproximateEqual Equal Floor Greater GreaterEqual Less LessEqual "
      "LogicalAnd LogicalNot LogicalOr NotEqual OneHot Rank Shape ShapeN "
      "Size StopGradient ZerosLike ";
  const size_t length = strlen(node->type);
  for (const char *space = types; space; space = strchr(space + 1, ' ')) {
    if (strncmp(space + 1, node->type, length) == 0 && space[length + 1] == ' ') return true;
  }
  return false;
}

// For each x, whether there are ways from it to y, and all pass an op that stops gradients.
static const bool *find_stopped(Sheet *sheet, Graph *graph, Values y, Values x) {
  enum { STOPPED_WAY = 1, OPEN_WAY = 2 };
  bool *is_stopped = sheet->has_failed ? NULL : SHEET_NEW(sheet, bool, x.count);
  mutex_lock(&graph->lock);
  uint8_t *ways = is_stopped ? SHEET_NEW(sheet, uint8_t, graph->nodes.count) : NULL;
  for (int i = 0; ways && i < y.count; i++) ways[y.items[i].node->id] = OPEN_WAY;
  // A pass from the last node to the first follows all edges but those that lead back.
  for (bool has_grown = ways; has_grown;) {
    has_grown = false;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
      const Node *node = graph->nodes.items[id];
      const uint8_t passed = ways[id] && stops_gradients(node) ? STOPPED_WAY : ways[id];
      for (int i = 0; passed && i < node->input_count; i++) {
        const int source = node->inputs[i].node->id;
        has_grown |= source > id && (passed & ~ways[source]);
        ways[source] |= passed;
      }
    }
  }
  mutex_unlock(&graph->lock);
  for (int i = 0; ways && i < x.count; i++)
    is_stopped[i] = ways[x.items[i].node->id] == STOPPED_WAY;
  return ways ? is_stopped : NULL;
}

// A gradient that is stopped on every way is a NULL operation. Any other lack of one is an error.
void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int y_count,
                               TF_Output *x, int x_count, TF_Output *dy, TF_Status *status,
                               TF_Output *dx) {
  REQUIRE_ARGUMENTS(status, graph && HAS(y, y_count) && HAS(x && dx, x_count), );
  Sheet room, *sheet = &room;
  sheet_open(sheet, NULL, status);
  const Terms ys = terms_of(sheet, graph, y, y_count), xs = terms_of(sheet, graph, x, x_count);
  const Terms seeds = terms_of(sheet, graph, dy, y_count);
  start_recording(sheet, graph, prefix);
  Gradient *gradients = SHEET_NEW(sheet, Gradient, xs.count);
  const bool *is_stopped = find_stopped(sheet, graph, (Values){y, y_count}, (Values){x, x_count});
  bool has_work = false;
  for (int i = 0; is_stopped && i < xs.count; i++) has_work |= !is_stopped[i];
  if (gradients && has_work) graph_gradients(sheet, ys, seeds.items, xs, gradients);
  for (int i = 0; gradients && is_stopped && i < xs.count; i++) {
    dx[i] = (TF_Output){NULL, -1};
    if (is_stopped[i]) continue;
    if (!gradient_check_connected(sheet, gradients[i], x[i].node->name)) break;
    dx[i] = gradient_dense(gradients[i], xs.items[i])->operand.value;
  }
  sheet_close(sheet);
}

void TF_AddGradients(TF_Graph *graph, TF_Output *y, int y_count, TF_Output *x, int x_count,
                     TF_Output *dy, TF_Status *status, TF_Output *dx) {
  TF_AddGradientsWithPrefix(graph, NULL, y, y_count, x, x_count, dy, status, dx);
}
