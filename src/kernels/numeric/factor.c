// Factors, inverts and solves. To LAPACK, a row-major matrix is its own transpose.
#include "kernels/numeric/factor.h"

#include <complex.h>
#include <math.h>

#include "base/memory.h"
#include "base/pace.h"
#include "kernels/convert.h"
#include "kernels/numeric/conjugate.h"
#include "kernels/numeric/lapack_pieces.h"
#include "kernels/strided.h"

// Columns of workspace that let LAPACK work in blocks.
enum { BLOCK = 64 };
enum { MOST_PIECES = 8 };  // That a step takes from the scratch.
enum { SMALL = 100 };      // Up to this many elements, planning a copy costs more than making it.

static bool is_complex(const Factoring *problem) { return dtype_in(problem->type, DTYPES_COMPLEX); }

static DType real_type(const Factoring *problem) {
  return problem->type == DT_FLOAT || problem->type == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE;
}

static size_t size_of(const Factoring *problem, int64_t count) {
  return (size_t)count * dtype_size(problem->type);
}

// Room for `count` elements, or as many integers.
static char *take(const Factoring *problem, char **next, int64_t count) {
  char *piece = *next;
  *next += align_to_cache_line(size_of(problem, count));
  return piece;
}

static int thin_size(const Factoring *problem) { return MIN(problem->rows, problem->columns); }

// How many columns a factor with this many rows has.
static int factor_columns(const Factoring *problem, int rows) {
  return problem->is_full ? rows : thin_size(problem);
}

static int block_work(const Factoring *problem) {
  return (int)MIN((int64_t)BLOCK * (problem->rows + problem->columns), LAPACK_MOST_ELEMENTS);
}

// Enough for the divide-and-conquer routines.
static int spectral_work(const Factoring *problem) {
  const int thin = thin_size(problem);
  return (problem->wants_vectors ? 5 * thin * thin : 0) + 8 * thin + block_work(problem);
}

static int svd_real_work(const Factoring *problem) {
  return is_complex(problem) ? spectral_work(problem) + 2 * problem->rows * problem->columns : 0;
}

size_t factoring_scratch_size(const Factoring *problem, MatrixStep *step) {
  if (step == matrix_cholesky || step == matrix_triangular_solve) return 0;
  const int64_t rows = problem->rows, columns = problem->columns;
  int64_t count = rows * (columns + problem->right_columns) + block_work(problem) + 16 * rows;
  if (problem->is_full) count += rows * rows;
  if (step == matrix_eigenvalues || step == matrix_svd) {
    count += (int64_t)spectral_work(problem) + svd_real_work(problem) +
             columns * factor_columns(problem, problem->columns);
  }
  return size_of(problem, count) + (size_t)MOST_PIECES * CACHE_LINE;
}

static double complex get(const Factoring *problem, const void *elements, int64_t index) {
  switch (problem->type) {
    case DT_FLOAT: return ((const float *)elements)[index];
    case DT_DOUBLE: return ((const double *)elements)[index];
    case DT_COMPLEX64: return ((const float complex *)elements)[index];
    default: return ((const double complex *)elements)[index];
  }
}

static void fill(const Factoring *problem, void *elements, int64_t count, double complex value) {
  double complex element;
  convert_elements(problem->type, &element, DT_COMPLEX128, &value, 1);
  fill_elements(elements, &element, size_of(problem, 1), count, 1);
}

ALWAYS_INLINE void transpose_small(char *target, const char *source, int64_t rows, int64_t columns,
                                   int64_t size) {
  for (int64_t i = 0; i < rows; i++) {
    for (int64_t j = 0; j < columns; j++)
      move_bytes(target + (j * rows + i) * size, source + (i * columns + j) * size, size);
  }
}

static void transpose(const Factoring *problem, void *target, const void *source, int rows,
                      int columns) {
  const int64_t size = (int64_t)size_of(problem, 1);
  if (rows * columns > SMALL) {
    transpose_matrix(target, source, (size_t)size, rows, columns, 1);
  } else {
    WITH_CONSTANT_SIZE(size, transpose_small, target, source, rows, columns);
  }
}

static void conjugate(const Factoring *problem, void *elements, int64_t count) {
  conjugate_elements(problem->type, elements, elements, count);
}

// LAPACK's iterations refuse other numbers, by ending the process.
static bool is_finite(const Factoring *problem, const void *elements, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const double complex value = get(problem, elements, i);
    if (!isfinite(creal(value)) || !isfinite(cimag(value))) return false;
  }
  return true;
}

static void zero_above_diagonal(const Factoring *problem, char *matrix, int n) {
  for (int64_t i = 0; i < n; i++) {
    memset(matrix + size_of(problem, i * n + i + 1), 0, size_of(problem, n - i - 1));
  }
}

