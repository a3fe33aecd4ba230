// Rules for calls and branches.
#include "autodiff/rules/control.h"

#include "autodiff/custom.h"
#include "autodiff/replay.h"
#include "base/macros.h"
#include "builder/term_control.h"
#include "graph/function.h"

Term known_outside(const Copy *copy, Term need, const Term *inputs) {
  if (term_tensor(need)->data) return term_of_tensor(need->sheet, term_tensor(need));
  const int parameter = copy_parameter_index(copy, need->operand.value);
  return parameter == NOWHERE ? NULL : inputs[parameter];
}

bool check_results(const Backward *backward, const Copy *copy) {
  Sheet *sheet = backward->sheet;
  const Step *step = backward->step;
  return !sheet->has_failed &&
         sheet_check(sheet, check_output_count(step->def, copy->results.count, step->output_count,
                                               sheet->error));
}

// The function of a call, or one of a branching node's.
typedef struct {
  Copy copy;
  Derivative derivative;
  Term *arguments;  // For the derivative: NULL for those that the node is yet to give out.
} Branch;

typedef struct {
  const Backward *backward;
  Branch *branches;
  int count, first_input;
  Array(Term) kept;  // What all the branches give out, one after another.
} Choice;

static void open_branch(Choice *choice, Branch *branch, const FunctionRef *function) {
  const Backward *backward = choice->backward;
  Sheet *sheet = backward->sheet;
  const Terms inputs = {backward->x + choice->first_input,
                        backward->step->input_count - choice->first_input};
  if (!copy_function(backward, function, inputs, NULL, &branch->copy) ||
      !check_results(backward, &branch->copy) ||
      !derive(sheet, &branch->copy, backward->dy, backward->wants + choice->first_input, NULL,
              &branch->derivative)) {
    return;
  }
  Term *argument = branch->arguments = terms_create(sheet, branch->derivative.feeds.count);
  for (int i = 0; argument && i < backward->step->output_count; i++) {
    if (backward->dy[i]) *argument++ = backward->dy[i];
  }
  for (int i = 0; argument && i < branch->derivative.needs.count; i++, argument++) {
    const Term need = branch->derivative.needs.items[i];
    *argument = known_outside(&branch->copy, need, inputs.items);
    if (!*argument && !ARRAY_PUSH(&sheet->arena, &choice->kept, need))
      sheet_check(sheet, out_of_memory(sheet->error));
  }
}

// What a branch gives for a value of another: it has that rank, and as few elements as can be.
static Term stand_in(Term like) {
  Sheet *sheet = like->sheet;
  if (term_type(like) == DT_VARIANT) {
    return OP_WITH("EmptyTensorList", ATTRS(type_attr("element_dtype", DT_FLOAT)),
                   term_int(sheet, -1), term_int(sheet, -1));
  }
  static const int64_t zeros[4];  // As large as any element.
  const Shape shape = {.rank = MAX(term_static_shape(like)->rank, 0)};
  return term_of_tensor(sheet, &(Tensor){term_type(like), (void *)zeros, NULL, shape});
}

static FunctionRef export_branch(const Choice *choice, const Copy *copy) {
  Sheet *sheet = choice->backward->sheet;
  const int own = copy->results.count;
  Term *results = terms_create(sheet, own + choice->kept.count);
  if (!results) return (FunctionRef){0};
  Builder *outer = sheet->builder;
  sheet->builder = copy->recorder;
  for (int i = 0; i < own + choice->kept.count; i++) {
    results[i] = i < own ? copy->results.items[i] : choice->kept.items[i - own];
    if (results[i]->operand.value.node->graph != copy->canvas->graph)
      results[i] = stand_in(results[i]);
  }
  sheet->builder = outer;
  return copy_export(choice->backward, copy, "forward", (Terms){results, own + choice->kept.count});
}

