// Rules for element-wise ops.
#include "autodiff/rule.h"
#include "base/macros.h"

// The exponent has no gradient where the base has no logarithm.
static void exponent_of_pow(Backward *backward) {
  if (!backward->wants[1]) return;
  const bool is_complex = dtype_in(term_type(backward->x[0]), DTYPES_COMPLEX);
  const Term has_log = rule_formula(backward, is_complex ? "a != 0" : "a > 0");
  GIVE(backward, 1, "dy * y * Log(SelectV2(has_log, a, 1))", has_log);
}

static void add_n(Backward *backward) {
  for (int i = 0; i < backward->step->input_count; i++) backward->dx[i].values = backward->dy[0];
}

// Within its range, a quantizer counts as the identity.
static void quantize(Backward *backward) {
  const char *op = backward->step->op;
  const Term dx =
      rule_formula(backward, strstr(op, "V4") ? "QuantizeAndDequantizeV4Grad(dy, a, b, c, ...)"
                             : strstr(op, "PerChannel")
                                 ? "FakeQuantWithMinMaxVarsPerChannelGradient(dy, a, b, c, ...)"
                                 : "FakeQuantWithMinMaxVarsGradient(dy, a, b, c, ...)");
  for (int i = 0; i < 3; i++) backward->dx[i].values = term_output(dx, i);
}

