// Finds rules, and helps to write them.
#include "autodiff/rule.h"

#include <stdalign.h>
#include <stdio.h>

#include "base/macros.h"

enum { MOST_RULES = 512, MOST_VARIABLES = 16 };

static Map rules_by_op;
static const char *ruled_ops[MOST_RULES + 1];

// The index lives in static memory, so it cannot fail and needs no freeing.
static void index_rules(void) {
  static const Rules *const families[] = {&array_rules,     &control_rules,   &image_rules,
                                          &list_rules,      &matrix_rules,    &network_rules,
                                          &pointwise_rules, &reduction_rules, &signal_rules};
  static alignas(8) char memory[MOST_RULES * 320];
  Arena arena = arena_over(memory, sizeof memory);
  int count = 0;
  for (int i = 0; i < COUNT_OF(families); i++) {
    const Rule *rules = families[i]->rules;
    for (const Rule *rule = rules; rule < rules + families[i]->count; rule++) {
      for (const char *next = rule->ops; *next && count < MOST_RULES; next += *next == ' ') {
        const Bytes op = {next, strcspn(next, " ")};
        ruled_ops[count++] = arena_text(&arena, op);
        map_put(&rules_by_op, &arena, op, (void *)rule);
        next += op.size;
      }
    }
  }
}

static Once indexing = ONCE_INITIALIZER;

const Rule *rule_find(const char *op) {
  run_once(&indexing, index_rules);
  return map_get(&rules_by_op, bytes_of(op));
}

const char *rule_op_at(int index) {
  run_once(&indexing, index_rules);
  return ruled_ops[MIN(index, MOST_RULES)];
}

Term rule_math(const Backward *backward, const char *formula, const char *names, Terms terms) {
  static const char own_names[] = "y,dy,a,b,c,d,e,";
  Term variables[MOST_VARIABLES] = {backward->y[0], backward->dy[0]};
  int count = 2;
  for (int i = 0; i < MOST_FORMULAS; i++)
    variables[count++] = i < backward->step->input_count ? backward->x[i] : NULL;
  for (int i = 0; i < terms.count && count < MOST_VARIABLES; i++)
    variables[count++] = terms.items[i];
  char all_names[160];
  if (*names) snprintf(all_names, sizeof all_names, "%s%s", own_names, names);
  return term_math(formula, *names ? all_names : own_names, (Terms){variables, count},
                   backward->step->attrs);
}

Term rule_dy(const Backward *backward, int output) {
  return backward->dy[output] ? backward->dy[output] : OP("ZerosLike", backward->y[output]);
}

Terms rule_all_dy(const Backward *backward, Term last) {
  const int count = backward->step->output_count;
  Term *all = terms_create(backward->sheet, count + 1);
  if (!all) return NO_TERMS;
  for (int i = 0; i < count; i++) all[i] = rule_dy(backward, i);
  all[count] = last;
  return (Terms){all, count + (last != NULL)};
}

Term sum_to_shape(Term gradient, Term x) {
  const Shape *shape = term_static_shape(x);
  if (shape_is_known(shape) && shape_equal(shape, term_static_shape(gradient))) return gradient;
  const Term wanted = term_shape(x);
  return MATH("Reshape(Sum(gradient, BroadcastGradientArgs(wanted, shape(gradient))), wanted)",
              gradient, wanted);
}
