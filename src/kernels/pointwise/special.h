// Special functions that the C library lacks.
#pragma once

#include <stdbool.h>

// log(exp(a) + exp(b)).
double log_add(double a, double b);

// Unlike lgamma, it writes no global sign.
double log_gamma(double x);

double digamma(double x);

// Derivative number `order` of digamma. NaN unless that is a whole number from 0 on.
double polygamma(double order, double x);

// Hurwitz's: the sum of (q + n)^-x over n from 0.
double zeta(double x, double q);

double inverse_erf(double y);

// The x below which a standard normal number falls with this probability.
double normal_quantile(double probability);

// Regularized: the share of the gamma function's integral that lies below x, or above it.
double incomplete_gamma(double a, double x, bool is_upper);

// Regularized too.
double incomplete_beta(double a, double b, double x);

// The modified Bessel function of the first kind, of order 0 or 1, times e^-|x|.
double scaled_bessel(int order, double x);
