// The rule for While: a second loop takes the turns from last to first.
#include "autodiff/rules/control.h"
#include "autodiff/rules/loop_memory.h"
#include "builder/term_control.h"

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
  bool *is_active = SHEET_NEW(sheet, bool, loop->count);
  bool *matters = SHEET_NEW(sheet, bool, loop->count);
  bool *changes = SHEET_NEW(sheet, bool, loop->count);
  Term *seeds = SHEET_NEW(sheet, Term, loop->count);
  if (!seeds) return false;
  for (int i = 0; i < loop->count; i++) {
    is_active[i] = backward->wants[i];
    matters[i] = backward->dy[i];
  }
  mark_over_turns(loop, loop->body.parameters, history_mark_dependents, loop->body.results,
                  is_active);
  mark_over_turns(loop, loop->body.results, history_mark_sources, loop->body.parameters, matters);
  for (int i = 0; i < loop->count; i++) {
    is_active[i] &= matters[i];
    changes[i] = is_active[i] && !loop->fixed[i];
    if (!changes[i]) continue;
    seeds[i] = backward->x[i];
    if (term_type(seeds[i]) == DT_RESOURCE)
      SHEET_FAIL(sheet, CODE_UNIMPLEMENTED, "input %d is not the same variable in every turn", i);
  }
  return derive(sheet, &loop->body, seeds, is_active, changes, &loop->derivative);
}

// How the gradient of a variable gets from turn to turn.
typedef enum {
  HANDED_ON,  // The variable changes, so each turn's gradient is the seed of the one before.
  ADDED_UP,
  // These two fill a pair of lists, which are joined at the end.
  ROWS,     // A sparse gradient's values and indices.
  FACTORS,  // Of a product. One long product is faster than many that are added up.
} Carriage;

typedef struct {
  int variable;
  Carriage carriage;
  int place;  // In the second loop's state, after the counter.
} Carried;

typedef struct {
  Loop loop;
  Carried *carried;
  Gradient *parts;  // Of the derivative: one for each of the state's places after the counter.
  int carried_count, part_count;
} WayBack;

static bool is_product_over_rows(const Node *node) {
  return node_is(node, "MatMul") && node_attr(node, "transpose_a")->boolean &&
         !node_attr(node, "transpose_b")->boolean;
}

static void carry(WayBack *way, int variable) {
  const Gradient gradient = way->loop.derivative.gradients[variable];
  const Node *node = gradient.values->operand.value.node;
  const Carriage carriage = !way->loop.fixed[variable]   ? HANDED_ON
                            : gradient.indices           ? ROWS
                            : is_product_over_rows(node) ? FACTORS
                                                         : ADDED_UP;
  way->carried[way->carried_count++] = (Carried){variable, carriage, 1 + way->part_count};
  if (carriage < ROWS) way->parts[way->part_count++] = gradient;
  for (int i = 0; carriage >= ROWS && i < 2; i++) {
    way->parts[way->part_count++].values =
        carriage == FACTORS ? term_of_value(gradient.values->sheet, node->inputs[i])
        : i                 ? gradient.indices
                            : gradient.values;
  }
}

static void start(const WayBack *way, const Carried *carried, Term *state) {
  const Backward *backward = way->loop.backward;
  const int variable = carried->variable, place = carried->place;
  if (carried->carriage >= ROWS) {
    for (int i = place; i < place + 2; i++) state[i] = empty_list(way->parts[i - 1].values);
    return;
  }
  const Term last = (carried->carriage == HANDED_ON ? backward->y : backward->x)[variable];
  state[place] = backward->dy[variable] ? backward->dy[variable]
                                        : zero_gradient(last, way->parts[place - 1].values);
}

static void has_turns_left(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  (void)context;
  outputs[0] = OP("Greater", state[0], term_int(sheet, 0));
}

static void turn_back(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  const WayBack *way = context;
  const Derivative *derivative = &way->loop.derivative;
  const Carried *const end = way->carried + way->carried_count;
  const Term turn = outputs[0] = OP("Sub", state[0], term_int(sheet, 1));
  Term *arguments = terms_create(sheet, derivative->feeds.count), *next = arguments;
  if (!arguments) return;
  for (const Carried *carried = way->carried; carried < end; carried++) {
    if (carried->carriage == HANDED_ON) *next++ = state[carried->place];
  }
  for (int i = 0; i < derivative->needs.count; i++) *next++ = loop_recall(&way->loop, i, turn);
  const Gradient *parts =
      derivative_apply(sheet, derivative, arguments, way->parts, way->part_count);
  for (const Carried *carried = way->carried; parts && carried < end; carried++) {
    const int place = carried->place;
    if (carried->carriage == HANDED_ON) outputs[place] = parts[place - 1].values;
    if (carried->carriage == ADDED_UP)
      outputs[place] = gradient_add(state[place], parts[place - 1]);
    for (int i = place; carried->carriage >= ROWS && i < place + 2; i++)
      outputs[i] = OP("TensorListPushBack", state[i], parts[i - 1].values);
  }
}

// `row` is the shape of a row, which an empty list cannot tell.
static Term join(const WayBack *way, const Term *state, int place, Term row) {
  const Attr type = type_attr("element_dtype", term_type(way->parts[place - 1].values));
  return OP_WITH("TensorListConcatV2", ATTRS(type), state[place],
                 MATH("ConcatV2([-1], row, 0)", row), term_ints(row->sheet, NULL, 0));
}

static Gradient finish(const WayBack *way, const Carried *carried, const Term *state) {
  const Backward *backward = way->loop.backward;
  const int place = carried->place;
  if (carried->carriage < ROWS) return (Gradient){state[place], NULL};
  const Term dims = term_shape(backward->x[carried->variable]),
             dy = backward->dy[carried->variable];
  const Term rest = MATH("dims[1:]", dims);
  Gradient total = {0};
  if (carried->carriage == ROWS) {
    total.values = join(way, state, place, rest);
    total.indices = join(way, state, place + 1, MATH("dims[:0]", dims));
  } else {
    const Term left = join(way, state, place, MATH("dims[:1]", dims));
    const Term right = join(way, state, place + 1, rest);
    total.values = MATH("MatMul(left, right, transpose_a=true)", left, right);
  }
  return dy ? (Gradient){gradient_add(dy, total), NULL} : total;
}

void differentiate_loop(Backward *backward) {
  Sheet *sheet = backward->sheet;
  const int count = backward->step->input_count;
  WayBack way = {.loop = {backward, count, SHEET_NEW(sheet, Shape, count),
                          .fixed = SHEET_NEW(sheet, Term, count)},
                 .carried = SHEET_NEW(sheet, Carried, count),
                 .parts = SHEET_NEW(sheet, Gradient, 2 * count)};
  Term *initial = terms_create(sheet, 1 + 2 * count);
  if (!initial || !copy_body(&way.loop) || !derive_body(&way.loop)) return;
  for (int i = 0; i < count; i++) {
    backward->dx[i].values = backward->dy[i];
    if (way.loop.derivative.gradients[i].values) carry(&way, i);
  }
  for (int i = 0; i < way.carried_count; i++) start(&way, &way.carried[i], initial);
  initial[0] = loop_keep_needs(&way.loop);
  if (!initial[0]) return;
  const Term *state = term_while(sheet, (TermBody){has_turns_left, NULL},
                                 (TermBody){turn_back, &way}, (Terms){initial, 1 + way.part_count});
  for (int i = 0; state && i < way.carried_count; i++)
    backward->dx[way.carried[i].variable] = finish(&way, &way.carried[i], state);
}
