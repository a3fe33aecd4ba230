// What the kernels built on the matrix product share: one thread's block of a product, and the
// division of a product into blocks.
//
// A packed matrix is a series of panels, each of `panel_width` columns but for the last, which is
// only as many vectors wide as it needs. A panel holds its rows one after another.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "kernels/matmul.h"
#include "kernels/window.h"

enum {
  TILE_ROWS = 6,  // The rows of C that are in registers at once.
  MAX_BLOCK_ROWS = 16 * TILE_ROWS,
};

// Where the rows of A and C are. Those of A may lie in pieces, as the patches of a convolution do.
// The product's `a` is not used, and its c_stride is 0 unless the offsets step by it.
typedef struct {
  int64_t count, length;       // Of the pieces of one row. Only a lone piece may be empty.
  const float *const *starts;  // Piece p of row r is at starts[p * rows + r] + skip.
  int64_t skip;
  const int64_t *b_rows;  // The first row of B that each piece is multiplied with.
  const int64_t *c_offsets;
  // A piece runs along a signal, and not over channels. Its terms are then added in order, as
  // TensorFlow adds them: in a filter's stop band, little but the rounding is left of their sum.
  bool is_signal;
} Pieces;

typedef struct {
  const float *starts[MAX_BLOCK_ROWS];
  int64_t c_offsets[MAX_BLOCK_ROWS];
} WholeRows;

// The result points into `rows`.
static inline Pieces whole_rows_of(const Matmul *product, WholeRows *rows) {
  static const int64_t first_row = 0;
  for (int64_t row = 0; row < product->rows; row++) {
    rows->starts[row] = product->a + row * product->a_stride;
    rows->c_offsets[row] = row * product->c_stride;
  }
  return (Pieces){1, product->depth, rows->starts, 0, &first_row, rows->c_offsets, false};
}

typedef struct {
  int64_t lanes, panel_width;
  int64_t strip_width;  // Skipping zeros takes this many columns at once, and needs 3/4 of them.
  // Packs some rows of one layer, which start at `source`. Says whether they are finite.
  bool (*pack_rows)(float *packed, const Matrix *matrix, const float *source, Span rows);
  // These compute some columns, which start with a panel, of at most MAX_BLOCK_ROWS rows.
  void (*multiply)(const Matmul *product, Span columns);
  void (*multiply_row)(const Matmul *product, Span columns);
  void (*multiply_pieces)(const Matmul *product, const Pieces *pieces, Span columns);
  // A dense matrix times a vector, which is not packed.
  void (*multiply_column)(float *c, const float *a, const float *b, int64_t rows, int64_t depth);
} BlockKernels;

const BlockKernels *block_kernels(void);

// The most depth that one pass over a block of C takes.
enum { PASS_DEPTH = 512 };

// A grid of blocks, one for each task.
typedef struct {
  int threads;
  int64_t rows, columns;
  int64_t row_step, row_parts, column_step, column_parts;
  bool shares_rows;  // Consecutive blocks have the same columns, and not the same rows.
} Blocking;

// Blocks have at most `max_rows` rows, if that is at least TILE_ROWS. Nothing may be empty.
Blocking plan_blocks(int64_t rows, int64_t depth, int64_t columns, int64_t max_rows, int threads);

// As many rows of this depth as stay in the second cache while panels pass by.
int64_t cached_rows(int64_t depth);

static inline int64_t block_count(const Blocking *blocking) {
  return blocking->row_parts * blocking->column_parts;
}

typedef struct {
  Span rows, columns;
} Block;

Block block_at(const Blocking *blocking, int64_t index);
