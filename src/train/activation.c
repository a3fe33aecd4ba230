// Keras's activations, as formulas that the engine's passes recognise.
#include "train/activation.h"

#include "train/settings.h"

typedef struct {
  KindHead head;
  const char *formula;  // Of x, and of its one setting, a.
  const char *variant;  // In its place when that setting is true, or a number other than 1.
} ActivationKind;

static const ActivationKind activations[] = {
    {{"linear", ""}, .formula = "x"},
    {{"relu", ""}, .formula = "Relu(x)"},
    {{"relu6", ""}, .formula = "Relu6(x)"},
    {{"leaky_relu", "negative_slope: float = 0.2"}, .formula = NULL},
    {{"elu", "alpha: float = 1"}, "Elu(x)", "SelectV2(x > 0, x, Elu(x) * a)"},
    {{"celu", "alpha: float = 1"}, .formula = "Relu(x) + Expm1(Minimum(x, 0) / a) * a"},
    {{"selu", ""}, .formula = "Selu(x)"},
    {{"gelu", "approximate: bool = false"},
     "x * 0.5 * (Erf(x / 1.4142135623730951) + 1)",
     "x * 0.5 * (Tanh((x + Pow(x, 3) * 0.044715) * 0.7978845608028654) + 1)"},
    {{"sigmoid", ""}, .formula = "Sigmoid(x)"},
    {{"hard_sigmoid", ""}, .formula = "Relu6(x + 3) / 6"},
    {{"keras2_hard_sigmoid", ""}, .formula = "Minimum(Maximum(x * 0.2 + 0.5, 0), 1)"},
    {{"log_sigmoid", ""}, .formula = "-Softplus(-x)"},
    {{"tanh", ""}, .formula = "Tanh(x)"},
    {{"hard_tanh", ""}, .formula = "Minimum(Maximum(x, -1), 1)"},
    {{"tanh_shrink", ""}, .formula = "x - Tanh(x)"},
    {{"silu", ""}, .formula = "x * Sigmoid(x)"},
    {{"swish", ""}, .formula = "x * Sigmoid(x)"},
    {{"hard_silu", ""}, .formula = "x * Relu6(x + 3) / 6"},
    {{"hard_swish", ""}, .formula = "x * Relu6(x + 3) / 6"},
    {{"mish", ""}, .formula = "x * Tanh(Softplus(x))"},
    {{"softplus", ""}, .formula = "Softplus(x)"},
    {{"softsign", ""}, .formula = "Softsign(x)"},
    {{"squareplus", "b: float = 4"}, .formula = "(x + Sqrt(Square(x) + a)) / 2"},
    {{"hard_shrink", "threshold: float = 0.5"}, .formula = "x * cast(Abs(x) > a, x)"},
    {{"soft_shrink", "threshold: float = 0.5"}, .formula = "Relu(x - a) - Relu(-x - a)"},
    {{"exponential", ""}, .formula = "Exp(x)"},
    {{"softmax", ""}, .formula = "Softmax(x)"},
    {{"log_softmax", ""}, .formula = "LogSoftmax(x)"},
};

Term term_activate(Term x, const char *text) {
  Sheet *sheet = x->sheet;
  if (sheet->has_failed) return &sheet->failure;
  Attrs settings;
  const ActivationKind *kind =
      KIND_READ(activations, "activation", text, &settings, &sheet->arena, sheet->error);
  if (!kind) return sheet_check(sheet, false), &sheet->failure;
  const Attr *setting = settings.count ? settings.items : &(Attr){.kind = ATTR_BOOL};
  if (!kind->formula) return OP_WITH("LeakyRelu", ATTRS(float_attr("alpha", setting->real)), x);
  const bool is_flag = setting->kind == ATTR_BOOL;
  const Term a = is_flag ? NULL : term_real(sheet, setting->real);
  const bool varies = kind->variant && (is_flag ? setting->boolean : setting->real != 1);
  return MATH(varies ? kind->variant : kind->formula, x, a);
}
