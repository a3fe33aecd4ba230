// The register-blocked kernel under all float32 matrix products and convolutions.
#include "kernels/matmul/block.h"

#include "base/memory.h"
#include "kernels/matmul/panel.h"
#include "kernels/strided.h"

enum {
  UNROLL = 4,
  BUSY_SUMS = 8,          // This many independent sums hide the latency of a multiply-add.
  ROW_VECTORS = 8,        // A single row takes several panels at once.
  UNPACKED_ROWS = 32,     // The rows of a wide, unpacked B that the processor can stream at once.
  UNPACKED_STRIDE = 512,  // What counts as wide.
};

// One pass of some rows over part of the depth of one panel.
typedef struct {
  const float *a;
  int64_t a_stride;
  const float *const *starts;  // With the next three, stands for `a` unless it is NULL.
  int64_t starts_stride, piece_count;
  const int64_t *b_rows;
  int64_t offset, length;  // The part of each piece to take.

  const float *b;
  int64_t b_stride, panel_stride;
  const char *upcoming;  // The part of B that the next pass needs.
  int64_t upcoming_step;

  float *c;
  int64_t c_stride;
  const int64_t *c_offsets;
  int64_t last_lanes;  // The columns in the last vector.
  const float *bias, *residual;
  bool clamps;
  float low, high;
} Pass;

typedef Vec Sums[TILE_ROWS * ROW_VECTORS];

// Adds step `k` of the depth.
ALWAYS_INLINE void add_step(Vec *sums, const float *const *a, int64_t k, const float *b,
                            int64_t panel_stride, int rows, int vectors) {
  Vec weights[ROW_VECTORS];
  UNROLLED for (int v = 0; v < vectors; v++) {
    weights[v] = vec_load(b + v / PANEL_VECTORS * panel_stride + v % PANEL_VECTORS * WIDE(LANES));
  }
  UNROLLED for (int r = 0; r < rows; r++) {
    const Vec factor = vec_splat(a[r][k]);
    UNROLLED for (int v = 0; v < vectors; v++) {
      sums[r * vectors + v] = vec_fma(factor, weights[v], sums[r * vectors + v]);
    }
  }
}

ALWAYS_INLINE void store_tile(const Pass *pass, Vec *sums, int64_t row, int rows, int vectors) {
  const int64_t last_lanes = pass->last_lanes;
  int64_t offsets[TILE_ROWS];
  if (pass->c_offsets) {
    UNROLLED for (int r = 0; r < rows; r++) offsets[r] = pass->c_offsets[row + r];
  } else {
    UNROLLED for (int r = 0; r < rows; r++) offsets[r] = (row + r) * pass->c_stride;
  }
  if (pass->residual) {
    UNROLLED for (int i = 0; i < rows * vectors; i++) {
      const float *residual = pass->residual + offsets[i / vectors] + i % vectors * WIDE(LANES);
      sums[i] += load_lanes(residual, i % vectors == vectors - 1 ? last_lanes : LANES);
    }
  }
  if (pass->clamps) {
    const Vec low = vec_splat(pass->low), high = vec_splat(pass->high);
    UNROLLED for (int i = 0; i < rows * vectors; i++) sums[i] =
        vec_min(high, vec_max(low, sums[i]));
  }
  float *const c = pass->c;
  if (last_lanes == LANES) {
    UNROLLED for (int i = 0; i < rows * vectors; i++) {
      vec_store(c + offsets[i / vectors] + i % vectors * WIDE(LANES), sums[i]);
    }
    return;
  }
  UNROLLED for (int i = 0; i < rows * vectors; i++) {
    vec_store_first(c + offsets[i / vectors] + i % vectors * WIDE(LANES), sums[i],
                    i % vectors == vectors - 1 ? last_lanes : LANES);
  }
}