// A nearly singular float32 matrix keeps few digits, and which ones depends on the order of the
// arithmetic. LAPACK's varies with the processor. This is the order that TensorFlow uses for small
// matrices: fused sums of products, and true division.
enum { LARGEST_UNBLOCKED = 31 };

static bool unblocked_cholesky(float *matrix, int64_t n) {
  for (int64_t k = 0; k < n; k++) {
    const float *pivot_row = matrix + k * n;
    for (float *row = matrix + k * n; row < matrix + n * n; row += n) {
      float sum = 0;
      for (int64_t j = 0; j < k; j++) sum = fmaf(row[j], pivot_row[j], sum);
      row[k] = row == pivot_row ? sqrtf(row[k] - sum) : (row[k] - sum) / pivot_row[k];
    }
    if (!(pivot_row[k] > 0)) return false;
  }
  return true;
}

bool matrix_cholesky(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  const int n = problem->rows;
  memcpy(outputs[0], inputs[0], size_of(problem, (int64_t)n * n));
  const bool is_positive = problem->type == DT_FLOAT && n <= LARGEST_UNBLOCKED
                               ? unblocked_cholesky(outputs[0], n)
                               : factor_cholesky(problem->lapack, n, outputs[0]);
  if (!is_positive) fill(problem, outputs[0], (int64_t)n * n, NAN);
  zero_above_diagonal(problem, outputs[0], n);
  return true;
}

typedef struct {
  char *factors;
  int *pivots;
  bool is_singular;
} Lu;

static Lu factor_lu(const Factoring *problem, const void *matrix, char **next) {
  const int n = problem->rows;
  Lu lu = {.factors = take(problem, next, (int64_t)n * n)};
  lu.pivots = (int *)take(problem, next, n);
  if (problem->is_adjoint) {
    memcpy(lu.factors, matrix, size_of(problem, (int64_t)n * n));
    conjugate(problem, lu.factors, (int64_t)n * n);
  } else {
    transpose(problem, lu.factors, matrix, n, n);
  }
  lu.is_singular = !factor_with_pivots(problem->lapack, n, lu.factors, lu.pivots);
  for (int64_t i = 0; i < n; i++)
    lu.is_singular |= isnan(creal(get(problem, lu.factors, i * n + i))) != 0;
  return lu;
}

bool matrix_lu(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  char *next = problem->scratch;
  const Lu lu = factor_lu(problem, inputs[0], &next);
  const int n = problem->rows;
  transpose(problem, outputs[0], lu.factors, n, n);
  int *order = (int *)take(problem, &next, n);
  for (int i = 0; i < n; i++) order[i] = i;
  for (int i = 0; i < n; i++) {
    const int moved = order[lu.pivots[i] - 1];
    order[lu.pivots[i] - 1] = order[i];
    order[i] = moved;
  }
  convert_elements(problem->index_type, outputs[1], DT_INT32, order, n);
  return !lu.is_singular;
}

bool matrix_inverse(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  char *next = problem->scratch;
  const Lu lu = factor_lu(problem, inputs[0], &next);
  if (lu.is_singular) return false;
  const int n = problem->rows;
  // The inverse's transpose, as LAPACK sees it, solves the transposed system for the identity.
  memset(outputs[0], 0, size_of(problem, (int64_t)n * n));
  for (int64_t i = 0; i < n; i++) {
    memcpy((char *)outputs[0] + size_of(problem, i * n + i), problem->lapack->one,
           size_of(problem, 1));
  }
  solve_with_pivots(problem->lapack, "T", n, lu.factors, lu.pivots, n, outputs[0]);
  return true;
}

bool matrix_solve(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  char *next = problem->scratch;
  const Lu lu = factor_lu(problem, inputs[0], &next);
  if (lu.is_singular) return false;
  const int n = problem->rows, count = problem->right_columns;
  transpose(problem, next, inputs[1], n, count);
  solve_with_pivots(problem->lapack, "N", n, lu.factors, lu.pivots, count, next);
  transpose(problem, outputs[0], next, count, n);
  return true;
}

// Solves the transposed system, from the right.
bool matrix_triangular_solve(const Factoring *problem, const void *const *inputs,
                             void *const *outputs) {
  const int n = problem->rows, count = problem->right_columns;
  memcpy(outputs[0], inputs[1], size_of(problem, (int64_t)n * count));
  solve_triangle(problem->lapack, problem->is_lower ? "U" : "L", problem->is_adjoint ? "C" : "N", n,
                 inputs[0], count, outputs[0]);
  return true;
}

// Gives the logarithm of the determinant's magnitude.
static double find_determinant(const Factoring *problem, const void *matrix, double complex *sign) {
  char *next = problem->scratch;
  const Lu lu = factor_lu(problem, matrix, &next);
  double logarithm = 0;
  *sign = 1;
  for (int64_t i = 0; i < problem->rows; i++) {
    const double complex pivot = get(problem, lu.factors, i * problem->rows + i);
    const double magnitude = cabs(pivot);
    logarithm += log(magnitude);
    const double complex direction = isinf(magnitude) ? cexp(I * carg(pivot))
                                     : magnitude == 0 ? 0
                                                      : pivot / magnitude;
    *sign *= lu.pivots[i] == i + 1 ? direction : -direction;
  }
  return logarithm;
}

