// Recognises the activations that graphs spell with several ops.
#include "optimize/activations.h"

#include <math.h>

#include "base/macros.h"
#include "optimize/passes.h"

bool node_as_activation(const Node *node, Activation *activation) {
  static const char *const ops[ACTIVATION_COUNT] = {
      [ACTIVATION_RELU] = "Relu", [ACTIVATION_RELU6] = "Relu6",
      [ACTIVATION_ELU] = "Elu",   [ACTIVATION_LEAKY_RELU] = "LeakyRelu",
      [ACTIVATION_TANH] = "Tanh", [ACTIVATION_SIGMOID] = "Sigmoid"};
  if (node->output_count != 1 || node->outputs[0].type != DT_FLOAT) return false;
  if (node_is(node, "_Activation")) {
    *activation = (Activation){(ActivationKind)node_attr(node, "kind")->integer, 0};
    return true;
  }
  for (ActivationKind kind = 0; kind < ACTIVATION_COUNT; kind++) {
    if (!ops[kind] || !node_is(node, ops[kind])) continue;
    *activation =
        (Activation){kind, kind == ACTIVATION_LEAKY_RELU ? node_attr(node, "alpha")->real : 0};
    return true;
  }
  return false;
}

// Most activations are polynomials in x and in one function, the core, of another polynomial in x.
// Libraries group the terms in many ways, so the polynomials are compared by their values.
typedef struct {
  const char *core;
  double argument[4];  // The coefficients of 1, x, x^2 and x^3.
  double of_x, of_core, of_product;
  ActivationKind kind;
} Form;

static const Form forms[] = {
    {"Sigmoid", {0, 1}, 0, 0, 1, ACTIVATION_SWISH},
    {"Erf", {0, M_SQRT1_2}, 0.5, 0, 0.5, ACTIVATION_GELU},
    {"Erfc", {0, -M_SQRT1_2}, 0, 0, 0.5, ACTIVATION_GELU},
    {"Tanh", {0, 0.797884560803, 0, 0.797884560803 * 0.044715}, 0.5, 0, 0.5, ACTIVATION_GELU_TANH},
    {"Relu6", {3, 1}, 0, 1.0 / 6, 0, ACTIVATION_HARD_SIGMOID},
    {"Relu6", {3, 1}, 0, 0, 1.0 / 6, ACTIVATION_HARD_SWISH},
    {"_Activation", {0, 1}, 0, 0, 1, ACTIVATION_HARD_SWISH},  // Of a hard sigmoid.
};

enum { CORE_DEPTH = 4, POLYNOMIAL_DEPTH = 6 };

// Numbers that stand for two values.
typedef struct {
  Value x, core;
  double at_x, at_core;
} Sample;

// NaN unless the value is a number that adds no axes to `other`.
static double number_beside(Value value, Value other) {
  double number;
  const bool fits = value_shape(value)->rank <= MAX(value_shape(other)->rank, 0);
  return fits && value_as_number(value, &number) ? number : NAN;
}

static bool is_arithmetic(const Node *node) {
  return node_is(node, "Mul") || node_is(node, "AddV2") || node_is(node, "Sub") ||
         node_is(node, "Neg") || node_is(node, "Square") ||
         (node_is(node, "RealDiv") && value_is_constant(node->inputs[1]));
}

// NaN unless the value is a polynomial in the sample's two.
static double evaluate(Value value, const Sample *sample, int depth) {
  if (value_equal(value, sample->x)) return sample->at_x;
  if (value_equal(value, sample->core)) return sample->at_core;
  if (value_is_constant(value)) return number_beside(value, sample->x);
  const Node *node = value.node;
  if (depth == 0 || !is_arithmetic(node)) return NAN;
  const double a = evaluate(node->inputs[0], sample, depth - 1);
  if (isnan(a) || node->input_count == 1) return node_is(node, "Neg") ? -a : a * a;
  const double b = evaluate(node->inputs[1], sample, depth - 1);
  return node_is(node, "Mul")     ? a * b
         : node_is(node, "AddV2") ? a + b
         : node_is(node, "Sub")   ? a - b
                                  : a / b;
}

static bool agrees(Value value, const Sample *sample, double expected) {
  return fabs(evaluate(value, sample, POLYNOMIAL_DEPTH) - expected) <= 5e-7 * fabs(expected);
}

