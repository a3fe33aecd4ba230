// The rules of kernels/update.h that optimizers use, as formulas.
#include "runtime/libtensorflow/updates.h"

#include "base/macros.h"
#include "builder/body.h"
#include "builder/term.h"
#include "kernels/update.h"

// The terms that formulas know: the variable, its slots, the gradient, a temporary, and the
// coefficients in their order.
enum {
  X,
  A,
  B,
  C,
  G,
  T,
  FIRST_COEFFICIENT,
  TERM_COUNT = FIRST_COEFFICIENT + COEFFICIENT_POWER + 1
};
static const char term_names[] =
    "x, a, b, c, g, t, rate, direct_rate, shrinkage, momentum, gain, rho, rho_rest, epsilon, "
    "root_epsilon, l1, l2, l2_shrinkage, power";

typedef struct {
  int target;
  const char *formula;
} Assignment;

enum { MOST_ASSIGNMENTS = 6 };

#define FOLLOW_SQUARE(mean, value) "rho * " #mean " + rho_rest * Square(" #value ")"
#define FIRST_MOMENT "a + (g - a) * gain"
#define SECOND_MOMENT "b + (Square(g) - b) * rho_rest"
#define ADAM_STEP(squares) "x - (rate * a + direct_rate * g) / (Sqrt(" #squares ") + epsilon)"

static const Assignment rules[][MOST_ASSIGNMENTS] = {
    [RULE_DESCENT] = {{X, "x - rate * g"}},
    [RULE_MOMENTUM] = {{A, "momentum * a + gain * g"}, {X, "x - (rate * a + direct_rate * g)"}},
    [RULE_ADAM] = {{A, FIRST_MOMENT}, {B, SECOND_MOMENT}, {X, ADAM_STEP(b)}},
    [RULE_AMSGRAD] = {{A, FIRST_MOMENT},
                      {B, SECOND_MOMENT},
                      {C, "Maximum(c, b)"},
                      {X, ADAM_STEP(c)}},
    [RULE_ADAMAX] = {{A, FIRST_MOMENT},
                     {B, "Maximum(rho * b, Abs(g))"},
                     {X, "x - rate * a / (b + epsilon)"}},
    [RULE_ADAGRAD] = {{A, "a + rho_rest * g * g"},
                      {X, "x - rate * g / (Sqrt(a + root_epsilon) + epsilon)"}},
    [RULE_ADADELTA] = {{A, FOLLOW_SQUARE(a, g)},
                       {T, "Sqrt(b + root_epsilon) * g / Sqrt(a + root_epsilon)"},
                       {B, FOLLOW_SQUARE(b, t)},
                       {X, "x - rate * t"}},
    [RULE_RMSPROP] = {{A, FOLLOW_SQUARE(a, g)}, {X, "x - rate * g / Sqrt(a + root_epsilon)"}},
    [RULE_RMSPROP_MOMENTUM] = {{A, FOLLOW_SQUARE(a, g)},
                               {B, "momentum * b + rate * g / Sqrt(a + root_epsilon)"},
                               {X, "x - b"}},
    [RULE_RMSPROP_CENTERED] = {{A, "rho * a + rho_rest * g"},
                               {B, FOLLOW_SQUARE(b, g)},
                               {C, "momentum * c + rate * g / Sqrt(b - a * a + root_epsilon)"},
                               {X, "x - c"}},
    [RULE_FTRL] =
        {{T, "Pow(a, power)"},
         {A, "a + g * g"},
         {B, "b + ((g + 2 * l2_shrinkage * x) * direct_rate - (Pow(a, power) - t) / rate * x)"},
         {X, "DivNoNan(Minimum(Maximum(b, -l1), l1) - b, Pow(a, power) / rate + 2 * l2)"}},
};

static void assign(Term *terms, Assignment assignment) {
  terms[assignment.target] =
      term_math(assignment.formula, term_names, (Terms){terms, TERM_COUNT}, NO_ATTRS);
}

// `inputs` are the node's. Sixteen-bit floats are updated as float32, as they are by the kernel.
static void record_update(const Node *node, Sheet *sheet, const Term *inputs) {
  const UpdateRule rule = (UpdateRule)node_attr(node, "rule")->integer;
  const int count = rule_array_count(rule);
  const Term rows = node->input_count > count + 2 ? inputs[count + 2] : NULL;
  const DType stored = term_type(inputs[count + 1]);
  const DType type = stored == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT;
  const Attrs of_stored = ATTRS(type_attr("dtype", stored));
  const Term coefficients =
      OP_WITH("Unpack", ATTRS(int_attr("num", COEFFICIENT_COUNT)), term_cast(inputs[count], type));
  Term terms[TERM_COUNT] = {[G] = term_cast(inputs[count + 1], type)};
  for (int i = FIRST_COEFFICIENT; i < TERM_COUNT; i++)
    terms[i] = term_output(coefficients, i - FIRST_COEFFICIENT);
  for (int i = 0; i < count; i++) {
    terms[i] = term_cast(rows ? OP_WITH("ResourceGather", of_stored, inputs[i], rows)
                              : OP_WITH("ReadVariableOp", of_stored, inputs[i]),
                         type);
  }
  // Rows may repeat, so what is added to them is the step from zero. Their rules never read x.
  assign(terms, (Assignment){X, rows ? "ZerosLike(x)" : "x - x * shrinkage"});
  for (const Assignment *next = rules[rule]; next->formula; next++) assign(terms, *next);
  for (int i = 0; i < count && !sheet->has_failed; i++) {
    const Term value = term_cast(terms[i], stored);
    if (rows) {
      OP(i == X ? "ResourceScatterAdd" : "ResourceScatterUpdate", inputs[i], rows, value);
    } else {
      OP("AssignVariableOp", inputs[i], value);
    }
  }
}

static bool run_body(void *context, Builder *builder, const Operand *const *operands,
                     Operand *outputs, Error *error) {
  (void)outputs;
  const Node *node = context;
  Sheet sheet;
  sheet_open(&sheet, builder, error);
  Term *inputs = terms_create(&sheet, node->input_count);
  for (int i = 0; inputs && i < node->input_count; i++) inputs[i] = term_of(&sheet, operands[i]);
  if (inputs) record_update(node, &sheet, inputs);
  return sheet_close(&sheet);
}

const Function *update_function(const Node *node, Library *library, Error *error) {
  Parameter parameters[MOST_UPDATED + 3];
  for (int i = 0; i < node->input_count; i++)
    parameters[i] = (Parameter){value_type(node->inputs[i]), shape_unknown(UNKNOWN), NULL};
  Arena arena = {0};
  const Body body = {run_body, (void *)node, node->input_count, 0};
  const Canvas *canvas = body_record(NULL, body, parameters, NULL, &arena, error);
  const Function *function =
      canvas ? library_add_graph(library, canvas->graph, "beck_update", error) : NULL;
  arena_free(&arena);
  return function;
}
