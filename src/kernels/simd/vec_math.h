// Elementary functions on vectors of floats. Each is within a few units in the last place unless it
// says otherwise, and passes NaN through. The polynomials are minimax fits.
#pragma once

#include <float.h>
#include <math.h>

#include "kernels/activation.h"
#include "kernels/simd/simd.h"

typedef uint32_t VecBits __attribute__((vector_size(sizeof(Vec))));

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

// The highest power's coefficient comes first.
ALWAYS_INLINE Vec vec_polynomial(Vec x, const float *coefficients, int count) {
  Vec sum = vec_splat(coefficients[0]);
#pragma GCC unroll 16
  for (int i = 1; i < count; i++) sum = vec_fma(sum, x, vec_splat(coefficients[i]));
  return sum;
}
#define VEC_POLYNOMIAL(x, coefficients) vec_polynomial(x, coefficients, COUNT_OF(coefficients))

ALWAYS_INLINE Vec vec_clamp(Vec x, float low, float high) {
  return vec_min(vec_splat(high), vec_max(vec_splat(low), x));
}

ALWAYS_INLINE Vec vec_copysign(Vec magnitude, Vec sign) {
  return (Vec)(((VecInt)magnitude & INT32_MAX) | ((VecInt)sign & INT32_MIN));
}

// Splits x in [-87.5, 89] into n ln 2 + r. Gives r, and sets `half_scale` to 2^(n - 1), which stays
// finite at the top of the range and is 0 at the bottom.
ALWAYS_INLINE Vec vec_reduce_exponent(Vec x, Vec *half_scale) {
  const float shifter = 0x1.8p23F + 126;  // Leaves the biased exponent in the sum's lowest bits.
  const Vec shifted = vec_fma(x, vec_splat(1.44269504F), vec_splat(shifter));
  const Vec n = shifted - shifter;
  *half_scale = (Vec)((VecBits)shifted << 23);
  return vec_fma(n, vec_splat(-LN2_LOW), vec_fma(n, vec_splat(-LN2_HIGH), x));
}

// vec_exp for x up to 89, such as a softmax has.
ALWAYS_INLINE Vec vec_exp_bounded(Vec x) {
  static const float twice_exp[] = {0.0165805668F, 0.0837961956F, 0.333352744F,
                                    0.999982954F,  1.9999994F,    2};
  Vec half_scale;
  const Vec r = vec_reduce_exponent(vec_max(vec_splat(-87.5F), x), &half_scale);
  return VEC_POLYNOMIAL(r, twice_exp) * half_scale;
}

// e^r - 1 for the r of vec_reduce_exponent, and its `half_scale`.
ALWAYS_INLINE Vec vec_reduced_expm1(Vec x, Vec *half_scale) {
  static const float tail[] = {0.00138825178F, 0.00836653821F, 0.0416672006F, 0.166665435F,
                               0.49999997F};
  const Vec r = vec_reduce_exponent(vec_max(vec_splat(-87.5F), x), half_scale);
  return vec_fma(VEC_POLYNOMIAL(r, tail), r * r, r);
}

// Closer than vec_exp_bounded. Results below 2e-38 are 0, because subnormal numbers are slow.
ALWAYS_INLINE Vec vec_exp(Vec x) {
  Vec half_scale;
  const Vec excess = vec_reduced_expm1(vec_min(vec_splat(89), x), &half_scale);
  return vec_fma(excess, vec_splat(2), vec_splat(2)) * half_scale;
}

// (e^x - 1) / 2, for x up to 89.
ALWAYS_INLINE Vec vec_half_expm1(Vec x) {
  Vec half_scale;
  const Vec excess = vec_reduced_expm1(x, &half_scale);
  return vec_fma(excess, half_scale, half_scale - 0.5F);
}

ALWAYS_INLINE Vec vec_expm1(Vec x) { return 2 * vec_half_expm1(vec_min(vec_splat(89), x)); }

