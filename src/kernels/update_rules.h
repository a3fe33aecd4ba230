// The update rules over `Real`, which the includer defines, along with REAL_MATH(name) for its
// functions of <math.h>, and EACH(count) for a loop over `i`.
#pragma once

#include <math.h>

#include "base/macros.h"
#include "kernels/update.h"

typedef struct {
  Real x, a, b, c;
} Element;

#define K(name) k[COEFFICIENT_##name]

ALWAYS_INLINE Real root(Real x) { return REAL_MATH(sqrt)(x); }
ALWAYS_INLINE Real sign(Real x) { return x > 0 ? (Real)1 : x < 0 ? (Real)-1 : (Real)0; }
ALWAYS_INLINE Real toward_zero(Real x, Real by) { return x - MIN(MAX(x, -by), by); }

ALWAYS_INLINE Real follow_square(Real mean, Real value, const Real *k) {
  return K(RHO) * mean + K(RHO_REST) * (value * value);
}

ALWAYS_INLINE Real proximal(Real x, Real g, Real rate, const Real *k) {
  return toward_zero(x - rate * g, rate * K(L1)) / (1 + rate * K(L2));
}

// DIRECT_RATE scales the gradient in the linear term, and RATE the powers.
ALWAYS_INLINE Element ftrl(Element e, Real g, const Real *k, bool takes_root) {
  const Real sum = e.a + g * g;
  const Real before = takes_root ? root(e.a) : REAL_MATH(pow)(e.a, K(POWER));
  const Real after = takes_root ? root(sum) : REAL_MATH(pow)(sum, K(POWER));
  e.b += (g + 2 * K(L2_SHRINKAGE) * e.x) * K(DIRECT_RATE) - (after - before) / K(RATE) * e.x;
  const Real excess = toward_zero(e.b, K(L1));
  const Real x = -excess / (after / K(RATE) + 2 * K(L2));
  return (Element){excess == 0 ? 0 : x, sum, e.b, 0};
}

ALWAYS_INLINE Element step(UpdateRule rule, bool takes_root, Element e, Real g, const Real *k) {
  e.x -= e.x * K(SHRINKAGE);
  switch (rule) {
    case RULE_DESCENT: e.x -= K(RATE) * g; break;
    case RULE_MOMENTUM:
      e.a = K(MOMENTUM) * e.a + K(GAIN) * g;
      e.x -= K(RATE) * e.a + K(DIRECT_RATE) * g;
      break;
    case RULE_ADAM:
    case RULE_AMSGRAD:
      e.a += (g - e.a) * K(GAIN);
      e.b += (g * g - e.b) * K(RHO_REST);
      e.c = rule == RULE_ADAM ? e.b : MAX(e.c, e.b);
      e.x -= (K(RATE) * e.a + K(DIRECT_RATE) * g) / (root(e.c) + K(EPSILON));
      break;
    case RULE_ADAMAX:
      e.a += (g - e.a) * K(GAIN);
      e.b = MAX(K(RHO) * e.b, REAL_MATH(fabs)(g));
      e.x -= K(RATE) * e.a / (e.b + K(EPSILON));
      break;
    case RULE_ADAGRAD:
      e.a += K(RHO_REST) * g * g;
      e.x -= K(RATE) * g / (root(e.a + K(ROOT_EPSILON)) + K(EPSILON));
      break;
    case RULE_ADADELTA: {
      e.a = follow_square(e.a, g, k);
      const Real change = root(e.b + K(ROOT_EPSILON)) * g / root(e.a + K(ROOT_EPSILON));
      e.b = follow_square(e.b, change, k);
      e.x -= K(RATE) * change;
      break;
    }
    case RULE_RMSPROP:
    case RULE_RMSPROP_MOMENTUM: {
      e.a = follow_square(e.a, g, k);
      const Real change = K(RATE) * g / root(e.a + K(ROOT_EPSILON));
      e.b = rule == RULE_RMSPROP ? change : K(MOMENTUM) * e.b + change;
      e.x -= e.b;
      break;
    }
    case RULE_RMSPROP_CENTERED:
      e.a = K(RHO) * e.a + K(RHO_REST) * g;
      e.b = follow_square(e.b, g, k);
      e.c = K(MOMENTUM) * e.c + K(RATE) * g / root(e.b - e.a * e.a + K(ROOT_EPSILON));
      e.x -= e.c;
      break;
    case RULE_FTRL: return ftrl(e, g, k, takes_root);
    case RULE_PROXIMAL_DESCENT: e.x = proximal(e.x, g, K(RATE), k); break;
    case RULE_PROXIMAL_ADAGRAD:
      e.a += g * g;
      e.x = proximal(e.x, g, K(RATE) / root(e.a), k);
      break;
    case RULE_DUAL_AVERAGING:
      e.a += g;
      e.b += g * g;
      e.x = -K(RATE) * toward_zero(e.a, K(L1)) / (K(L2) * K(RATE) + root(e.b));
      break;
    case RULE_ADD_SIGN:
    case RULE_POWER_SIGN: {
      e.a += (g - e.a) * K(GAIN);
      const Real agreement = K(SIGN_DECAY) * sign(g) * sign(e.a);
      e.x -= K(RATE) * g *
             (rule == RULE_ADD_SIGN ? K(BASE) + agreement : REAL_MATH(exp)(K(BASE) * agreement));
      break;
    }
  }
  return e;
}

ALWAYS_INLINE void update_element(UpdateRule rule, bool takes_root, Real *x, Real *a, Real *b,
                                  Real *c, const Real *gradient, int64_t i, const Real *k) {
  const int used = rule_array_count(rule);
  const Element old = {x[i], used > 1 ? a[i] : 0, used > 2 ? b[i] : 0, used > 3 ? c[i] : 0};
  const Element e = step(rule, takes_root, old, gradient[i], k);
  x[i] = e.x;
  if (used > 1) a[i] = e.a;
  if (used > 2) b[i] = e.b;
  if (used > 3) c[i] = e.c;
}

ALWAYS_INLINE void sweep(UpdateRule rule, bool takes_root, const Update *update, int64_t start,
                         const Real *gradient, int64_t count) {
  Real k[COEFFICIENT_COUNT], *arrays[MOST_UPDATED] = {0};
  for (int i = 0; i < COEFFICIENT_COUNT; i++) k[i] = (Real)update->coefficients[i];
  for (int i = 0; i < rule_array_count(rule); i++) arrays[i] = (Real *)update->arrays[i] + start;
  Real *x = arrays[0], *a = arrays[1], *b = arrays[2], *c = arrays[3];
  EACH(count) update_element(rule, takes_root, x, a, b, c, gradient, i, k);
}
