// Relatives of the gamma function.
#pragma once

double digamma(double x);

// Derivative number `order` of digamma. NaN unless that is a whole number from 0 on.
double polygamma(double order, double x);

// Hurwitz's: the sum of (q + n)^-x over n from 0.
double zeta(double x, double q);