// A small tile keeps several sets of sums, which take turns along the depth.
ALWAYS_INLINE void multiply_tiles(const Pass *pass, int64_t row, int64_t end_row, int rows,
                                  int vectors) {
  const int size = rows * vectors;
  const int sets = size * UNROLL <= BUSY_SUMS ? UNROLL : size * 2 <= BUSY_SUMS ? 2 : 1;
  const int64_t b_stride = pass->b_stride, panel_stride = pass->panel_stride;
  const char *upcoming = pass->upcoming;
  for (; row < end_row; row += rows) {
    Sums sums;
    UNROLLED for (int i = 0; i < sets * size; i++) sums[i] = vec_splat(0);
    if (pass->bias) {
      UNROLLED for (int v = 0; v < vectors; v++) {
        const Vec bias =
            load_lanes(pass->bias + v * WIDE(LANES), v == vectors - 1 ? pass->last_lanes : LANES);
        UNROLLED for (int r = 0; r < rows; r++) sums[r * vectors + v] = bias;
      }
    }
    for (int64_t piece = 0; piece < pass->piece_count; piece++) {
      const float *a[TILE_ROWS], *b = pass->b;
      if (pass->starts) {
        const float *const *starts = pass->starts + piece * pass->starts_stride + row;
        UNROLLED for (int r = 0; r < rows; r++) a[r] = starts[r];
        b += pass->b_rows[piece] * b_stride;
      } else {
        UNROLLED for (int r = 0; r < rows; r++) a[r] = pass->a + (row + r) * pass->a_stride;
      }
      int64_t k = pass->offset;
      for (const int64_t end = k + (pass->length & -UNROLL); k < end; k += UNROLL) {
        if (rows == TILE_ROWS) {
          UNROLLED for (int i = 0; i < PANEL_LINES; i++) {
            __builtin_prefetch(upcoming, 0, 2);
            upcoming += pass->upcoming_step;
          }
        }
        UNROLLED for (int i = 0; i < UNROLL; i++, b += b_stride) {
          add_step(sums + i % sets * WIDE(size), a, k + i, b, panel_stride, rows, vectors);
        }
      }
      for (; k < pass->offset + pass->length; k++, b += b_stride) {
        add_step(sums, a, k, b, panel_stride, rows, vectors);
      }
    }
    UNROLLED for (int i = size; i < sets * size; i++) sums[i % size] += sums[i];
    store_tile(pass, sums, row, rows, vectors);
  }
}

typedef void TileKernel(const Pass *pass, int64_t row, int64_t end_row);

#define DEFINE_KERNEL(rows, vectors)                                                        \
  static void multiply_##rows##x##vectors(const Pass *pass, int64_t row, int64_t end_row) { \
    multiply_tiles(pass, row, end_row, rows, vectors);                                      \
  }
#define LIST_KERNEL(rows, vectors) [(vectors)-1][(rows)-1] = multiply_##rows##x##vectors,
#define EACH_HEIGHT(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v)
#if PANEL_VECTORS == 2
#define EACH_KERNEL(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2)
#else
#define EACH_KERNEL(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)
#endif

EACH_KERNEL(DEFINE_KERNEL)
DEFINE_KERNEL(1, 8)
static TileKernel *const tile_kernels[PANEL_VECTORS][TILE_ROWS] = {EACH_KERNEL(LIST_KERNEL)};

// `pass` comes with its A and its part of the depth, which starts at row `b_row` of B.
static void multiply_panels(Pass *pass, const Matmul *product, Span columns, int64_t b_row,
                            bool is_first) {
  const int64_t rows = product->rows, whole_rows = rows - rows % TILE_ROWS;
  const float *bias = is_first ? product->epilogue.bias : NULL;
  const float *residual = is_first ? product->epilogue.residual : product->c;
  const int64_t column_stride = product->b_stride ? 1 : product->depth;
  pass->panel_stride = PANEL_WIDTH * column_stride;
  // The next panel is fetched evenly over the tiles of this one.
  const int64_t step = whole_rows && !product->b_stride
                           ? divide_up(WIDE(UNROLL) * CACHE_LINE * TILE_ROWS, whole_rows)
                           : 0;
  for (int64_t column = columns.begin, width; column < columns.end; column += width) {
    const bool is_wide = rows == 1 && column + WIDE(ROW_VECTORS) * LANES <= columns.end;
    width = is_wide ? WIDE(ROW_VECTORS) * LANES : MIN(PANEL_WIDTH, columns.end - column);
    const int64_t vectors = divide_up(width, LANES);
    pass->b_stride = product->b_stride ? product->b_stride : MIN(vectors * LANES, PANEL_WIDTH);
    pass->b = product->b + column * column_stride + b_row * pass->b_stride;
    pass->c = product->c + column;
    pass->last_lanes = width - (vectors - 1) * LANES;
    pass->bias = bias ? bias + column : NULL;
    pass->residual = residual ? residual + column : NULL;
    if (is_wide) {
      multiply_1x8(pass, 0, 1);
      continue;
    }
    if (whole_rows) {
      const bool has_next = column + 2 * WIDE(PANEL_WIDTH) <= product->columns;
      const int64_t first_row = pass->starts ? pass->b_rows[0] : 0;
      pass->upcoming =
          (const char *)(pass->b + (has_next ? pass->panel_stride + first_row * PANEL_WIDTH : 0));
      pass->upcoming_step = has_next ? MIN(step, CACHE_LINE) : 0;
      tile_kernels[vectors - 1][TILE_ROWS - 1](pass, 0, whole_rows);
    }
    if (rows > whole_rows) tile_kernels[vectors - 1][rows - whole_rows - 1](pass, whole_rows, rows);
  }
}