// Sqrt(cast(-1, z)) is the imaginary unit.
static const Rule rules[] = {
    {.ops = "Ceil Floor FloorDiv Rint Round TruncateDiv"},
    {"Sign", .dx = {"ZerosLike(dy)"}},
    {"Neg", .dx = {"-dy"}},
    {"Abs", .dx = {"dy * Sign(a)"}},
    {"Square", .dx = {"dy * (a * 2)"}, ANALYTIC},
    {"Sqrt", .dx = {"SqrtGrad(y, dy)"}},
    {"Rsqrt", .dx = {"RsqrtGrad(y, dy)"}},
    {"Reciprocal Inv", .dx = {"ReciprocalGrad(y, dy)"}},
    {"Exp", .dx = {"dy * y"}, ANALYTIC},
    {"Expm1", .dx = {"dy * Exp(a)"}, ANALYTIC},
    {"Log", .dx = {"dy / a"}, ANALYTIC},
    {"Log1p", .dx = {"dy / (1 + a)"}, ANALYTIC},
    {"Sin", .dx = {"dy * Cos(a)"}, ANALYTIC},
    {"Cos", .dx = {"-dy * Sin(a)"}, ANALYTIC},
    {"Tan", .dx = {"dy / Square(Cos(a))"}, ANALYTIC},
    {"Asin", .dx = {"dy / Sqrt(1 - a * a)"}, ANALYTIC},
    {"Acos", .dx = {"-dy / Sqrt(1 - a * a)"}, ANALYTIC},
    {"Atan", .dx = {"dy / (1 + a * a)"}, ANALYTIC},
    {"Sinh", .dx = {"dy * Cosh(a)"}, ANALYTIC},
    {"Cosh", .dx = {"dy * Sinh(a)"}, ANALYTIC},
    {"Tanh", .dx = {"TanhGrad(y, dy)"}, ANALYTIC},
    {"Asinh", .dx = {"dy / Cosh(y)"}, ANALYTIC},
    {"Acosh", .dx = {"dy / Sinh(y)"}, ANALYTIC},
    {"Atanh", .dx = {"dy / (1 - a * a)"}, ANALYTIC},
    {"Sigmoid", .dx = {"SigmoidGrad(y, dy)"}, ANALYTIC},
    {"Erf", .dx = {"dy * 1.1283791670955126 * Exp(-a * a)"}},  // 2 / sqrt(pi)
    {"Erfc", .dx = {"dy * -1.1283791670955126 * Exp(-a * a)"}},
    {"Erfinv", .dx = {"dy * 0.886226925452758 * Exp(y * y)"}},      // sqrt(pi) / 2
    {"Ndtri", .dx = {"dy * 2.5066282746310002 * Exp(y * y / 2)"}},  // sqrt(2 pi)
    {"Lgamma", .dx = {"dy * Digamma(a)"}},
    {"Digamma", .dx = {"dy * Polygamma(1, a)"}},
    {"Polygamma", .dx = {NULL, "dy * Polygamma(a + 1, b)"}, BROADCASTS},

    {"Relu", .dx = {"ReluGrad(dy, y)"}},
    {"Relu6", .dx = {"Relu6Grad(dy, y)"}},
    {"LeakyRelu", .dx = {"LeakyReluGrad(dy, a, ...)"}},
    {"Elu", .dx = {"EluGrad(dy, y)"}},
    {"Selu", .dx = {"SeluGrad(dy, y)"}},
    {"Softplus", .dx = {"dy * Sigmoid(a)"}},
    {"Softsign", .dx = {"SoftsignGrad(dy, a)"}},

    {"SqrtGrad", .dx = {"-conj(dy / a) * y", "SqrtGrad(conj(a), dy)"}},
    {"RsqrtGrad", .dx = {"conj(dy * a * a) * b * -1.5", "RsqrtGrad(conj(a), dy)"}},
    {"ReciprocalGrad InvGrad", .dx = {"conj(dy * a) * b * -2", "ReciprocalGrad(conj(a), dy)"}},
    {"TanhGrad", .dx = {"dy * b * a * -2", "TanhGrad(a, dy)"}, ANALYTIC},
    {"SigmoidGrad", .dx = {"dy * b * (1 - a * 2)", "SigmoidGrad(a, dy)"}, ANALYTIC},
    {"ReluGrad", .dx = {"ReluGrad(dy, b)", "ZerosLike(b)"}},
    {"Relu6Grad", .dx = {"Relu6Grad(dy, b)", "ZerosLike(b)"}},
    {"LeakyReluGrad", .dx = {"LeakyReluGrad(dy, b, ...)", "ZerosLike(b)"}},
    {"EluGrad", .dx = {"EluGrad(dy, b)", "SelectV2(b < 0, dy * a, 0)"}},
    {"SeluGrad", .dx = {"SeluGrad(dy, b)", "SelectV2(b < 0, dy * a, 0)"}},
    {"SoftplusGrad", .dx = {"SoftplusGrad(dy, b)", "SigmoidGrad(Sigmoid(b), dy * a)"}},
    {"SoftsignGrad", .dx = {"SoftsignGrad(dy, b)", "dy * y * Sign(b) * -2 / (1 + Abs(b))"}},

    {"Add AddV2", .dx = {"dy", "dy"}, BROADCASTS},
    {"AddN AccumulateNV2", .write = add_n},
    {"Sub", .dx = {"dy", "-dy"}, BROADCASTS},
    {"Mul", .dx = {"dy * b", "dy * a"}, BROADCASTS | ANALYTIC},
    {"MulNoNan", .dx = {"MulNoNan(dy, b)", "MulNoNan(a, dy)"}, BROADCASTS | ANALYTIC},
    {"Div RealDiv", .dx = {"dy / b", "dy * (-y / b)"}, BROADCASTS | ANALYTIC},
    {"DivNoNan", .dx = {"DivNoNan(dy, b)", "dy * DivNoNan(-y, b)"}, BROADCASTS | ANALYTIC},
    {"FloorMod", .dx = {"dy", "-dy * FloorDiv(a, b)"}, BROADCASTS},
    {"Pow", .dx = {"dy * b * Pow(a, b - 1)"}, BROADCASTS | ANALYTIC, exponent_of_pow},
    {"SquaredDifference", .dx = {"dy * 2 * (a - b)", "dy * 2 * (b - a)"}, BROADCASTS},
    {"Atan2", .dx = {"dy * b / (a * a + b * b)", "-dy * a / (a * a + b * b)"}, BROADCASTS},
    {"Xlogy", .dx = {"dy * Xlogy(cast(a != 0, a), b)", "dy * Xdivy(a, b)"}, BROADCASTS | ANALYTIC},
    {"Xlog1py", .dx = {"dy * Xlog1py(cast(a != 0, a), b)", "dy * Xdivy(a, b + 1)"},
     BROADCASTS | ANALYTIC},
    {"Xdivy", .dx = {"dy * Xdivy(cast(a != 0, a), b)", "dy * Xdivy(-a, b * b)"},
     BROADCASTS | ANALYTIC},
    {"NextAfter", .dx = {"dy", "ZerosLike(dy)"}, BROADCASTS},
    {"Maximum", .dx = {"SelectV2(a >= b, dy, 0)", "SelectV2(a >= b, 0, dy)"}, BROADCASTS},
    {"Minimum", .dx = {"SelectV2(a <= b, dy, 0)", "SelectV2(a <= b, 0, dy)"}, BROADCASTS},
    {"ClipByValue",
     .dx = {"SelectV2(LogicalOr(a < b, a > c), 0, dy)", "SelectV2(a < b, dy, 0)",
            "SelectV2(a > c, dy, 0)"},
     BROADCASTS},
    {"Select", .dx = {NULL, "Select(a, dy, ZerosLike(dy))", "Select(a, ZerosLike(dy), dy)"}},
    {"SelectV2", .dx = {NULL, "SelectV2(a, dy, 0)", "SelectV2(a, 0, dy)"}, BROADCASTS},

    {"Cast Real", .dx = {"cast(dy, a)"}},
    {"Conj", .dx = {"Conj(dy)"}},
    {"Imag", .dx = {"cast(dy, a) * Sqrt(cast(-1, a))"}},
    {"Angle", .dx = {"cast(dy, a) * Sqrt(cast(-1, a)) / a"}, ANALYTIC},
    {"ComplexAbs", .dx = {"DivNoNan(cast(dy, a) * a, cast(y, a))"}},
    {"Complex", .dx = {"cast(dy, a)", "cast(-dy * Sqrt(cast(-1, dy)), b)"}, BROADCASTS},

    {"QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3", .flags = PASSES},
    {"QuantizeAndDequantizeV4 FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
     .write = quantize},
    {"FakeQuantWithMinMaxArgs", .dx = {"FakeQuantWithMinMaxArgsGradient(dy, a, ...)"}},
    {"QuantizeAndDequantizeV4Grad", .dx = {"QuantizeAndDequantizeV4Grad(dy, b, c, d, ...)"}},
};

const Rules pointwise_rules = {rules, COUNT_OF(rules)};
