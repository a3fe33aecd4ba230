// Each factorization takes one panel of columns at a time, and applies it to the others in strips.
#include "kernels/numeric/lapack_pieces.h"

#include <string.h>

#include "base/macros.h"
#include "base/pace.h"

enum {
  WORK_OF_A_CALL = 1 << 30,  // In multiply-adds of float32.
  WIDEST_PANEL = 256,
  NARROWEST_PANEL = 32,
};

// A complex number has two parts, but its product takes four.
static int64_t work_of_a_call(const Lapack *lapack) {
  return WORK_OF_A_CALL >>
         (__builtin_ctzll((uint64_t)lapack->size / sizeof(float)) + lapack->is_complex);
}

// Of panels and of strips.
static int panel_width(const Lapack *lapack, int64_t rows, int columns) {
  const int64_t work = work_of_a_call(lapack);
  if (rows * columns * MIN(rows, columns) <= work) return columns;
  int width = WIDEST_PANEL;
  while (width > NARROWEST_PANEL && rows * width * width > work) width /= 2;
  return width;
}

// How many right-hand sides to solve for at once.
static int solve_width(const Lapack *lapack, int64_t n, int count) {
  if (n * n * count <= work_of_a_call(lapack)) return count;
  return (int)MAX(work_of_a_call(lapack) / (n * n), (int64_t)2 * NARROWEST_PANEL);
}

// Whether there is a piece that starts here. Only those after the first look at the interrupt.
static bool has_piece(int start, int end) { return start < end && (start == 0 || !must_stop()); }

#define AT(matrix, rows, row, column) \
  ((matrix) + ((int64_t)(column) * (rows) + (row)) * lapack->size)

bool factor_cholesky(const Lapack *lapack, int n, char *a) {
  const int step = panel_width(lapack, n, n);
  for (int k = 0, info; has_piece(k, n); k += step) {
    const int depth = MIN(step, n - k), next = k + depth;
    lapack->potrf("U", &depth, AT(a, n, k, k), &n, &info, 1);
    if (info != 0) return false;
    for (int j = next; has_piece(j, n); j += step) {
      const int width = MIN(step, n - j), rows = j + width - next;
      lapack->trsm("L", "U", "C", "N", &depth, &width, lapack->one, AT(a, n, k, k), &n,
                   AT(a, n, k, j), &n, 1, 1, 1, 1);
      lapack->gemm("C", "N", &rows, &width, &depth, lapack->minus_one, AT(a, n, k, next), &n,
                   AT(a, n, k, j), &n, lapack->one, AT(a, n, next, j), &n, 1, 1);
    }
  }
  return true;
}

// Makes the exchanges of rows [begin, end) in some columns.
static void exchange_rows(const Lapack *lapack, int n, char *columns, int count, const int *pivots,
                          int begin, int end) {
  lapack->laswp(&count, columns, &n, &(int){begin + 1}, &end, pivots, &(int){1});
}

bool factor_with_pivots(const Lapack *lapack, int n, char *a, int *pivots) {
  const int step = panel_width(lapack, n, n);
  bool is_regular = true;
  for (int i = 0; i < n; i++) pivots[i] = i + 1;
  for (int k = 0, info; has_piece(k, n); k += step) {
    const int depth = MIN(step, n - k), next = k + depth, below = n - next;
    lapack->getrf(&(int){n - k}, &depth, AT(a, n, k, k), &n, pivots + k, &info);
    is_regular &= info == 0;
    for (int i = k; i < next; i++) pivots[i] += k;
    if (k > 0) exchange_rows(lapack, n, a, k, pivots, k, next);
    for (int j = next; has_piece(j, n); j += step) {
      const int width = MIN(step, n - j);
      exchange_rows(lapack, n, AT(a, n, 0, j), width, pivots, k, next);
      lapack->trsm("L", "L", "N", "U", &depth, &width, lapack->one, AT(a, n, k, k), &n,
                   AT(a, n, k, j), &n, 1, 1, 1, 1);
      lapack->gemm("N", "N", &below, &width, &depth, lapack->minus_one, AT(a, n, next, k), &n,
                   AT(a, n, k, j), &n, lapack->one, AT(a, n, next, j), &n, 1, 1);
    }
  }
  return is_regular;
}

void solve_with_pivots(const Lapack *lapack, const char *transposition, int n, const char *factors,
                       const int *pivots, int count, char *b) {
  const int step = solve_width(lapack, n, count);
  for (int j = 0, info; has_piece(j, count); j += step) {
    lapack->getrs(transposition, &n, &(int){MIN(step, count - j)}, factors, &n, pivots,
                  AT(b, n, 0, j), &n, &info, 1);
  }
}

void solve_triangle(const Lapack *lapack, const char *half, const char *transposition, int n,
                    const char *a, int count, char *b) {
  const int step = solve_width(lapack, n, count);
  for (int i = 0; has_piece(i, count); i += step) {
    lapack->trsm("R", half, transposition, "N", &(int){MIN(step, count - i)}, &n, lapack->one, a,
                 &n, AT(b, count, i, 0), &count, 1, 1, 1, 1);
  }
}

// Applies the reflections of the panel at `k` to all columns from `begin` on.
static void reflect(const Lapack *lapack, const Reflections *q, const char *transposition, int k,
                    int step, int begin, int columns) {
  const int m = q->rows, depth = MIN(step, q->count - k), strip = 2 * step;
  for (int j = begin, info; has_piece(j, columns); j += strip) {
    lapack->ormqr("L", transposition, &(int){m - k}, &(int){MIN(strip, columns - j)}, &depth,
                  AT(q->a, m, k, k), &m, AT(q->scales, 0, k, 0), AT(q->a, m, k, j), &m, q->work,
                  &q->work_length, &info, 1, 1);
  }
}

void find_reflections(const Lapack *lapack, const Reflections *q, int columns) {
  const int m = q->rows, step = panel_width(lapack, m, columns);
  for (int k = 0, info; has_piece(k, q->count); k += step) {
    const int width = MIN(step, columns - k);
    lapack->geqrf(&(int){m - k}, &width, AT(q->a, m, k, k), &m, AT(q->scales, 0, k, 0), q->work,
                  &q->work_length, &info);
    reflect(lapack, q, lapack->is_complex ? "C" : "T", k, step, k + width, columns);
  }
}

// From the last panel back, since each leaves the rows above it alone.
void multiply_reflections(const Lapack *lapack, const Reflections *q, int columns) {
  const int m = q->rows, step = panel_width(lapack, m, columns);
  const int panels = (int)divide_up(columns, step);
  for (int done = 0, info; has_piece(done, panels); done++) {
    const int k = (panels - 1 - done) * step, width = MIN(step, columns - k);
    const int depth = MAX(MIN(width, q->count - k), 0);
    if (depth > 0) reflect(lapack, q, "N", k, step, k + width, columns);
    lapack->orgqr(&(int){m - k}, &width, &depth, AT(q->a, m, k, k), &m,
                  AT(q->scales, 0, MIN(k, q->count), 0), q->work, &q->work_length, &info);
    for (int j = k; j < k + width; j++) memset(AT(q->a, m, 0, j), 0, (size_t)(k * lapack->size));
  }
}
