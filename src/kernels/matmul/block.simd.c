// The register-blocked kernel under all float32 matrix products and convolutions.
#include "kernels/matmul/block.h"

#include "base/memory.h"
#include "kernels/matmul/panel.h"
#include "kernels/strided.h"

enum {
  UNPACKED_ROWS = 32,  // The rows of a wide, unpacked B that the processor can stream at once.
};

// One pass of some rows over part of the depth of one panel.
typedef struct {
  const float *const *starts;
  int64_t starts_stride;
  const int64_t *b_rows, *end_b_rows;
  int64_t begin, whole_begin, end;  // In each piece. The last part is a multiple of UNROLL.

  const float *b;
  int64_t b_stride;
  const char *upcoming;  // Weights to fetch for a later pass.
  int64_t upcoming_step;

  float *c;
  const int64_t *c_offsets;
  int64_t last_lanes;  // The columns in the last vector.
  const float *residual;
  ActivationKind clamp;
  Vec bias[PANEL_VECTORS];
} Pass;

typedef Vec Sums[TILE_ROWS * PANEL_VECTORS];

static __attribute__((noinline)) void store_ragged_tile(const Pass *pass, const Vec *sums,
                                                        int64_t row, int rows, int vectors) {
  for (int v = 0; v < vectors; v++) {
    const int64_t lanes = v == vectors - 1 ? pass->last_lanes : LANES;
    for (int r = 0; r < rows; r++) {
      const int64_t offset = pass->c_offsets[row + r] + v * WIDE(LANES);
      Vec sum = sums[r * vectors + v];
      if (pass->residual) sum += vec_load_first(pass->residual + offset, lanes);
      clamp_all(&sum, 1, pass->clamp);
      vec_store_first(pass->c + offset, sum, lanes);
    }
  }
}

ALWAYS_INLINE void store_tile(const Pass *pass, Vec *sums, int64_t row, int rows, int vectors) {
  if (pass->last_lanes != LANES) {
    Sums copy;
    UNROLLED for (int i = 0; i < rows * vectors; i++) copy[i] = sums[i];
    store_ragged_tile(pass, copy, row, rows, vectors);
    return;
  }
  const int64_t *offsets = pass->c_offsets + row;
  if (pass->residual) {
    UNROLLED for (int r = 0; r < rows; r++) {
      const float *residual = pass->residual + offsets[r];
      UNROLLED for (int v = 0; v < vectors; v++) {
        sums[r * vectors + v] += vec_load(residual + v * WIDE(LANES));
      }
    }
  }
  clamp_all(sums, rows * vectors, pass->clamp);
  float *const first = pass->c;
  UNROLLED for (int r = 0; r < rows; r++) {
    float *c = first + offsets[r];
    UNROLLED for (int v = 0; v < vectors; v++)
        vec_store(c + v * WIDE(LANES), sums[r * vectors + v]);
  }
}

// The rows of a tile are far apart, so the processor does not foresee them.
ALWAYS_INLINE void prefetch_tile(const float *first, const int64_t *offsets, int vectors) {
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    UNROLLED for (int i = 0; i < vectors * LANES; i += LINE_FLOATS) {
      __builtin_prefetch(first + offsets[r] + i);
    }
  }
}

ALWAYS_INLINE void multiply_tiles(Pass *pass, int64_t row, int64_t end_row, int rows, int vectors) {
  const int size = rows * vectors;
  const int sets = sets_of_sums(size);
  const char *upcoming = pass->upcoming;
  for (; row < end_row; row += rows) {
    if (rows == TILE_ROWS) {
      prefetch_tile(pass->c, pass->c_offsets + row, vectors);
      if (pass->residual) prefetch_tile(pass->residual, pass->c_offsets + row, vectors);
    }
    Sums sums;
    UNROLLED for (int i = 0; i < sets * size; i++) {
      sums[i] = i < size ? pass->bias[i % vectors] : vec_splat(0);
    }
    const float *const *starts = pass->starts + row;
    const int64_t *b_row = pass->b_rows;
    do {
      const int64_t b_stride = pass->b_stride;
      const float *a[TILE_ROWS], *b = pass->b + *b_row * b_stride;
      UNROLLED for (int r = 0; r < rows; r++) a[r] = starts[r];
      for (int64_t k = pass->begin; k < pass->whole_begin; k++, b += b_stride) {
        add_step(sums, a, k, b, 0, rows, vectors);
      }
      for (int64_t k = pass->whole_begin; k < pass->end; k += UNROLL) {
        UNROLLED for (int i = 0; i < PANEL_LINES; i++) {
          __builtin_prefetch(upcoming, 0, 2);
          upcoming += pass->upcoming_step;
        }
        UNROLLED for (int i = 0; i < UNROLL; i++, b += b_stride) {
          add_step(sums + i % sets * WIDE(size), a, k + i, b, 0, rows, vectors);
        }
      }
      starts += pass->starts_stride;
    } while (++b_row < pass->end_b_rows);
    UNROLLED for (int i = size; i < sets * size; i++) sums[i % size] += sums[i];
    store_tile(pass, sums, row, rows, vectors);
  }
  pass->upcoming = upcoming;
}

