// Factors, inverts and solves with one dense row-major matrix at a time, over LAPACK.
#pragma once

#include "kernels/numeric/lapack.h"

typedef struct {
  const Lapack *lapack;
  DType type, index_type;
  int rows, columns;  // Of the matrix. Both are positive.
  int right_columns;  // Of the right-hand sides.
  bool is_adjoint, is_lower, is_full, wants_vectors;
  char *scratch;
} Factoring;

// Reads the matrix and perhaps the right-hand sides, and writes the outputs in the order that its
// comment names them. False when the matrix is singular, or an iteration does not converge. All but
// the last two stop by base/pace.h, and then give either answer.
typedef bool MatrixStep(const Factoring *problem, const void *const *inputs, void *const *outputs);

size_t factoring_scratch_size(const Factoring *problem, MatrixStep *step);

MatrixStep matrix_cholesky;  // L, from the lower triangle. NaN unless positive definite.
MatrixStep matrix_inverse;
MatrixStep matrix_lu;  // L and U in one, and the order of the rows that they give.
MatrixStep matrix_solve;
MatrixStep matrix_triangular_solve;
MatrixStep matrix_determinant;
MatrixStep matrix_log_determinant;  // The sign, and the logarithm of the magnitude.
MatrixStep matrix_qr;               // Q and R.
MatrixStep matrix_eigenvalues;      // Rising values, and vectors as columns. Self-adjoint only.
MatrixStep matrix_svd;              // Falling singular values, U and V.