ALWAYS_INLINE Vec vec_log(Vec x) {
  static const float tail[] = {0.0873257369F, -0.143069103F, 0.149184257F, -0.165706038F,
                               0.199620441F,  -0.250017524F, 0.333339512F, -0.499999911F};
  const uint32_t root_half = 0x3f3504f3;
  const VecInt is_tiny = x < FLT_MIN;
  // x = (1 + f) 2^n, with 1 + f between the roots of 1/2 and 2.
  const VecBits bits = (VecBits)vec_select(is_tiny, x * 0x1p23F, x) - root_half;
  const Vec n = __builtin_convertvector(((VecInt)bits >> 23) - (is_tiny & 23), Vec);
  const Vec f = (Vec)((bits & 0x7fffff) + root_half) - 1;
  const Vec low = vec_fma(VEC_POLYNOMIAL(f, tail), f * f, n * LN2_LOW) + f;
  const Vec special = vec_select(x == 0, vec_splat(-INFINITY), (Vec)((VecInt)x | (x < 0)));
  return vec_select((x > 0) & (x < INFINITY), vec_fma(n, vec_splat(LN2_HIGH), low), special);
}

ALWAYS_INLINE Vec vec_log1p(Vec x) {
  const Vec sum = 1 + x, lost = (x - (sum - 1)) / sum;
  return vec_log(sum) + vec_select((sum > 0) & (sum < INFINITY), lost, vec_splat(0));
}

ALWAYS_INLINE Vec vec_rsqrt(Vec x) {
#if defined(HAS_ESTIMATES)
  const Vec y = vec_estimate_rsqrt(x), error = vec_fma(-(x * y), y, vec_splat(1));
  const Vec refined = vec_fma(y * error, vec_fma(error, vec_splat(0.375F), vec_splat(0.5F)), y);
  return vec_select(error > -1, refined, y);  // The estimates of zero and infinity are exact.
#else
  return 1 / vec_sqrt(x);
#endif
}

#define VEC_SINCOS_LIMIT 8192.0F

// For x no larger in size than VEC_SINCOS_LIMIT. These two polynomials are Taylor series.
ALWAYS_INLINE void vec_sincos(Vec x, Vec *sine, Vec *cosine) {
  // Pi / 2 in parts, all but the last so short that their products with the quadrant are exact.
  static const float right_angle[] = {0x1.92p0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F};
  static const float odd[] = {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6};
  static const float even[] = {1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1};
  const Vec shifted = vec_fma(x, vec_splat(0.636619772F), vec_splat(0x1.8p23F));
  const Vec n = 0x1.8p23F - shifted;
  const VecBits quadrant = (VecBits)shifted;
  Vec r = x;
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) r = vec_fma(n, vec_splat(right_angle[i]), r);
  const Vec square = r * r, near_cosine = VEC_POLYNOMIAL(square, even);
  const Vec near_sine = vec_fma(VEC_POLYNOMIAL(square, odd), square * r, r);
  const VecInt swaps = (quadrant & 1) != 0;
  *sine = (Vec)((VecBits)vec_select(swaps, near_cosine, near_sine) ^ (quadrant & 2) << 30);
  *cosine = (Vec)((VecBits)vec_select(swaps, near_sine, near_cosine) ^ ((quadrant + 1) & 2) << 30);
}

// For a size up to 1/2 this is its arc sine. Above, it is half of its arc cosine.
ALWAYS_INLINE Vec vec_small_arc(Vec size) {
  static const float odd[] = {0.042218592F, 0.0241475869F, 0.0454771034F, 0.0749524161F,
                              0.166667536F};
  const Vec half_rest = vec_fma(size, vec_splat(-0.5F), vec_splat(0.5F));
  const Vec square = vec_min(size * size, half_rest);
  const Vec sine = vec_min(size, vec_sqrt(half_rest));
  return vec_fma(VEC_POLYNOMIAL(square, odd), square * sine, sine);
}

