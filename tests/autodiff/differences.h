// Checks gradients of the first and second order against finite differences: on a tape, and in
// graphs whose inputs have known shapes, known ranks, or neither.
#pragma once

#include <math.h>
#include <stdlib.h>

#include "autodiff/rule.h"
#include "autodiff/tape.h"
#include "builder/recorder.h"
#include "ops/registry.h"
#include "runtime/eager_builder.h"
#include "runtime/session.h"
#include "support/ops.h"

enum {
  SINGLE = 1 << 0,       // The inputs are float32.
  POSITIVE = 1 << 1,     // They are between 0 and 1, and otherwise between -1 and 1.
  FIRST_ORDER = 1 << 2,  // An op of the gradient has none itself.
  GRAPH_ONLY = 1 << 3,
  SOME_ZEROS = 1 << 4,
};

typedef struct Row Row;

struct Row {
  const char *formula;  // In a to e.
  const char *shapes;   // Of the inputs: "2,3 3 _", where the last is a scalar.
  unsigned flags;
  Attrs attrs;
  const char *same_as;  // What the differences are taken of, if not the formula.
  Term (*write)(const Row *row, const Term *x);  // In place of the formula.
};

typedef struct {
  const Row *row;
  int order, count;
  Tensor inputs[MOST_FORMULAS];
  double slopes[MOST_FORMULAS];
} Trial;

static Map differentiated_ops;  // All that lay between a loss and its inputs.

static Term evaluate(const char *formula, Attrs attrs, const Term *x) {
  return term_math(formula, "a, b, c, d, e", (Terms){x, MOST_FORMULAS}, attrs);
}

// Irregular numbers in the shape of `x`.
static Term pattern(Term x) {
  return MATH("Reshape(Sin(cast(Range(0, size(x), 1), x) * 1.7 + 1), shape(x))", x);
}

static void note_ops(Term loss) {
  History history;
  Canvas *canvas = recorder_settings(loss->sheet->builder)->canvas;
  if (!history_of_graph(loss->sheet, canvas, VALUES(loss->operand.value), &history)) return;
  for (int i = 0; i < history.steps.count; i++) {
    const Step *step = &history.steps.items[i];
    if (step->def && step->output_count && !step->node->facts->is_constant &&
        !op_has(step->def, OP_IS_FUNCTION))
      map_put(&differentiated_ops, test_arena(), bytes_of(step->op), &differentiated_ops);
  }
}

// For each input, the loss's slope along its pattern.
static void take_slopes(Term loss, const Term *x, int count, Term *slopes) {
  Sheet *sheet = loss->sheet;
  Gradient gradients[MOST_FORMULAS];
  if (tape_inner(sheet->builder)) {
    tape_gradients(sheet, sheet->builder, TERMS(loss), NULL, (Terms){x, count}, gradients);
  } else {
    note_ops(loss);
    graph_gradients(sheet, TERMS(loss), NULL, (Terms){x, count}, gradients);
  }
  for (int i = 0; i < count; i++) {
    const Term input = x[i], v = pattern(input);
    const Term g =
        gradients[i].values ? gradient_dense(gradients[i], input) : OP("ZerosLike", input);
    slopes[i] = MATH("Sum(Reshape(Select(1 == 1, g, input) * v, [-1]), 0)", g, input,
                     v);  // Select checks the shape.
  }
}

static Term loss_of(const Trial *trial, const Term *x, bool is_reference) {
  const Row *row = trial->row;
  Term y = is_reference && row->same_as ? evaluate(row->same_as, row->attrs, x)
           : row->write                 ? row->write(row, x)
                                        : evaluate(row->formula, row->attrs, x);
  if (term_type(y) == DT_COMPLEX64) y = MATH("[Real(y), Imag(y)]", y);
  const Term w = pattern(y);
  Term loss = MATH("Sum(Reshape(Square(y + w), [-1]), 0)", y, w), slopes[MOST_FORMULAS];
  if (trial->order == 1) return loss;
  take_slopes(loss, x, trial->count, slopes);
  return term_apply(y->sheet, "AddN", (Terms){slopes, trial->count}, NO_ATTRS);
}

static void open_tape(Sheet *sheet, Error *error) {
  sheet_open(sheet, NULL, error);
  Builder *eager = sheet_hold(sheet, eager_builder_create(1, error));
  sheet->builder = sheet_hold(sheet, tape_create(eager, error));
}

static void close_sheet(Sheet *sheet, const Trial *trial) {
  if (!sheet_close(sheet))
    FAIL_TEST("%s, order %d: %s", trial->row->formula, trial->order, sheet->error->message);
}

static void put_on_tape(Sheet *sheet, const Trial *trial, Term *x) {
  for (int i = 0; i < trial->count; i++)
    x[i] = OP("Identity", term_of_tensor(sheet, &trial->inputs[i]));
}

static double loss_at(const Trial *trial, int input, double distance) {
  Error error;
  Sheet sheet;
  Term x[MOST_FORMULAS] = {0};
  open_tape(&sheet, &error);
  put_on_tape(&sheet, trial, x);
  x[input] = OP("AddV2", x[input], OP("Mul", pattern(x[input]), term_real(&sheet, distance)));
  const Term loss = loss_of(trial, x, true);
  const double value = sheet.has_failed ? 0 : tensor_real(term_tensor(loss), 0);
  close_sheet(&sheet, trial);
  return value;
}

