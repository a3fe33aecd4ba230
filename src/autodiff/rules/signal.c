// Rules for Fourier transforms.
#include "autodiff/rule.h"
#include "base/macros.h"

// Fills the last axis up with zeros.
static Term with_length(Term x, Term length) {
  return MATH("Pad(x, Pad([[0, length - shape(x)[-1]]], [[rank(x) - 1, 0], [0, 0]]))", x, length);
}

static void real_transform(Backward *backward) {
  const Term length = rule_formula(backward, "b[0]"),
             spectrum = with_length(backward->dy[0], length);
  const Term signal =
      RULE_MATH(backward, "cast(IFFT(spectrum), a) * cast(length, a)", spectrum, length);
  backward->dx[0].values = with_length(signal, rule_formula(backward, "shape(a)[-1]"));
}

// Each bin but the first and the middle one also stands for its mirror image.
static void inverse_real_transform(Backward *backward) {
  const Term length = rule_formula(backward, "b[0]");
  const Term uses = MATH("SelectV2(FloorMod(Range(0, length + 1, 2), length) == 0, 1, 2)", length);
  const Term spectrum =
      RULE_MATH(backward, "RFFT(dy, b, ...) * cast(uses, a) / cast(length, a)", uses, length);
  backward->dx[0].values = with_length(spectrum, rule_formula(backward, "shape(a)[-1]"));
}

static const Rule rules[] = {
    {"FFT", .dx = {"IFFT(dy) * cast(shape(a)[-1], a)"}},
    {"IFFT", .dx = {"FFT(dy) / cast(shape(a)[-1], a)"}},
    {"FFT2D", .dx = {"IFFT2D(dy) * cast(Prod(shape(a)[-2:], 0), a)"}},
    {"IFFT2D", .dx = {"FFT2D(dy) / cast(Prod(shape(a)[-2:], 0), a)"}},
    {"FFT3D", .dx = {"IFFT3D(dy) * cast(Prod(shape(a)[-3:], 0), a)"}},
    {"IFFT3D", .dx = {"FFT3D(dy) / cast(Prod(shape(a)[-3:], 0), a)"}},
    {"RFFT", .write = real_transform},
    {"IRFFT", .write = inverse_real_transform},
};

const Rules signal_rules = {rules, COUNT_OF(rules)};