static void activate_block(const Matmul *product, const int64_t *c_offsets, Span columns) {
  const int64_t width = columns.end - columns.begin;
  if (!c_offsets && width == product->c_stride) {
    activation_apply(product->c, product->rows * width, product->epilogue.activation);
    return;
  }
  for (int64_t row = 0; row < product->rows; row++) {
    float *c = product->c + (c_offsets ? c_offsets[row] : row * product->c_stride);
    activation_apply(c + columns.begin, width, product->epilogue.activation);
  }
}

// Equal parts, as few as keep within the limit.
static int64_t part_size(int64_t total, int64_t limit) {
  return total <= limit ? total : divide_up(total, divide_up(total, limit));
}

static void multiply(const Matmul *product, const Pieces *pieces, Span columns) {
  const ActivationKind activation = product->epilogue.activation.kind;
  const bool clamps = activation == ACTIVATION_RELU || activation == ACTIVATION_RELU6;
  const int64_t count = pieces ? pieces->count : 1,
                length = pieces ? pieces->length : product->depth;
  const int64_t limit = product->b_stride >= UNPACKED_STRIDE ? UNPACKED_ROWS
                        : product->rows <= TILE_ROWS         ? INT64_MAX
                                                             : PASS_DEPTH;
  const int64_t length_step = part_size(length, limit);
  const int64_t count_step = count > 1 && length ? part_size(count, MAX(limit / length, 1)) : count;

  Pass pass;
  pass.a = product->a;
  pass.a_stride = product->a_stride;
  pass.starts_stride = product->rows;
  pass.c_stride = product->c_stride;
  pass.c_offsets = pieces ? pieces->c_offsets : NULL;
  pass.upcoming = NULL;
  pass.low = 0;
  pass.high = activation == ACTIVATION_RELU6 ? 6 : __builtin_inff();
  int64_t piece = 0;
  do {
    pass.starts = pieces && count ? pieces->starts + piece * product->rows : NULL;
    pass.b_rows = pieces ? pieces->b_rows + piece : NULL;
    pass.piece_count = MIN(count_step, count - piece);
    int64_t k = 0;
    do {
      pass.offset = pieces ? pieces->skip + k : k;
      pass.length = MIN(length_step, length - k);
      pass.clamps = clamps && piece + count_step >= count && k + length_step >= length;
      multiply_panels(&pass, product, columns, k, piece == 0 && k == 0);
      k += length_step;
    } while (k < length);
    piece += count_step;
  } while (piece < count);
  if (activation != ACTIVATION_NONE && !clamps) activate_block(product, pass.c_offsets, columns);
}

static void pack_rows(float *packed, const Matrix *matrix, const float *source, Span rows) {
  const int64_t count = rows.end - rows.begin;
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
      if (width == padded && !matrix->scale) continue;
      from = target;
      stride = padded;
    }
    for (int64_t i = 0; i < width; i += LANES) {
      const int64_t lanes = MIN(LANES, width - i);
      const Vec scale =
          matrix->scale ? load_lanes(matrix->scale + column + i, lanes) : vec_splat(1);
      for (int64_t row = 0; row < count; row++) {
        vec_store(target + row * padded + i, scale * load_lanes(from + row * stride + i, lanes));
      }
    }
  }
}

const BlockKernels SIMD_NAME(block_kernels) = {LANES, PANEL_WIDTH, pack_rows, multiply};