static void give_out_needs(const Choice *choice) {
  const Backward *backward = choice->backward;
  const Step *step = backward->step;
  FunctionRef *functions = SHEET_NEW(backward->sheet, FunctionRef, choice->count);
  if (!functions || !choice->kept.count) return;
  for (int i = 0; i < choice->count; i++)
    functions[i] = export_branch(choice, &choice->branches[i].copy);
  const bool is_if = rule_attr(backward, "then_branch") && choice->first_input;
  const Attr attrs[] = {is_if                 ? function_attr("then_branch", functions)
                        : choice->first_input ? (Attr){"branches", ATTR_FUNCTION, true,
                                                       choice->count, .functions = functions}
                                              : function_attr("f", functions),
                        function_attr("else_branch", functions + 1)};
  const char *op = !op_has(step->def, OP_IS_FUNCTION) ? step->op
                   : op_has(step->def, OP_STATEFUL)   ? "StatefulPartitionedCall"
                                                      : "PartitionedCall";
  const Term *outputs = extend_node(backward, op, NO_TERMS, (Attrs){attrs, 1 + is_if},
                                    (Terms){choice->kept.items, choice->kept.count});
  for (const Branch *branch = choice->branches;
       outputs && branch < choice->branches + choice->count; branch++) {
    for (int i = 0; i < branch->derivative.feeds.count; i++) {
      if (!branch->arguments[i]) branch->arguments[i] = *outputs++;
    }
  }
}

static bool open_choice(Choice *choice, const FunctionRef *functions) {
  Sheet *sheet = choice->backward->sheet;
  choice->branches = SHEET_NEW(sheet, Branch, choice->count);
  for (int i = 0; i < choice->count && !sheet->has_failed; i++)
    open_branch(choice, &choice->branches[i], &functions[i]);
  give_out_needs(choice);
  return !sheet->has_failed;
}

static const Gradient *gradients_of(Sheet *sheet, const Branch *branch, const Term *arguments) {
  return derivative_apply(sheet, &branch->derivative, arguments, branch->derivative.gradients,
                          branch->copy.parameters.count);
}

// Such a function takes the call's inputs and then its outputs' gradients.
static void call_gradient_function(Backward *backward, const FunctionRef *function) {
  Sheet *sheet = backward->sheet;
  const Step *step = backward->step;
  const Terms seeds = rule_all_dy(backward, NULL);
  Term *arguments = terms_create(sheet, step->input_count + seeds.count);
  const Graph *body = find_body(sheet, step->library, function);
  if (!body) return;
  for (int i = 0; i < step->input_count + seeds.count; i++)
    arguments[i] = i < step->input_count ? backward->x[i] : seeds.items[i - step->input_count];
  const Terms results =
      replay_body(sheet, body, step->library, (Terms){arguments, step->input_count + seeds.count});
  if (results.count != step->input_count) {
    SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "'%s' must give %d gradients, but gives %d",
               function->name, step->input_count, results.count);
    return;
  }
  for (int i = 0; i < results.count; i++) give_checked(backward, i, results.items[i]);
}

static void call(Backward *backward) {
  const Step *step = backward->step;
  const FunctionRef callee = called_function(step->def, step->attrs);
  const Function *function = library_find(step->library, callee.name);
  if (function && function_gradient(function)) {
    call_gradient_function(backward, &(FunctionRef){function_gradient(function), callee.attrs});
    return;
  }
  Choice choice = {backward, .count = 1};
  if (!open_choice(&choice, &callee)) return;
  const Gradient *gradients =
      gradients_of(backward->sheet, choice.branches, choice.branches->arguments);
  for (int i = 0; gradients && i < step->input_count; i++) backward->dx[i] = gradients[i];
}

// The gradient of this input in some branch, or NULL if none has one.
static Term sample_gradient(const Choice *choice, int parameter) {
  for (int i = 0; i < choice->count; i++) {
    const Term gradient = choice->branches[i].derivative.gradients[parameter].values;
    if (gradient) return gradient;
  }
  return NULL;
}

typedef struct {
  const Choice *choice;
  int branch, output_count;
} Arm;

// Stand-ins hid the shapes of what the node gives out. In here they hold again.
static const Term *with_known_shapes(Sheet *sheet, const Branch *branch) {
  const ValueList *feeds = &branch->derivative.feeds;
  Term *arguments = terms_create(sheet, feeds->count);
  for (int i = 0; arguments && i < feeds->count; i++) {
    const Shape *shape = value_shape(feeds->items[i]);
    const Term given = arguments[i] = branch->arguments[i];
    if (shape->rank > 0 && !shape_equal(shape, term_static_shape(given)))
      arguments[i] = OP_WITH("EnsureShape", ATTRS(shape_attr("shape", shape)), given);
  }
  return arguments;
}