typedef void TileKernel(Pass *pass, int64_t row, int64_t end_row);

#define DEFINE_KERNEL(rows, vectors)                                                  \
  static void multiply_##rows##x##vectors(Pass *pass, int64_t row, int64_t end_row) { \
    multiply_tiles(pass, row, end_row, rows, vectors);                                \
  }

EACH_KERNEL(DEFINE_KERNEL)
static TileKernel *const tile_kernels[PANEL_VECTORS][TILE_ROWS] = {EACH_KERNEL(LIST_KERNEL)};

// `pass` comes with its A and its part of the depth, which starts at row `b_row` of B.
static void multiply_panels(Pass *pass, const Matmul *product, Span columns, int64_t b_row,
                            bool is_first) {
  const int64_t rows = product->rows, whole_rows = rows - rows % TILE_ROWS;
  const float *bias = is_first ? product->epilogue.bias : NULL;
  const float *residual = is_first ? product->epilogue.residual : product->c;
  const int64_t column_stride = product->b_stride ? 1 : product->depth;
  // Later weights are fetched evenly over the tiles.
  const unsigned tiles = (unsigned)divide_up(rows, TILE_ROWS);
  const unsigned step = (UNROLL * CACHE_LINE + tiles - 1) / tiles;
  for (int64_t column = columns.begin; column < columns.end; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, columns.end - column), vectors = divide_up(width, LANES);
    pass->b_stride = product->b_stride ? product->b_stride : vectors * LANES;
    pass->b = product->b + column * column_stride + b_row * pass->b_stride;
    pass->c = product->c + column;
    pass->last_lanes = width - (vectors - 1) * LANES;
    for (int64_t v = 0; v < vectors; v++) {
      const int64_t lanes = MIN(LANES, width - v * LANES);
      pass->bias[v] = bias ? vec_load_some(bias + column + v * LANES, lanes) : vec_splat(0);
    }
    pass->residual = residual ? residual + column : NULL;
    const float *upcoming = NULL;
    if (!product->b_stride && column + 2 * WIDE(PANEL_WIDTH) <= product->columns) {
      upcoming = pass->b + (column_stride + pass->b_rows[0]) * PANEL_WIDTH;
    }
    pass->upcoming = (const char *)(upcoming ? upcoming : pass->b);
    pass->upcoming_step = upcoming ? MIN(step, CACHE_LINE) : 0;
    if (whole_rows) tile_kernels[vectors - 1][TILE_ROWS - 1](pass, 0, whole_rows);
    if (rows > whole_rows) tile_kernels[vectors - 1][rows - whole_rows - 1](pass, whole_rows, rows);
  }
}

static void activate_block(const Matmul *product, const int64_t *c_offsets, Span columns) {
  const int64_t width = columns.end - columns.begin;
  if (product->rows > 1 && width == product->c_stride) {
    activation_apply(product->c + c_offsets[0], product->rows * width,
                     product->epilogue.activation);
    return;
  }
  for (int64_t row = 0; row < product->rows; row++) {
    activation_apply(product->c + c_offsets[row] + columns.begin, width,
                     product->epilogue.activation);
  }
}

// Equal parts, as few as keep within the limit.
static int64_t part_size(int64_t total, int64_t limit) {
  return total <= limit ? total : divide_up(total, divide_up(total, limit));
}

