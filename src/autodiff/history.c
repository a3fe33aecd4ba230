// The way back through a history.
#include "autodiff/rule.h"

// The gradients that have come to one value.
typedef struct {
  Term dense;
  Array(Gradient) sparse;
} Total;

typedef struct {
  Sheet *sheet;
  const History *history;
  Total *totals;
  bool *is_needed;
} Walk;

bool dtype_has_gradient(DType type) {
  return type == DT_INVALID || dtype_in(type, DTYPES_FLOAT | DTYPES_COMPLEX | DTYPES_OBJECT);
}

static bool stops_gradients(const Step *step) {
  const Rule *rule = step->custom ? NULL : rule_find(step->op);
  for (int i = 0; rule && i < MOST_FORMULAS; i++) {
    if (rule->dx[i]) return false;
  }
  return rule && !rule->write && !rule->flags;
}

typedef struct {
  const int *places;
  int count;
} Side;

static void spread(const History *history, const Step *step, Side from, Side to, bool *marks) {
  bool is_reached = false;
  for (int i = 0; i < from.count; i++) is_reached |= marks[from.places[i]];
  if (!is_reached || stops_gradients(step)) return;
  for (int i = 0; i < to.count; i++) {
    const int place = to.places[i];
    marks[place] |= dtype_has_gradient(operand_tensor(history->values.items[place])->type);
  }
}

static Side inputs_of(const Step *step) { return (Side){step->inputs, step->input_count}; }
static Side outputs_of(const Step *step) { return (Side){step->outputs, step->output_count}; }

void history_mark_dependents(const History *history, bool *marks) {
  for (int i = 0; i < history->steps.count; i++) {
    const Step *step = &history->steps.items[i];
    spread(history, step, inputs_of(step), outputs_of(step), marks);
  }
}

void history_mark_sources(const History *history, bool *marks) {
  for (int i = history->steps.count - 1; i >= 0; i--) {
    const Step *step = &history->steps.items[i];
    spread(history, step, outputs_of(step), inputs_of(step), marks);
  }
}

static void add_to_total(Walk *walk, int place, Gradient gradient) {
  Total *total = &walk->totals[place];
  Sheet *sheet = walk->sheet;
  if (!gradient.values || sheet->has_failed) return;
  if (!gradient.indices) {
    total->dense = gradient_add(total->dense, gradient);
  } else if (!ARRAY_PUSH(&sheet->arena, &total->sparse, gradient)) {
    sheet_check(sheet, out_of_memory(sheet->error));
  }
}

static Gradient join_sparse(Sheet *sheet, const Gradient *parts, int count) {
  if (count == 1) return parts[0];
  Term *values = terms_create(sheet, count + 1), *indices = terms_create(sheet, count + 1);
  if (!indices) return (Gradient){0};
  for (int i = 0; i < count; i++) {
    values[i] = parts[i].values;
    indices[i] = term_cast(parts[i].indices, DT_INT64);
  }
  values[count] = indices[count] = term_int(sheet, 0);
  const Term rows = term_apply(sheet, "ConcatV2", (Terms){values, count + 1}, NO_ATTRS);
  return (Gradient){rows, term_apply(sheet, "ConcatV2", (Terms){indices, count + 1}, NO_ATTRS)};
}

static Gradient settle(const Walk *walk, int place) {
  Total *total = &walk->totals[place];
  if (!total->sparse.count) return (Gradient){total->dense, NULL};
  total->sparse.items[0] = join_sparse(walk->sheet, total->sparse.items, total->sparse.count);
  total->sparse.count = !total->dense;
  if (!total->dense) return total->sparse.items[0];
  total->dense = gradient_add(total->dense, total->sparse.items[0]);
  return (Gradient){total->dense, NULL};
}

static const Term *terms_at(const Walk *walk, Side side, bool conjugates) {
  Term *terms = terms_create(walk->sheet, side.count);
  for (int i = 0; terms && i < side.count; i++) {
    terms[i] = term_of(walk->sheet, walk->history->values.items[side.places[i]]);
    if (conjugates) terms[i] = term_conjugate(terms[i]);
  }
  return terms;
}

static void apply_rule(const Rule *rule, Backward *backward) {
  const int count = backward->step->input_count;
  for (int i = 0; i < count && i < MOST_FORMULAS && backward->dy[0]; i++) {
    if (backward->wants[i] && rule->dx[i])
      backward->dx[i].values = rule_formula(backward, rule->dx[i]);
  }
  if (rule->write) rule->write(backward);
  for (int i = 0; i < count && rule->flags & BROADCASTS; i++) {
    Gradient *dx = &backward->dx[i];
    if (backward->wants[i] && dx->values) dx->values = sum_to_shape(dx->values, backward->x[i]);
  }
}