static void go_back_through(Sheet *sheet, const void *context, const Term *inputs, Term *outputs) {
  (void)inputs;
  const Arm *arm = context;
  const Backward *backward = arm->choice->backward;
  const Branch *branch = &arm->choice->branches[arm->branch];
  const Gradient *gradients = gradients_of(sheet, branch, with_known_shapes(sheet, branch));
  for (int i = 0; gradients && i < branch->copy.parameters.count; i++) {
    const Term sample = sample_gradient(arm->choice, i), x = backward->x[1 + i];
    if (sample)
      *outputs++ = gradients[i].values ? gradient_dense(gradients[i], x) : zero_gradient(x, sample);
  }
}

// Tries each branch from the arm's on. The last is taken if no other is.
static void choose(Sheet *sheet, const void *context, const Term *inputs, Term *outputs) {
  const Arm *arm = context, rest = {arm->choice, arm->branch + 1, arm->output_count};
  if (rest.branch == arm->choice->count) {
    go_back_through(sheet, arm, inputs, outputs);
    return;
  }
  const Backward *backward = arm->choice->backward;
  const Term index = term_int(sheet, arm->branch);
  const Term is_taken =
      RULE_MATH(backward, rule_attr(backward, "branches") ? "a == index" : "ToBool(a)", index);
  const Term *results = term_cond(is_taken, (TermBody){go_back_through, arm},
                                  (TermBody){choose, &rest}, arm->output_count);
  for (int i = 0; results && i < arm->output_count; i++) outputs[i] = results[i];
}

static void branch_over(Backward *backward, const FunctionRef *functions, int count) {
  Choice choice = {backward, .count = count, .first_input = 1};
  if (!open_choice(&choice, functions)) return;
  const int parameter_count = backward->step->input_count - 1;
  Arm first = {.choice = &choice};
  for (int i = 0; i < parameter_count; i++)
    first.output_count += sample_gradient(&choice, i) != NULL;
  Term *outputs = terms_create(backward->sheet, first.output_count);
  if (!outputs || !first.output_count) return;
  choose(backward->sheet, &first, NULL, outputs);
  for (int i = 0; i < parameter_count; i++) {
    if (sample_gradient(&choice, i)) backward->dx[1 + i].values = *outputs++;
  }
}

static void if_else(Backward *backward) {
  const FunctionRef functions[] = {*rule_attr(backward, "then_branch")->function,
                                   *rule_attr(backward, "else_branch")->function};
  branch_over(backward, functions, 2);
}

static void one_of(Backward *backward) {
  const Attr *branches = rule_attr(backward, "branches");
  branch_over(backward, branches->functions, branches->count);
}

// A side that no gradient came to gives zeros when it is the one taken.
static void switch_to(Backward *backward) {
  Term sides[2];
  for (int i = 0; i < 2; i++) sides[i] = rule_dy(backward, i);
  backward->dx[0].values = OP("Merge", sides[0], sides[1]);
}

// The output of the Switch that opens the side that the value is on, or one without a node.
static Value side_of(Value value) {
  for (int depth = 0; value.node;) {
    const Node *node = value.node;
    if (node_is(node, "Switch") && !depth--) return value;
    if (node_is(node, "NextIteration")) break;
    depth += node_is(node, "Merge");
    value = node->input_count ? node->inputs[0]
                              : (Value){node->control_count ? node->controls[0] : NULL, 0};
  }
  return (Value){0};
}

static void merge(Backward *backward) {
  Sheet *sheet = backward->sheet;
  for (int i = 0; i < backward->step->input_count; i++) {
    if (!backward->wants[i]) continue;
    const Value side = side_of(backward->x[i]->operand.value);
    if (!side.node) {
      SHEET_FAIL(sheet, CODE_UNIMPLEMENTED, "input %d does not come from a Switch", i);
      return;
    }
    const Term sides = OP("Switch", backward->dy[0], term_of_value(sheet, side.node->inputs[1]));
    backward->dx[i].values = term_output(sides, side.index);
  }
}

static const Rule rules[] = {
    {"PartitionedCall StatefulPartitionedCall", .write = call},
    {"If StatelessIf", .write = if_else},
    {"Case StatelessCase", .write = one_of},
    {"While StatelessWhile", .write = differentiate_loop},
    {"Switch", .write = switch_to},
    {"Merge", .write = merge},
};

const Rules control_rules = {rules, COUNT_OF(rules)};
