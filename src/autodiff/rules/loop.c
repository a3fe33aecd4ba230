// The rule for While. The loop is made to count its turns, and to keep in lists what the way back
// needs of each. A second loop then takes the turns from last to first.
#include "autodiff/rules/control.h"
#include "builder/term_control.h"

typedef struct {
  const Backward *backward;
  int count;  // Of the loop's variables.
  Shape *shapes;
  Copy body;
  Term *fixed;      // For each variable: its input if no turn changes it, or NULL.
  bool *is_active;  // For each variable: whether gradients flow through it.
  Derivative derivative;
  Term *sources;  // For each need: itself from outside, or the list that keeps it.
} Loop;

// Copies the body until the shapes that it is given also hold for what it gives.
static bool copy_body(Loop *loop) {
  const Backward *backward = loop->backward;
  for (int i = 0; i < loop->count; i++) loop->shapes[i] = *term_static_shape(backward->x[i]);
  for (bool is_settled = false; !is_settled;) {
    if (!copy_function(backward, rule_attr(backward, "body")->function,
                       (Terms){backward->x, loop->count}, loop->shapes, &loop->body) ||
        !check_results(backward, &loop->body)) {
      return false;
    }
    is_settled = true;
    for (int i = 0; i < loop->count; i++) {
      const Shape before = loop->shapes[i];
      shape_relax(&loop->shapes[i], term_static_shape(loop->body.results.items[i]));
      is_settled &= shape_equal(&before, &loop->shapes[i]);
    }
  }
  for (int i = 0; i < loop->count; i++) {
    if (copy_parameter_index(&loop->body, loop->body.results.items[i]->operand.value) == i)
      loop->fixed[i] = backward->x[i];
  }
  return true;
}

// Marks the variables that any number of turns lead to from the marked ones.
static void mark_over_turns(const Loop *loop, Terms from, void (*mark)(const History *, bool *),
                            Terms to, bool *is_marked) {
  const History *history = &loop->body.history;
  bool *places = SHEET_NEW(loop->backward->sheet, bool, history->values.count);
  for (bool has_grown = places; has_grown;) {
    for (int i = 0; i < loop->count; i++) {
      const int place = history_find(history, from.items[i]->operand.value);
      if (place != NOWHERE) places[place] |= is_marked[i];
    }
    mark(history, places);
    has_grown = false;
    for (int i = 0; i < loop->count; i++) {
      const int place = history_find(history, to.items[i]->operand.value);
      if (place != NOWHERE && places[place] && !is_marked[i]) has_grown = is_marked[i] = true;
    }
  }
}

static bool derive_body(Loop *loop) {
  const Backward *backward = loop->backward;
  Sheet *sheet = backward->sheet;
  bool *matters = SHEET_NEW(sheet, bool, loop->count);
  bool *changes = SHEET_NEW(sheet, bool, loop->count);
  Term *seeds = SHEET_NEW(sheet, Term, loop->count);
  if (!seeds) return false;
  for (int i = 0; i < loop->count; i++) {
    loop->is_active[i] = backward->wants[i];
    matters[i] = backward->dy[i];
  }
  mark_over_turns(loop, loop->body.parameters, history_mark_dependents, loop->body.results,
                  loop->is_active);
  mark_over_turns(loop, loop->body.results, history_mark_sources, loop->body.parameters, matters);
  for (int i = 0; i < loop->count; i++) {
    loop->is_active[i] &= matters[i];
    changes[i] = loop->is_active[i] && !loop->fixed[i];
    if (!changes[i]) continue;
    seeds[i] = backward->x[i];
    if (term_type(seeds[i]) == DT_RESOURCE)
      SHEET_FAIL(sheet, CODE_UNIMPLEMENTED, "input %d is not the same variable in every turn", i);
  }
  return derive(sheet, &loop->body, seeds, loop->is_active, changes, &loop->derivative);
}

// As lists want it: -1 for each dimension that is unknown, and alone for an unknown rank.
static Term element_shape(Term element) {
  const Shape *shape = term_static_shape(element);
  return shape->rank < 0 ? term_int(element->sheet, -1)
                         : term_ints(element->sheet, shape->dims, shape->rank);
}

static Attr element_type(Term element) { return type_attr("element_dtype", term_type(element)); }

// `starts` are the first values of the new variables: the counter, and a list for each of `kept`.
static FunctionRef export_body(const Loop *loop, Terms starts, const Term *kept) {
  Sheet *sheet = loop->backward->sheet;
  const Copy *body = &loop->body;
  Term *results = terms_create(sheet, loop->count + starts.count);
  if (!results) return (FunctionRef){0};
  for (int i = 0; i < loop->count; i++) results[i] = body->results.items[i];
  Builder *outer = sheet->builder;
  sheet->builder = body->recorder;
  for (int i = 0; i < starts.count; i++) {
    const Term before = copy_add_parameter(body, starts.items[i]);
    results[loop->count + i] =
        i ? OP("TensorListPushBack", before, kept[i]) : MATH("before + 1", before);
  }
  sheet->builder = outer;
  return copy_export(loop->backward, body, "forward_step",
                     (Terms){results, loop->count + starts.count});
}

