// LAPACK's factorizations and solves, in calls short enough that a cancel is heeded between them.
//
// Matrices are dense and column-major, and results are laid out as LAPACK's are. A small problem is
// one call. Once base/pace.h says to stop, the results are undefined, but for the pivots' range.
#pragma once

#include "kernels/numeric/lapack.h"

// potrf of the upper triangle, which spoils the lower one. False unless positive definite.
bool factor_cholesky(const Lapack *lapack, int n, char *a);

// getrf. False when a pivot is zero.
bool factor_with_pivots(const Lapack *lapack, int n, char *a, int *pivots);

// getrs, for `count` columns of `b`.
void solve_with_pivots(const Lapack *lapack, const char *transposition, int n, const char *factors,
                       const int *pivots, int count, char *b);

// trsm from the right, for `count` rows of `b`.
void solve_triangle(const Lapack *lapack, const char *half, const char *transposition, int n,
                    const char *a, int count, char *b);

// A product of Householder reflections: one for each of the first `count` columns of `a`.
typedef struct {
  int rows, count;
  char *a, *scales, *work;
  int work_length;
} Reflections;

// geqrf, for an `a` with this many columns.
void find_reflections(const Lapack *lapack, const Reflections *q, int columns);

// orgqr: turns `a` into this many columns of the product.
void multiply_reflections(const Lapack *lapack, const Reflections *q, int columns);