static void check_slope(const Trial *trial, const char *where, int input, double slope) {
  const double wanted = trial->slopes[input], tolerance = trial->row->flags & SINGLE ? 1e-2 : 1e-6;
  if (fabs(slope - wanted) <= tolerance * (1 + fabs(wanted))) return;
  FAIL_TEST("%s, order %d, %s: input %d has the slope %.9g, not %.9g", trial->row->formula,
            trial->order, where, input, slope, wanted);
}

static void check_on_tape(const Trial *trial) {
  Error error;
  Sheet sheet;
  Term x[MOST_FORMULAS] = {0}, slopes[MOST_FORMULAS];
  open_tape(&sheet, &error);
  put_on_tape(&sheet, trial, x);
  take_slopes(loss_of(trial, x, false), x, trial->count, slopes);
  for (int i = 0; i < trial->count && !sheet.has_failed; i++)
    check_slope(trial, "on a tape", i, tensor_real(term_tensor(slopes[i]), 0));
  close_sheet(&sheet, trial);
}

typedef enum { KNOWN_SHAPES, KNOWN_RANKS, NOTHING_KNOWN } Knowledge;

static void check_in_graph(const Trial *trial, Knowledge knowledge) {
  static const char *const names[] = {"with known shapes", "with known ranks",
                                      "with unknown ranks"};
  Error error;
  Sheet sheet;
  sheet_open(&sheet, NULL, &error);
  Canvas *canvas = sheet_hold(&sheet, canvas_create(op_find, 0, &error));
  const Recording settings = recording_on(canvas);
  sheet.builder = sheet_hold(&sheet, recorder_create(&settings, &error));
  Term x[MOST_FORMULAS] = {0}, slopes[MOST_FORMULAS];
  Value feeds[MOST_FORMULAS], fetches[MOST_FORMULAS];
  const Tensor *values[MOST_FORMULAS];
  for (int i = 0; i < trial->count; i++) {
    const Tensor *input = values[i] = &trial->inputs[i];
    const Shape shape = knowledge == KNOWN_SHAPES
                            ? input->shape
                            : shape_unknown(knowledge == KNOWN_RANKS ? input->shape.rank : UNKNOWN);
    x[i] = term_apply(&sheet, "Placeholder", NO_TERMS,
                      ATTRS(type_attr("dtype", input->type), shape_attr("shape", &shape)));
    feeds[i] = x[i]->operand.value;
  }
  take_slopes(loss_of(trial, x, false), x, trial->count, slopes);
  for (int i = 0; i < trial->count; i++) fetches[i] = slopes[i]->operand.value;
  const Endpoints endpoints = {.feeds = {feeds, trial->count}, .fetches = {fetches, trial->count}};
  Session *session = session_create(canvas->graph, &(SessionOptions){.threads = 1}, &error);
  Tensor results[MOST_FORMULAS] = {0};
  if (!sheet.has_failed)
    sheet_check(&sheet, session_run_once(session, &endpoints, values, results, &error));
  session_destroy(session);
  if (sheet.has_failed) error_add_context(&error, "%s", names[knowledge]);
  close_sheet(&sheet, trial);
  for (int i = 0; i < trial->count; i++)
    check_slope(trial, names[knowledge], i, tensor_real(test_adopt(results[i]), 0));
}

// Steps of the golden ratio keep the values apart, and so away from the kinks of maxima.
static void make_inputs(Trial *trial) {
  const unsigned flags = trial->row->flags;
  double phase = 0.1;
  for (char *next = (char *)trial->row->shapes; *next; next += *next == ' ') {
    Shape shape = {0};
    for (next += *next == '_'; *next && *next != ' '; next += *next == ',')
      shape.dims[shape.rank++] = strtol(next, &next, 10);
    const Tensor *input = random_tensor(flags & SINGLE ? DT_FLOAT : DT_DOUBLE, shape);
    for (int64_t i = 0; i < tensor_count(input); i++) {
      phase = fmod(phase + 0.6180339887, 1);
      tensor_set_real(input, i, flags & POSITIVE ? 0.1 + 0.8 * phase : 1.8 * phase - 0.9);
      if (flags & SOME_ZEROS && (i == 1 || i == 5 || i == 7)) tensor_set_real(input, i, 0);
    }
    trial->inputs[trial->count++] = *input;
  }
}

static void check_row(const Row *row) {
  Trial trial = {.row = row};
  make_inputs(&trial);
  const double step = row->flags & SINGLE ? 2e-3 : 1e-6;
  for (trial.order = 1; trial.order <= (row->flags & FIRST_ORDER ? 1 : 2); trial.order++) {
    for (int i = 0; i < trial.count; i++)
      trial.slopes[i] = (loss_at(&trial, i, step) - loss_at(&trial, i, -step)) / (2 * step);
    if (!(row->flags & GRAPH_ONLY)) check_on_tape(&trial);
    for (Knowledge knowledge = KNOWN_SHAPES; knowledge <= NOTHING_KNOWN; knowledge++)
      check_in_graph(&trial, knowledge);
  }
}

#define CHECK_ROWS(rows) \
  for (size_t row = 0; row < sizeof(rows) / sizeof *(rows); row++) check_row(&(rows)[row])
