// What a loop keeps of its turns.
#include "autodiff/rules/loop_memory.h"

#include "autodiff/rules/control.h"
#include "builder/recorder.h"

// As lists want it: -1 for each dimension that is unknown, and alone for an unknown rank.
static Term element_shape(Term element) {
  const Shape *shape = term_static_shape(element);
  return shape->rank < 0 ? term_int(element->sheet, -1)
                         : term_ints(element->sheet, shape->dims, shape->rank);
}

static Attr element_type(Term element) { return type_attr("element_dtype", term_type(element)); }

Term empty_list(Term element) {
  return OP_WITH("EmptyTensorList", ATTRS(element_type(element)), element_shape(element),
                 term_int(element->sheet, -1));
}

static bool may_write(const Graph *body, DType type) {
  for (int i = 0; i < body->effects.count; i++) {
    const Node *node = body->effects.items[i];
    const Attr *written = node_attr(node, "dtype");
    if (!node_has(node, OP_HAS_EFFECT) || (written && written->type != type)) continue;
    for (int j = 0; j < node->input_count; j++) {
      if (value_type(node->inputs[j]) == DT_RESOURCE) return true;
    }
  }
  return false;
}

// The loop's input for the variable that the need is a read of, if all turns read the same.
static Term steady_variable(const Loop *loop, Term need) {
  const Node *node = need->operand.value.node;
  if (!node_is(node, "ReadVariableOp") || may_write(node->graph, term_type(need))) return NULL;
  const int parameter = copy_parameter_index(&loop->body, node->inputs[0]);
  return parameter == NOWHERE ? NULL : loop->fixed[parameter];
}

// A shape is kept as an empty tensor that has it after a first dimension of 0. The engine knows the
// shapes in a list but not the values, and so can still fold what is computed from it.
static Term element_for(const Loop *loop, Term need) {
  const Shape *shape = term_static_shape(need);
  if (!node_is(need->operand.value.node, "Shape") || shape->dims[0] < 0 ||
      shape->dims[0] >= MAX_RANK)
    return need;
  Sheet *sheet = need->sheet;
  Builder *outer = sheet->builder;
  sheet->builder = loop->body.recorder;
  const Term empty = MATH("Fill(ConcatV2([0], need, 0), 0)", need);
  sheet->builder = outer;
  return empty;
}

// The loop's new variables. The first is the counter.
typedef struct {
  Term *starts;
  Term *elements;  // What each list gains in a turn, and NULL for the others.
  int count;
} Additions;

// A variable that is read once is passed through the loop only so that the read comes first.
static void plan_additions(Loop *loop, Additions *more) {
  Sheet *sheet = loop->backward->sheet;
  more->starts[more->count++] = OP("Identity", term_int(sheet, 0));
  for (int i = 0; i < loop->derivative.needs.count && !sheet->has_failed; i++) {
    const Term need = loop->derivative.needs.items[i];
    Kept *kept = &loop->kept[i];
    kept->source = known_outside(&loop->body, need, loop->fixed);
    if (kept->source) continue;
    const Term variable = steady_variable(loop, need);
    if (variable) {
      kept->source =
          OP_WITH("ReadVariableOp", ATTRS(type_attr("dtype", term_type(need))), variable);
    } else {
      more->elements[more->count] = kept->element = element_for(loop, need);
    }
    more->starts[more->count++] = variable ? kept->source : empty_list(kept->element);
  }
}

static FunctionRef export_body(const Loop *loop, const Additions *more) {
  Sheet *sheet = loop->backward->sheet;
  const Copy *body = &loop->body;
  Term *results = terms_create(sheet, loop->count + more->count);
  if (!results) return (FunctionRef){0};
  for (int i = 0; i < loop->count; i++) results[i] = body->results.items[i];
  Builder *outer = sheet->builder;
  sheet->builder = body->recorder;
  for (int i = 0; i < more->count; i++) {
    const Term before = copy_add_parameter(body, more->starts[i]), element = more->elements[i];
    results[loop->count + i] = element ? OP("TensorListPushBack", before, element)
                               : i     ? before
                                       : MATH("before + 1", before);
  }
  sheet->builder = outer;
  return copy_export(loop->backward, body, "forward_step",
                     (Terms){results, loop->count + more->count});
}

static FunctionRef export_condition(const Loop *loop, const Additions *more) {
  const Backward *backward = loop->backward;
  Copy copy;
  if (!copy_function(backward, rule_attr(backward, "cond")->function,
                     (Terms){backward->x, loop->count}, loop->shapes, &copy)) {
    return (FunctionRef){0};
  }
  for (int i = 0; i < more->count; i++) copy_add_parameter(&copy, more->starts[i]);
  return copy_export(backward, &copy, "forward_condition", copy.results);
}

// Its nodes wait for all that the loop does.
static Builder *recorder_before(const Backward *backward) {
  Sheet *sheet = backward->sheet;
  Recording settings = recording_on(backward->canvas);
  settings.controls = backward->step->node->controls;
  settings.control_count = backward->step->node->control_count;
  return sheet->has_failed ? NULL : sheet_hold(sheet, recorder_create(&settings, sheet->error));
}

Term loop_keep_needs(Loop *loop) {
  const Backward *backward = loop->backward;
  Sheet *sheet = backward->sheet;
  const int need_count = loop->derivative.needs.count;
  loop->kept = SHEET_NEW(sheet, Kept, need_count);
  Additions more = {terms_create(sheet, 1 + need_count), SHEET_NEW(sheet, Term, 1 + need_count), 0};
  Builder *outer = sheet->builder, *before = recorder_before(backward);
  if (!before) return NULL;
  sheet->builder = before;
  plan_additions(loop, &more);
  sheet->builder = outer;
  const FunctionRef body = export_body(loop, &more), condition = export_condition(loop, &more);
  const Terms starts = {more.starts, more.count};
  const Term *outputs =
      extend_node(backward, backward->step->op, starts,
                  ATTRS(function_attr("body", &body), function_attr("cond", &condition)), starts);
  if (!outputs) return NULL;
  for (int i = 0, list = 0; i < need_count; i++) {
    if (!loop->kept[i].element) continue;
    while (!more.elements[list]) list++;
    loop->kept[i].source = outputs[list++];
  }
  return outputs[0];
}

Term loop_recall(const Loop *loop, int need, Term turn) {
  const Kept *kept = &loop->kept[need];
  if (!kept->element) return kept->source;
  const Term item = OP_WITH("TensorListGetItem", ATTRS(element_type(kept->element)), kept->source,
                            turn, element_shape(kept->element));
  return kept->element == loop->derivative.needs.items[need] ? item : MATH("shape(item)[1:]", item);
}
