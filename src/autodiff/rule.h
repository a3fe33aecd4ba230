// Gradient rules. Each is written once, over terms, and serves graphs and tapes. Ranks and
// dimensions may be unknown, so rules compute with shape(x), which the engine folds when it plans.
#pragma once

#include "autodiff/history.h"

// One step of the way back.
struct Backward {
  Sheet *sheet;
  const Step *step;
  Canvas *canvas;     // Of the step's node, or NULL.
  const Term *x, *y;  // Its inputs and outputs.
  const Term *dy;     // NULL for an output that no gradient came to. At least one is there.
  const bool *wants;  // For each input.
  Gradient *dx;       // For the rule to set. It may leave those that are not wanted.
};

typedef enum {
  // Each gradient is summed down to its input's shape.
  BROADCASTS = 1 << 0,
  // The formulas see the conjugates of complex inputs and outputs.
  ANALYTIC = 1 << 1,
  // The first output's gradient is the first input's, and stays sparse if it is.
  PASSES = 1 << 2,
} RuleFlags;

enum { MOST_FORMULAS = 5 };

// A rule with neither formulas, a function nor flags says that no gradient flows through the op.
typedef struct {
  const char *ops;                // Separated by spaces.
  const char *dx[MOST_FORMULAS];  // One for each input, or NULL. See rule_math.
  unsigned flags;
  void (*write)(Backward *backward);  // Comes after the formulas.
} Rule;

typedef struct {
  const Rule *rules;
  int count;
} Rules;

extern const Rules array_rules, control_rules, image_rules, list_rules, matrix_rules, network_rules,
    pointwise_rules, reduction_rules, signal_rules;

// NULL when the op has none.
const Rule *rule_find(const char *op);

// The name of each op that has a rule, and NULL past the last.
const char *rule_op_at(int index);

// A formula in the step's inputs `a` to `e`, its first output `y`, and that output's gradient `dy`,
// with the step's attributes for `...`. RULE_MATH adds variables, as MATH takes them.
Term rule_math(const Backward *backward, const char *formula, const char *names, Terms terms);
#define RULE_MATH(backward, formula, ...) \
  rule_math(backward, formula, #__VA_ARGS__, TERMS(__VA_ARGS__))

static inline Term rule_formula(const Backward *backward, const char *formula) {
  return rule_math(backward, formula, "", NO_TERMS);
}

// Sets an input's gradient from a formula, if it is wanted.
#define GIVE(backward, input, ...)                                                                 \
  do {                                                                                             \
    if ((backward)->wants[input]) (backward)->dx[input].values = RULE_MATH(backward, __VA_ARGS__); \
  } while (0)

// NULL when the op does not declare it.
static inline const Attr *rule_attr(const Backward *backward, const char *name) {
  return attrs_find(backward->step->attrs, name);
}

static inline bool rule_flag(const Backward *backward, const char *name) {
  const Attr *attr = rule_attr(backward, name);
  return attr && attr->boolean;
}

// An output's gradient, with zeros if none came.
Term rule_dy(const Backward *backward, int output);

// All of them and then `last`, unless that is NULL. None once anything has failed.
Terms rule_all_dy(const Backward *backward, Term last);

// Undoes the broadcasting of `x`.
Term sum_to_shape(Term gradient, Term x);