bool matrix_determinant(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  double complex sign;
  const double magnitude = exp(find_determinant(problem, inputs[0], &sign));
  fill(problem, outputs[0], 1, sign * magnitude);
  return true;
}

bool matrix_log_determinant(const Factoring *problem, const void *const *inputs,
                            void *const *outputs) {
  double complex sign;
  fill(problem, outputs[1], 1, find_determinant(problem, inputs[0], &sign));
  fill(problem, outputs[0], 1, sign);
  return true;
}

bool matrix_qr(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  const int m = problem->rows, n = problem->columns, thin = thin_size(problem);
  const int inner = factor_columns(problem, m), work = block_work(problem);
  char *next = problem->scratch, *factors = take(problem, &next, (int64_t)m * MAX(n, inner));
  char *scales = take(problem, &next, thin), *r = outputs[1];
  const Reflections q = {m, thin, factors, scales, next, work};
  transpose(problem, factors, inputs[0], m, n);
  find_reflections(problem->lapack, &q, n);
  if (must_stop()) return false;
  memset(r, 0, size_of(problem, (int64_t)inner * n));
  const int64_t size = (int64_t)size_of(problem, 1);
  for (int64_t i = 0; i < thin; i++) {
    copy_rows(r + (i * n + i) * size, factors + (i * m + i) * size,
              (CopyAxis){n - i, size, m * size}, size, false);
  }
  multiply_reflections(problem->lapack, &q, inner);
  transpose(problem, outputs[0], factors, inner, m);
  return true;
}

bool matrix_eigenvalues(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  const int n = problem->rows, work = spectral_work(problem), integer_work = 5 * n + 3;
  const int64_t count = (int64_t)n * n;
  char *next = problem->scratch, *vectors = take(problem, &next, count);
  memcpy(vectors, inputs[0], size_of(problem, count));
  zero_above_diagonal(problem, vectors, n);
  if (!is_finite(problem, vectors, count)) return false;
  conjugate(problem, vectors, count);
  char *values = take(problem, &next, n), *workspace = take(problem, &next, work);
  int *integers = (int *)take(problem, &next, integer_work), info;
  const char *job = problem->wants_vectors ? "V" : "N";
  if (is_complex(problem)) {
    problem->lapack->heevd(job, "U", &n, vectors, &n, values, workspace, &work, next, &work,
                           integers, &integer_work, &info, 1, 1);
  } else {
    problem->lapack->syevd(job, "U", &n, vectors, &n, values, workspace, &work, integers,
                           &integer_work, &info, 1, 1);
  }
  convert_elements(problem->type, outputs[0], real_type(problem), values, n);
  if (problem->wants_vectors) transpose(problem, outputs[1], vectors, n, n);
  return info == 0;
}

// The transpose is conj(V) S U^T, so LAPACK's second factor is our U as it lies.
bool matrix_svd(const Factoring *problem, const void *const *inputs, void *const *outputs) {
  const int m = problem->rows, n = problem->columns, thin = thin_size(problem);
  const int u_columns = factor_columns(problem, m), v_columns = factor_columns(problem, n);
  const int64_t count = (int64_t)m * n, v_count = (int64_t)n * v_columns;
  if (!is_finite(problem, inputs[0], count)) {
    fill(problem, outputs[0], thin, NAN);
    if (problem->wants_vectors) fill(problem, outputs[1], (int64_t)m * u_columns, NAN);
    if (problem->wants_vectors) fill(problem, outputs[2], v_count, NAN);
    return true;
  }
  const int work = spectral_work(problem);
  char *next = problem->scratch, *matrix = take(problem, &next, count);
  char *values = take(problem, &next, thin), *v = take(problem, &next, v_count);
  char *workspace = take(problem, &next, work);
  int *integers = (int *)take(problem, &next, 8 * (int64_t)thin), info;
  memcpy(matrix, inputs[0], size_of(problem, count));
  const char *job = !problem->wants_vectors ? "N" : problem->is_full ? "A" : "S";
  if (is_complex(problem)) {
    problem->lapack->complex_gesdd(job, &n, &m, matrix, &n, values, v, &n, outputs[1], &u_columns,
                                   workspace, &work, next, integers, &info, 1);
  } else {
    problem->lapack->real_gesdd(job, &n, &m, matrix, &n, values, v, &n, outputs[1], &u_columns,
                                workspace, &work, integers, &info, 1);
  }
  convert_elements(problem->type, outputs[0], real_type(problem), values, thin);
  if (problem->wants_vectors) {
    conjugate(problem, v, v_count);
    transpose(problem, outputs[2], v, v_columns, n);
  }
  return info == 0;
}