ALWAYS_INLINE Vec vec_asin(Vec x) {
  const Vec size = vec_abs(x), arc = vec_small_arc(size);
  const Vec steep = vec_fma(arc, vec_splat(-2), vec_splat(1.57079633F));
  return vec_copysign(vec_select(size < 0.5F, arc, steep), x);
}

ALWAYS_INLINE Vec vec_acos(Vec x) {
  const Vec size = vec_abs(x), arc = vec_small_arc(size);
  const Vec steep = vec_select(x < 0, 3.14159265F - 2 * arc, 2 * arc);
  return vec_select(size < 0.5F, 1.57079633F - vec_copysign(arc, x), steep);
}

ALWAYS_INLINE Vec vec_atan2(Vec y, Vec x) {
  static const float odd[] = {0.00292069325F, -0.0163679309F, 0.0432118662F, -0.0755221471F,
                              0.106660046F,   -0.142110556F,  0.199937731F,  -0.333331525F};
  const Vec rise = vec_abs(y), run = vec_abs(x);
  const VecInt is_steep = rise > run;
  const Vec ratio = vec_select(is_steep, run, rise) / vec_select(is_steep, rise, run);
  // Two zeros or two infinities have no ratio.
  const Vec t = vec_select(rise == run, vec_select(run == 0, run, vec_splat(1)), ratio);
  const Vec in_octant = vec_fma(VEC_POLYNOMIAL(t * t, odd), t * t * t, t);
  const Vec in_quadrant = vec_select(is_steep, 1.57079633F - in_octant, in_octant);
  return vec_copysign(vec_select((VecInt)x < 0, 3.14159265F - in_quadrant, in_quadrant), y);
}

// With x = r - n ln 2, e^-x is 2^n (c - r) / (c + r) for c = r coth(r / 2). That needs only three
// terms, and its division is the sigmoid's own.
ALWAYS_INLINE Vec vec_sigmoid(Vec x) {
  static const float even[] = {-0.00276668137F, 0.166666125F, 2};
  const float shifter = 0x1.8p23F + 127;
  const Vec near = vec_clamp(x, -88.5F, 87.5F);
  const Vec shifted = vec_fma(near, vec_splat(-1.44269504F), vec_splat(shifter));
  const Vec n = shifted - shifter, scale = (Vec)((VecBits)shifted << 23);
#ifdef __FP_FAST_FMAF
  const Vec r = vec_fma(n, vec_splat(LN2_HIGH + LN2_LOW), near);
#else
  const Vec r = vec_fma(n, vec_splat(LN2_LOW), vec_fma(n, vec_splat(LN2_HIGH), near));
#endif
  const Vec c = VEC_POLYNOMIAL(r * r, even);
  return (c + r) / vec_fma(c - r, scale, c + r);
}

ALWAYS_INLINE Vec vec_softplus(Vec x) {
  return vec_max(vec_splat(0), x) + vec_log1p(vec_exp_bounded(-vec_abs(x)));
}

// x above(x^2) / below(x^2), for a function that levels off at 1. The ratio passes 1 before `end`.
ALWAYS_INLINE Vec vec_saturating(Vec x, float end, const float *above, const float *below,
                                 int count) {
  const Vec near = vec_clamp(x, -end, end), square = near * near;
  return vec_clamp(
      near * vec_polynomial(square, above, count) / vec_polynomial(square, below, count), -1, 1);
}

ALWAYS_INLINE Vec vec_smooth_tanh(Vec x) {
  static const float above[] = {1.34197933e-8F, 2.06612403e-5F, 0.00349899451F, 0.133839786F, 1};
  static const float below[] = {7.8047168e-7F, 0.000329103612F, 0.0258902013F, 0.46717301F, 1};
  return vec_saturating(x, 10, above, below, COUNT_OF(above));
}

// From 8 on it is exactly 1, as in TensorFlow, so that a saturated unit has no gradient.
ALWAYS_INLINE Vec vec_tanh(Vec x) { return vec_smooth_tanh(vec_select(vec_abs(x) < 8, x, x + x)); }

