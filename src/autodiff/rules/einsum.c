// An input's gradient is the contraction of the output's gradient with the other input.
#include "autodiff/rules/einsum.h"

#include <stdio.h>

#include "base/c_locale.h"

// An operand's part of the equation. No valid one is longer.
typedef struct {
  char text[MAX_RANK + sizeof "..."];
} Subscript;

static void append(Subscript *subscript, char label) {
  const size_t length = strlen(subscript->text);
  if (length + 1 < sizeof subscript->text) subscript->text[length] = label;
}

static bool has_ellipsis(const Subscript *subscript) { return strchr(subscript->text, '.'); }

static void parse(const char *equation, Subscript inputs[2], Subscript *output) {
  Subscript *current = inputs;
  for (; *equation; equation++) {
    if (*equation == ',') current = &inputs[1];
    if (*equation == '>') current = output;
    if (!strchr(",-> ", *equation)) append(current, *equation);
  }
}

// "..." if wanted, and then once each the labels that `among` has too.
static Subscript distinct(bool wants_ellipsis, const Subscript *subscript, const char *among) {
  Subscript result = {0};
  for (int i = 0; wants_ellipsis && i < 3; i++) append(&result, '.');
  for (const char *label = subscript->text; *label; label++) {
    if (*label != '.' && strchr(among, *label) && !strchr(result.text, *label))
      append(&result, *label);
  }
  return result;
}

// Spells the ellipsis with `count` letters that the equation lacks.
static Subscript spell_out(const Subscript *subscript, int count, const char *equation) {
  Subscript result = {0};
  for (const char *label = subscript->text; *label; label++) {
    if (*label != '.') append(&result, *label);
    for (char letter = 'A'; *label == '.' && count > 0 && letter <= 'z'; letter++) {
      if (!is_ascii_letter((char)letter) || strchr(equation, letter)) continue;
      append(&result, letter);
      count--;
    }
  }
  return result;
}

// `second` may be NULL.
static Term contract(Term first, const Subscript *of_first, Term second, const Subscript *of_second,
                     const Subscript *result) {
  if (!second && same_text(of_first->text, result->text)) return first;
  char equation[3 * sizeof(Subscript) + sizeof ",->"];
  snprintf(equation, sizeof equation, "%s%s%s->%s", of_first->text, second ? "," : "",
           second ? of_second->text : "", result->text);
  return term_op("Einsum", (Terms){(const Term[]){first, second}, second ? 2 : 1},
                 ATTRS(string_attr("equation", equation)));
}

static Term gradient_of(const Backward *backward, int index) {
  const char *equation = rule_attr(backward, "equation")->string.data;
  Subscript inputs[2] = {0}, output = {0};
  parse(equation, inputs, &output);
  const Subscript own = inputs[index];
  Subscript others = inputs[!index];
  const int rank = term_static_shape(backward->y[0])->rank;
  if (!has_ellipsis(&own) && has_ellipsis(&output) &&
      rank >= 0) {  // One product then sums it away.
    const int count = rank - ((int)strlen(output.text) - 3);
    others = spell_out(&others, count, equation);
    output = spell_out(&output, count, equation);
  }
  char elsewhere[2 * sizeof(Subscript)];
  snprintf(elsewhere, sizeof elsewhere, "%s%s", output.text, others.text);
  const Subscript shared = distinct(has_ellipsis(&output), &own, elsewhere);
  const Subscript all = distinct(has_ellipsis(&output), &own, own.text);
  const Subscript plain = distinct(has_ellipsis(&own), &own, own.text);
  const Term other = backward->step->input_count > 1 ? backward->x[!index] : NULL;
  Term gradient = contract(backward->dy[0], &output, other, &others, &shared);
  const bool has_own_labels = !same_text(shared.text, all.text);
  if (has_own_labels || has_ellipsis(&output)) {
    const Term filled =
        term_apply(backward->y[0]->sheet, "OnesLike", TERMS(backward->x[index]), NO_ATTRS);
    const Term ones = contract(filled, &own, NULL, NULL, &plain);
    if (has_own_labels) gradient = contract(gradient, &shared, ones, &plain, &all);
    gradient = sum_to_shape(gradient, ones);
  }
  return contract(gradient, &plain, NULL, NULL, &own);
}

void differentiate_einsum(Backward *backward) {
  for (int i = 0; i < backward->step->input_count && i < 2; i++) {
    if (backward->wants[i]) backward->dx[i].values = gradient_of(backward, i);
  }
}