static FunctionRef export_condition(const Loop *loop, Terms starts) {
  const Backward *backward = loop->backward;
  Copy copy;
  if (!copy_function(backward, rule_attr(backward, "cond")->function,
                     (Terms){backward->x, loop->count}, loop->shapes, &copy)) {
    return (FunctionRef){0};
  }
  for (int i = 0; i < starts.count; i++) copy_add_parameter(&copy, starts.items[i]);
  return copy_export(backward, &copy, "forward_condition", copy.results);
}

// Gives the number of turns, or NULL once anything has failed.
static Term keep_needs(Loop *loop) {
  const Backward *backward = loop->backward;
  Sheet *sheet = backward->sheet;
  const int need_count = loop->derivative.needs.count;
  loop->sources = terms_create(sheet, need_count);
  Term *kept = terms_create(sheet, 1 + need_count), *starts = terms_create(sheet, 1 + need_count);
  Builder *outer = sheet->builder, *beside = plain_recorder(sheet, backward->canvas);
  if (!beside) return NULL;
  sheet->builder = beside;
  int count = 0;
  starts[count++] = OP("Identity", term_int(sheet, 0));
  for (int i = 0; i < need_count; i++) {
    const Term need = loop->derivative.needs.items[i];
    loop->sources[i] = known_outside(&loop->body, need, loop->fixed);
    if (loop->sources[i]) continue;
    kept[count] = need;
    starts[count++] = OP_WITH("EmptyTensorList", ATTRS(element_type(need)), element_shape(need),
                              term_int(sheet, -1));
  }
  sheet->builder = outer;
  const Terms more = {starts, count};
  const FunctionRef body = export_body(loop, more, kept), condition = export_condition(loop, more);
  const Term *outputs =
      extend_node(backward, backward->step->op, more,
                  ATTRS(function_attr("body", &body), function_attr("cond", &condition)), more);
  if (!outputs) return NULL;
  for (int i = 0, list = 1; i < need_count; i++) {
    if (!loop->sources[i]) loop->sources[i] = outputs[list++];
  }
  return outputs[0];
}

// A variable that changes hands its gradient from turn to turn, and a fixed one adds to its own.
static bool is_carried(const Loop *loop, int index) {
  return loop->derivative.gradients[index].values;
}

static void has_turns_left(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  (void)context;
  outputs[0] = OP("Greater", state[0], term_int(sheet, 0));
}

static void turn_back(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  const Loop *loop = context;
  const Derivative *derivative = &loop->derivative;
  const Term turn = outputs[0] = OP("Sub", state[0], term_int(sheet, 1));
  Term *arguments = terms_create(sheet, derivative->feeds.count), *next = arguments;
  if (!arguments) return;
  for (int i = 0, place = 1; i < loop->count; place += is_carried(loop, i++)) {
    if (loop->is_active[i] && !loop->fixed[i]) *next++ = state[place];
  }
  for (int i = 0; i < derivative->needs.count; i++) {
    const Term need = derivative->needs.items[i], source = loop->sources[i];
    *next++ = known_outside(&loop->body, need, loop->fixed)
                  ? source
                  : OP_WITH("TensorListGetItem", ATTRS(element_type(need)), source, turn,
                            element_shape(need));
  }
  const Gradient *gradients = derivative_apply(loop->backward, derivative, arguments);
  for (int i = 0, place = 1; gradients && i < loop->count; place += is_carried(loop, i++)) {
    if (is_carried(loop, i))
      outputs[place] =
          loop->fixed[i] ? gradient_add(state[place], gradients[i]) : gradients[i].values;
  }
}

void differentiate_loop(Backward *backward) {
  Sheet *sheet = backward->sheet;
  const int count = backward->step->input_count;
  Loop loop = {backward, count, SHEET_NEW(sheet, Shape, count),
               .fixed = SHEET_NEW(sheet, Term, count), .is_active = SHEET_NEW(sheet, bool, count)};
  Term *initial = terms_create(sheet, 1 + count);
  if (!initial || !copy_body(&loop) || !derive_body(&loop)) return;
  int carried = 1;
  for (int i = 0; i < count; i++) {
    backward->dx[i].values = backward->dy[i];
    if (!is_carried(&loop, i)) continue;
    const Term last = loop.fixed[i] ? loop.fixed[i] : backward->y[i];
    initial[carried++] = backward->dy[i] ? backward->dy[i]
                                         : zero_gradient(last, loop.derivative.gradients[i].values);
  }
  initial[0] = keep_needs(&loop);
  if (!initial[0]) return;
  const Term *results = term_while(sheet, (TermBody){has_turns_left, NULL},
                                   (TermBody){turn_back, &loop}, (Terms){initial, carried});
  for (int i = 0, place = 1; results && i < count; i++) {
    if (is_carried(&loop, i)) backward->dx[i].values = results[place++];
  }
}
