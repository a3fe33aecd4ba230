// Special functions that the C library lacks.
#pragma once

double digamma(double x);

// Derivative number `order` of digamma. NaN unless that is a whole number from 0 on.
double polygamma(double order, double x);

// Hurwitz's: the sum of (q + n)^-x over n from 0.
double zeta(double x, double q);

double inverse_erf(double y);

// The x below which a standard normal number falls with this probability.
double normal_quantile(double probability);