static void multiply_densely(const Matmul *product, const Pieces *pieces, Span columns) {
  const ActivationKind activation = product->epilogue.activation.kind;
  const int64_t count = pieces->count, length = pieces->length;
  const int64_t limit = product->b_stride >= UNPACKED_STRIDE ? UNPACKED_ROWS
                        : product->rows <= TILE_ROWS         ? INT64_MAX
                                                             : PASS_DEPTH;
  const int64_t length_step = part_size(length, limit);
  const int64_t count_step = count > 1 ? part_size(count, MAX(limit / length, 1)) : 1;

  Pass pass;
  pass.starts_stride = product->rows;
  pass.c_offsets = pieces->c_offsets;
  for (int64_t piece = 0; piece < count; piece += count_step) {
    pass.starts = pieces->starts + piece * product->rows;
    pass.b_rows = pieces->b_rows + piece;
    pass.end_b_rows = pieces->b_rows + MIN(piece + count_step, count);
    int64_t k = 0;
    do {
      pass.begin = pieces->skip + k;
      pass.end = pieces->skip + MIN(k + length_step, length);
      pass.whole_begin = pass.begin + ((pass.end - pass.begin) & (UNROLL - 1));
      const bool is_last = piece + count_step >= count && k + length_step >= length;
      pass.clamp = is_last ? activation : ACTIVATION_NONE;
      multiply_panels(&pass, product, columns, k, piece == 0 && k == 0);
      k += length_step;
    } while (k < length);
  }
}

// Compares the multiply-adds. A change of piece counts as one, transposing B as LANES more rows,
// and adding up the lanes of a result as LANES / 2.
static bool is_narrow(const Matmul *product, const Pieces *pieces) {
  const int64_t rows = product->rows, columns = product->columns;
  if (columns > LANES / 2 || product->b_stride || pieces->is_signal || pieces->length < LANES) {
    return false;
  }
  const int64_t vectors = pieces->count * (divide_up(pieces->length, LANES) + 1) - 1;
  return ((rows + LANES) * vectors + rows * LANES / 2) * columns <
         rows * pieces->count * pieces->length;
}

static void multiply_pieces(const Matmul *product, const Pieces *pieces, Span columns) {
  Span rest = columns;
  if (product->skips_zeros) rest.begin = SIMD_NAME(multiply_nonzeros)(product, pieces, columns);
  if (is_narrow(product, pieces)) {
    SIMD_NAME(multiply_narrow)(product, pieces);
  } else if (rest.begin < rest.end) {
    multiply_densely(product, pieces, rest);
  }
  const ActivationKind activation = product->epilogue.activation.kind;
  if (activation != ACTIVATION_NONE && !is_clamp(activation))
    activate_block(product, pieces->c_offsets, columns);
}

static void multiply(const Matmul *product, Span columns) {
  if (product->rows == 1) {
    SIMD_NAME(multiply_row)(product, columns);
    return;
  }
  WholeRows rows;
  const Pieces pieces = whole_rows_of(product, &rows);
  multiply_pieces(product, &pieces, columns);
}

static bool pack_rows(float *packed, const Matrix *matrix, const float *source, Span rows) {
  const int64_t count = rows.end - rows.begin;
  VecInt faults = {0};
  for (int64_t column = 0; column < matrix->columns; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, matrix->columns - column),
                  padded = round_up(width, LANES);
    float *target = packed + column * matrix->rows + rows.begin * padded;
    const float *from = source + column * matrix->column_stride;
    int64_t stride = matrix->row_stride;
    if (matrix->column_stride != 1) {
      StridedCopy copy;
      strided_begin(&copy, sizeof(float));
      strided_add_axis(&copy, count, padded, stride);
      strided_add_axis(&copy, width, 1, matrix->column_stride);
      strided_copy(&copy, target, from, 1);
      from = target;
      stride = padded;
    }
    for (int64_t i = 0; i < width; i += LANES) {
      const int64_t lanes = MIN(LANES, width - i);
      const Vec scale =
          matrix->scale ? vec_load_some(matrix->scale + column + i, lanes) : vec_splat(1);
      for (int64_t row = 0; row < count; row++) {
        const Vec weights = scale * vec_load_some(from + row * stride + i, lanes);
        faults |= (VecInt)(weights * 0);
        vec_store(target + row * padded + i, weights);
      }
    }
  }
  return !vec_nonzero_bits((Vec)faults);
}

const BlockKernels SIMD_NAME(block_kernels) = {LANES,
                                               PANEL_WIDTH,
                                               WIDE(STRIP_PANELS) * PANEL_WIDTH,
                                               pack_rows,
                                               multiply,
                                               SIMD_NAME(multiply_row),
                                               multiply_pieces,
                                               SIMD_NAME(multiply_column)};