static void differentiate(Walk *walk, const Step *step, const Rule *rule) {
  Sheet *sheet = walk->sheet;
  const bool conjugates = rule && rule->flags & ANALYTIC;
  const Term *x = terms_at(walk, inputs_of(step), conjugates);
  const Term *y = terms_at(walk, outputs_of(step), conjugates);
  Term *dy = SHEET_NEW(sheet, Term, step->output_count);
  bool *wants = SHEET_NEW(sheet, bool, step->input_count);
  Gradient *dx = SHEET_NEW(sheet, Gradient, step->input_count);
  if (!dx) return;
  for (int i = 0; i < step->output_count; i++)
    dy[i] = gradient_dense(settle(walk, step->outputs[i]), y[i]);
  for (int i = 0; i < step->input_count; i++) wants[i] = walk->is_needed[step->inputs[i]];
  if (sheet->has_failed) return;
  Backward backward = {sheet, step, walk->history->canvas, x, y, dy, wants, dx};
  if (rule) {
    apply_rule(rule, &backward);
  } else {
    step->custom->write(step->custom, &backward);
  }
  for (int i = 0; i < step->input_count; i++) {
    if (wants[i]) add_to_total(walk, step->inputs[i], dx[i]);
  }
}

static bool is_on_the_way(const Walk *walk, const Step *step) {
  bool has_gradient = false, is_wanted = false;
  for (int i = 0; i < step->output_count; i++) {
    const Total *total = &walk->totals[step->outputs[i]];
    has_gradient |= total->dense || total->sparse.count;
  }
  for (int i = 0; i < step->input_count; i++) is_wanted |= walk->is_needed[step->inputs[i]];
  return has_gradient && is_wanted && !stops_gradients(step);
}

static void step_back(Walk *walk, const Step *step) {
  Sheet *sheet = walk->sheet;
  const bool is_call = step->def && op_has(step->def, OP_IS_FUNCTION);
  const Rule *rule = step->custom ? NULL : rule_find(is_call ? "PartitionedCall" : step->op);
  if (!step->custom && !(rule && step->def)) {
    SHEET_FAIL(sheet, CODE_NOT_FOUND, "Beck has none for this op; a StopGradient can cut it off");
  } else if (rule && rule->flags & PASSES) {
    add_to_total(walk, step->inputs[0], settle(walk, step->outputs[0]));
  } else {
    differentiate(walk, step, rule);
  }
  if (!sheet->has_failed) return;
  if (step->node) {
    error_add_context(sheet->error, "the gradient of %s '%s'", step->op, step->node->name);
  } else {
    error_add_context(sheet->error, "the gradient of %s", step->op);
  }
}

bool history_gradients(Sheet *sheet, const History *history, const Question *question,
                       Gradient *gradients) {
  for (int i = 0; i < question->x_count; i++) gradients[i] = (Gradient){0};
  Walk walk = {sheet, history, SHEET_NEW(sheet, Total, history->values.count),
               SHEET_NEW(sheet, bool, history->values.count)};
  if (sheet->has_failed) return false;
  for (int i = 0; i < question->x_count; i++) {
    const int place = question->xs[i];
    if (place == NOWHERE) continue;
    walk.is_needed[place] = dtype_has_gradient(operand_tensor(history->values.items[place])->type);
  }
  history_mark_dependents(history, walk.is_needed);
  for (int i = 0; i < question->y_count; i++) {
    const int place = question->ys[i];
    if (place != NOWHERE && walk.is_needed[place])
      add_to_total(&walk, place, (Gradient){question->seeds[i], NULL});
  }
  for (int i = history->steps.count - 1; i >= 0 && !sheet->has_failed; i--) {
    if (is_on_the_way(&walk, &history->steps.items[i])) step_back(&walk, &history->steps.items[i]);
  }
  for (int i = 0; i < question->x_count; i++) {
    if (question->xs[i] != NOWHERE) gradients[i] = settle(&walk, question->xs[i]);
  }
  return !sheet->has_failed;
}

Term seed_for(Term y, Term seed) {
  Sheet *sheet = y->sheet;
  if (!dtype_in(term_type(y), DTYPES_FLOAT | DTYPES_COMPLEX) && term_type(y) != DT_INVALID) {
    return SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT,
                      "only floating-point and complex values can be differentiated, not %s",
                      dtype_name(term_type(y)));
  }
  return seed ? shaped_like(seed, y, "a seed") : MATH("Fill(shape(y), cast(1, y))", y);
}

Term shaped_like(Term given, Term like, const char *what) {
  if (given->operand.is_literal)
    given = MATH("BroadcastTo(cast(given, like), shape(like))", given, like);
  const Shape *actual = term_static_shape(given), *wanted = term_static_shape(like);
  if (term_type(given) == term_type(like) && shapes_compatible(actual, wanted)) return given;
  return SHEET_FAIL(like->sheet, CODE_INVALID_ARGUMENT, "%s is %s %s, but must be %s %s", what,
                    dtype_name(term_type(given)), shape_text(actual).text,
                    dtype_name(term_type(like)), shape_text(wanted).text);
}