ALWAYS_INLINE Vec vec_erf(Vec x) {
  static const float above[] = {2.04198136e-6F, 0.000284807378F, 0.00377955404F,
                                0.0527901165F,  0.190782547F,    1.12837911F};
  static const float below[] = {3.80041201e-5F, 0.00116519933F, 0.0149973277F,
                                0.114256993F,   0.502409339F,   1};
  return vec_saturating(x, 4.2F, above, below, COUNT_OF(above));
}

// The relative error grows to 4e-6 as the result nears the smallest float.
ALWAYS_INLINE Vec vec_erfc(Vec x) {
  static const float scaled[] = {-0.0590689853F, 0.284575075F,   -0.487200141F,
                                 0.27806741F,    -0.0266258251F, 0.202686936F,
                                 0.243103743F,   0.282375306F,   0.282086432F};
  const Vec t = 2 / (2 + vec_abs(x));
  const Vec upper = t * VEC_POLYNOMIAL(t, scaled) * vec_exp_bounded(-x * x);
  return vec_select(x < 0, 2 - upper, upper);
}

// relu(x) - |x| P(X > |x|), for a standard normal X. For negative x the error is below 1e-7, but is
// not small in relation to the result.
ALWAYS_INLINE Vec vec_gelu(Vec x) {
  static const float log2_tail[] = {-1.42574129e-6F,  2.29198686e-5F, -0.000110326022F,
                                    -0.000313302386F, 0.00728247641F, -0.0526372865F,
                                    -0.459166646F,    -1.1511091F,    -1};
  static const float two_to_the[] = {0.00132647261F, 0.00967151299F, 0.0555073358F,
                                     0.240222424F,   0.693147004F,   1};
  const float shifter = 0x1.8p23F + 127;
  const Vec size = vec_min(vec_splat(12), vec_abs(x));
  const Vec power = vec_max(vec_splat(-127), VEC_POLYNOMIAL(size, log2_tail)),
            shifted = power + shifter;
  const Vec scaled_size = size * (Vec)((VecBits)shifted << 23);
  return vec_fma(-scaled_size, VEC_POLYNOMIAL(power - (shifted - shifter), two_to_the),
                 vec_max(vec_splat(0), x));
}

// x (1 + tanh(u)) / 2 is x sigmoid(2u), for u = sqrt(2 / pi) (x + 0.044715 x^3).
ALWAYS_INLINE Vec vec_gelu_tanh(Vec x) {
  return x * vec_sigmoid(x * vec_fma(x * x, vec_splat(0.0713548163F), vec_splat(1.59576912F)));
}

ALWAYS_INLINE Vec vec_elu(Vec x) { return vec_select(x < 0, 2 * vec_half_expm1(x), x); }

ALWAYS_INLINE Vec vec_hard_sigmoid(Vec x) { return vec_clamp(x + 3, 0, 6) * (1.0F / 6); }

// Large unless the kind is a constant. Over many values, activation_apply is as fast.
ALWAYS_INLINE Vec vec_activate(Vec x, Activation activation) {
  switch (activation.kind) {
    case ACTIVATION_RELU: return vec_max(vec_splat(0), x);
    case ACTIVATION_RELU6: return vec_clamp(x, 0, 6);
    case ACTIVATION_LEAKY_RELU: return vec_select(x > 0, x, x * activation.slope);
    case ACTIVATION_ELU: return vec_elu(x);
    case ACTIVATION_SIGMOID: return vec_sigmoid(x);
    case ACTIVATION_TANH: return vec_tanh(x);
    case ACTIVATION_SWISH: return x * vec_sigmoid(x);
    case ACTIVATION_HARD_SIGMOID: return vec_hard_sigmoid(x);
    case ACTIVATION_HARD_SWISH: return x * vec_hard_sigmoid(x);
    case ACTIVATION_GELU: return vec_gelu(x);
    case ACTIVATION_GELU_TANH: return vec_gelu_tanh(x);
    default: return x;
  }
}