static bool has_form(Value result, Value core, Value x, const Form *form) {
  static const double points[][2] = {
      {2.3, 0.81}, {-0.7, 0.37}, {1e-9, 4.9}, {7e4, 1e-9}, {1e-9, 1e-9}};
  for (int i = 0; i < COUNT_OF(points); i++) {
    const double t = points[i][0], g = points[i][1], *k = form->argument;
    const Sample sample = {x, core, t, g};
    if (!agrees(core.node->inputs[0], &sample, k[0] + t * (k[1] + t * (k[2] + t * k[3]))) ||
        !agrees(result, &sample, form->of_x * t + form->of_core * g + form->of_product * t * g)) {
      return false;
    }
  }
  return true;
}

// Tries each value on the way up from the core's argument as x.
static bool replace_form(Rewriter *rewriter, Value result, Value core, const Form *form) {
  const Attr *kind = node_attr(core.node, "kind");
  if (kind && kind->integer != ACTIVATION_HARD_SIGMOID) return false;
  Value x = core.node->inputs[0];
  for (int depth = 0; !has_form(result, core, x, form); depth++) {
    if (depth == POLYNOMIAL_DEPTH || !is_arithmetic(x.node)) return false;
    x = x.node->inputs[x.node->input_count == 2 && value_is_constant(x.node->inputs[0])];
  }
  replace(rewriter, result,
          emit(rewriter, "_Activation", VALUES(x), ATTRS(int_attr("kind", form->kind))));
  return true;
}

// Looks for the core among the terms of `value`.
static bool search_core(Rewriter *rewriter, Value result, Value value, int depth) {
  if (value_is_constant(value)) return false;
  const Node *node = value.node;
  if (is_arithmetic(node)) {
    for (int i = 0; depth > 0 && i < node->input_count; i++) {
      if (search_core(rewriter, result, node->inputs[i], depth - 1)) return true;
    }
    return false;
  }
  for (int i = 0; i < COUNT_OF(forms); i++) {
    if (node_is(node, forms[i].core) && replace_form(rewriter, result, value, &forms[i]))
      return true;
  }
  return false;
}

static bool is_bound(const Node *node, const char *type, int input, double bound) {
  return node_is(node, type) && number_beside(node->inputs[input], node->inputs[0]) == bound;
}

// max(x, slope * x), for a slope between 0 and 1.
static Value as_leaky_relu(Rewriter *rewriter, const Node *node) {
  for (int i = 0; i < 2; i++) {
    const Node *product = producer(node->inputs[1 - i], "Mul");
    const Value x = node->inputs[i];
    if (!product || !value_equal(product->inputs[0], x)) continue;
    const double slope = number_beside(product->inputs[1], x);
    if (slope > 0 && slope < 1) {
      return emit(rewriter, "LeakyRelu", VALUES(x), ATTRS(float_attr("alpha", (float)slope)));
    }
  }
  return (Value){0};
}

// Gives a value without a node unless the node is a rectifier made of bounds.
static Value as_rectifier(Rewriter *rewriter, const Node *node) {
  const Value x = node->inputs[0];
  const bool is_rectified = producer(x, "Relu") || producer(x, "Relu6");
  if (is_bound(node, "ClipByValue", 1, 0) && is_bound(node, "ClipByValue", 2, 6)) {
    return emit(rewriter, "Relu6", VALUES(is_rectified ? x.node->inputs[0] : x), NO_ATTRS);
  }
  if (is_bound(node, "Minimum", 1, 6) && is_rectified) {
    return emit(rewriter, "Relu6", VALUES(x.node->inputs[0]), NO_ATTRS);
  }
  if (is_bound(node, "Maximum", 1, 0)) {
    if (is_rectified) return x;
    const bool is_capped = is_bound(x.node, "Minimum", 1, 6);
    return emit(rewriter, is_capped ? "Relu6" : "Relu", VALUES(is_capped ? x.node->inputs[0] : x),
                NO_ATTRS);
  }
  return node_is(node, "Maximum") ? as_leaky_relu(rewriter, node) : (Value){0};
}

static void recognise_activation(Rewriter *rewriter, Node *node) {
  if (node->input_count < 2 || node->output_count != 1 || node->outputs[0].type != DT_FLOAT ||
      node->facts[0].is_constant) {
    return;
  }
  const Value result = node_output(node, 0);
  if (is_arithmetic(node)) {
    search_core(rewriter, result, result, CORE_DEPTH);
    return;
  }
  const Value rectifier = as_rectifier(rewriter, node);
  if (rectifier.node) replace(rewriter, result, rectifier);
}

bool recognise_activations(Graph *graph, Error *error) {
  return rewrite_graph(graph, recognise_activation, error);
}
