// Special functions. Digamma and zeta use recurrence up to where their asymptotic series hold.
#include "kernels/pointwise/special.h"

#include <math.h>

#include "base/macros.h"

// The Bernoulli numbers B2, B4 and so on.
static const double bernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,    5.0 / 66,
                                   -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798};

enum { SERIES_START = 12, MOST_ZETA_TERMS = 1 << 20 };

double digamma(double x) {
  double sum = 0;
  if (x <= 0) {
    if (x == floor(x)) return NAN;
    sum = -M_PI / tan(M_PI * (x - round(x)));
    x = 1 - x;
  }
  while (x < SERIES_START) sum -= 1 / x++;
  const double inverse_square = 1 / (x * x);
  double series = 0;
  for (int k = COUNT_OF(bernoulli); k > 0; k--) {
    series = (series + bernoulli[k - 1] / (2 * k)) * inverse_square;
  }
  return sum + log(x) - 0.5 / x - series;
}

double zeta(double x, double q) {
  if (x == 1) return INFINITY;
  if (!(x > 1) || !(q > -MOST_ZETA_TERMS)) return NAN;
  if (q <= 0 && q == floor(q)) return fmod(x, 2) == 0 ? INFINITY : NAN;
  double sum = 0;
  for (int i = 0; i < SERIES_START || q < SERIES_START; i++) sum += pow(q++, -x);
  const double last = pow(q, -x);
  if (last == 0) return sum;
  sum += last * (q / (x - 1) + 0.5);
  double term = last * x / (2 * q);
  for (int k = 1; k <= COUNT_OF(bernoulli); k++) {
    sum += bernoulli[k - 1] * term;
    term *= (x + 2 * k - 1) * (x + 2 * k) / ((2 * k + 1) * (2 * k + 2) * q * q);
  }
  return sum;
}

double polygamma(double order, double x) {
  if (order < 0 || order != floor(order)) return NAN;
  if (order == 0) return digamma(x);
  return (fmod(order, 2) == 0 ? -1 : 1) * tgamma(order + 1) * zeta(order + 1, x);
}

// Solves erf(x) = y for y in [0, 1], by Halley's method. `tail` is 1 - y, without its rounding.
static double solve_erf(double y, double tail) {
  if (!(tail > 0)) return tail == 0 ? INFINITY : NAN;
  const double t = sqrt(-2 * log(tail / 2));
  // The tail's first guess is formula 26.2.22 of Abramowitz and Stegun.
  double x = y < 0.5 ? y / M_2_SQRTPI
                     : (t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t))) / M_SQRT2;
  for (int i = 0; i < 3; i++) {
    const double step = (y < 0.5 ? erf(x) - y : tail - erfc(x)) / (M_2_SQRTPI * exp(-x * x));
    x -= step / (1 + x * step);
  }
  return x;
}

double inverse_erf(double y) { return copysign(solve_erf(fabs(y), 1 - fabs(y)), y); }

double normal_quantile(double probability) {
  const double y = 2 * probability - 1;
  return copysign(M_SQRT2 * solve_erf(fabs(y), 2 * MIN(probability, 1 - probability)), y);
}
