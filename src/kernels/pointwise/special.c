// Special functions. Digamma and zeta use recurrence up to where their asymptotic series hold.
#include "kernels/pointwise/special.h"

#include <float.h>
#include <math.h>

#include "base/macros.h"
#include "base/pace.h"

// The Bernoulli numbers B2, B4 and so on.
static const double bernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,    5.0 / 66,
                                   -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798};

enum { SERIES_START = 12 };

double log_add(double a, double b) {
  const double larger = a > b ? a : b, smaller = a > b ? b : a;
  return smaller == -INFINITY ? larger : larger + log1p(exp(smaller - larger));
}

double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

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

// For x above 1 and q above 0.
static double zeta_series(double x, double q) {
  double sum = 0;
  for (int i = 0; i < SERIES_START; i++) sum += pow(q++, -x);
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

double zeta(double x, double q) {
  if (x == 1) return INFINITY;
  if (!(x > 1) || isnan(q)) return NAN;
  if (q > 0) return zeta_series(x, q);
  if (q == floor(q)) return fmod(x, 2) == 0 ? INFINITY : NAN;
  if (x != floor(x)) return NAN;
  // The terms below zero mirror those from 1 - fraction up to -q.
  const double fraction = q - floor(q), sign = fmod(x, 2) == 0 ? 1 : -1;
  return zeta_series(x, fraction) + sign * zeta_series(x, ceil(q) - q) -
         sign * zeta_series(x, 1 - q);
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

// These expansions need some multiple of the root of their parameters.
enum { MOST_TERMS = 1 << 16 };

// One element can take a millisecond, so those with a large parameter heed the interrupt.
static bool gives_up(double parameter) { return parameter > 1000 && must_stop(); }

// A continued fraction b0 + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method.
typedef struct {
  double value, numerators, denominators;  // The last two are ratios from one term to the next.
} Fraction;

static double not_zero(double x) { return fabs(x) < 1e-300 ? 1e-300 : x; }

// False once a term no longer matters.
static bool extend(Fraction *fraction, double a, double b) {
  fraction->numerators = not_zero(b + a / fraction->numerators);
  fraction->denominators = 1 / not_zero(b + a * fraction->denominators);
  const double change = fraction->numerators * fraction->denominators;
  fraction->value *= change;
  return fabs(change - 1) > 2 * DBL_EPSILON;
}

double incomplete_gamma(double a, double x, bool is_upper) {
  if (x == 0 && !is_upper) return 0;
  if (!(a > 0 && x >= 0) || gives_up(a)) return NAN;
  if (x == 0 || isinf(x) || isinf(a)) return (x > a) != is_upper;
  const double scale = exp(a * log(x) - x - log_gamma(a));
  if (x < a + 1) {
    double term = 1 / a, sum = term;
    for (int n = 1; n < MOST_TERMS && term > sum * DBL_EPSILON; n++) sum += term *= x / (a + n);
    return is_upper ? 1 - scale * sum : scale * sum;
  }
  Fraction fraction = {x + 1 - a, x + 1 - a, 0};
  for (int n = 1; n < MOST_TERMS && extend(&fraction, n * (a - n), x + 1 - a + 2 * n);) n++;
  return is_upper ? scale / fraction.value : 1 - scale / fraction.value;
}

// For an x that is not far above the mean.
static double lower_beta(double a, double b, double x) {
  Fraction fraction = {1, 1, 0};
  for (int m = 0; m < MOST_TERMS; m++) {
    const double n = a + 2 * m;
    if (m > 0) extend(&fraction, m * (b - m) * x / ((n - 1) * n), 1);
    if (!extend(&fraction, -(a + m) * (a + b + m) * x / (n * (n + 1)), 1)) break;
  }
  return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) /
         (a * fraction.value);
}

double incomplete_beta(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1) || gives_up(a + b)) return NAN;
  if (x == 0 || x == 1) return x;
  return x < (a + 1) / (a + b + 2) ? lower_beta(a, b, x) : 1 - lower_beta(b, a, 1 - x);
}

// The power series, or from 20 on the asymptotic one.
double scaled_bessel(int order, double x) {
  const double size = fabs(x);
  const bool is_far = size >= 20;
  double term = 1, sum = 1;
  for (int k = 1; fabs(term) > sum * DBL_EPSILON; k++) {
    term *= is_far ? ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size)
                   : x * x / (4 * k * (k + order));
    sum += term;
  }
  const double scale = is_far ? 1 / sqrt(2 * M_PI * size) : exp(-size) * (order ? size / 2 : 1);
  return order ? copysign(scale * sum, x) : scale * sum;
}
