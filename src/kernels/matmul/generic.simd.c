// The matrix product that all types but float32 share.
#include "kernels/matmul/generic.h"

#include "kernels/simd/simd.h"

enum { BLOCK_DEPTH = 64, BLOCK_COLUMNS = 256 };

// `Wide` is a type in which products do not overflow as int does.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DEFINE_ROW(name, Type, Wide)                                                    \
  static void name(const GenericMatmul *product, int64_t row, int64_t k, int64_t end_k, \
                   int64_t column, int64_t count) {                                     \
    const int64_t step = product->a_depth_stride, stride = product->b_stride;           \
    const Type *a = (const Type *)product->a + row * product->a_stride;                 \
    Type *c = (Type *)product->c + row * product->c_stride + column;                    \
    for (; k + 4 <= end_k; k += 4) {                                                    \
      const Type *b = (const Type *)product->b + k * stride + column;                   \
      const Wide w = a[k * step], x = a[(k + 1) * step], y = a[(k + 2) * step],         \
                 z = a[(k + 3) * step];                                                 \
      FOR_EACH_LANE(count) {                                                            \
        c[i] = (Type)(c[i] + w * b[i] + x * b[stride + i] + y * b[2 * stride + i] +     \
                      z * b[3 * stride + i]);                                           \
      }                                                                                 \
    }                                                                                   \
    for (; k < end_k; k++) {                                                            \
      const Type *b = (const Type *)product->b + k * stride + column;                   \
      const Wide factor = a[k * step];                                                  \
      for (int64_t i = 0; i < count; i++) c[i] = (Type)(c[i] + factor * b[i]);          \
    }                                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_ROW(add_row_double, double, double)
DEFINE_ROW(add_row_8, uint8_t, uint32_t)
DEFINE_ROW(add_row_16, uint16_t, uint32_t)
DEFINE_ROW(add_row_32, uint32_t, uint32_t)
DEFINE_ROW(add_row_64, uint64_t, uint64_t)

static __typeof__(add_row_double) *const row_kernels[DT_COUNT] = {
    [DT_DOUBLE] = add_row_double, [DT_INT8] = add_row_8,    [DT_UINT8] = add_row_8,
    [DT_INT16] = add_row_16,      [DT_UINT16] = add_row_16, [DT_INT32] = add_row_32,
    [DT_UINT32] = add_row_32,     [DT_INT64] = add_row_64,  [DT_UINT64] = add_row_64,
};

// Tiles of sums stay in registers while a copied panel of B passes. A complex product is a real one
// of twice the depth, in which each row of B is followed by i times that row.
enum { TILE_ROWS = 6, PANEL_DEPTH = 128, FEWEST_TILED_ROWS = 4 };

#define UNROLLED _Pragma("GCC unroll 6")

// Sizes, strides and places count real numbers. `parts` is 2 for complex types, or else 1.
// NOLINTBEGIN(bugprone-macro-parentheses): an argument is a type.
#define DEFINE_PANEL(name, Real, parts)                                                    \
  static void name(const GenericMatmul *product, int64_t k, int64_t depth, int64_t column, \
                   int64_t width) {                                                        \
    typedef Real Reals __attribute__((vector_size(sizeof(Vec))));                          \
    enum { WIDTH = 2 * sizeof(Reals) / sizeof(Real) };                                     \
    union {                                                                                \
      Reals vectors[2];                                                                    \
      Real numbers[WIDTH];                                                                 \
    } panel[PANEL_DEPTH], sum;                                                             \
    if (width < WIDTH) memset(panel, 0, (size_t)depth * sizeof *panel);                    \
    for (int64_t d = 0; d < depth; d += parts) {                                           \
      const Real *b = (const Real *)product->b + (k + d) * product->b_stride + column;     \
      if (width == WIDTH) {                                                                \
        memcpy(&panel[d], b, sizeof *panel);                                               \
      } else {                                                                             \
        memcpy(&panel[d], b, (size_t)width * sizeof *b);                                   \
      }                                                                                    \
      for (int i = 0; parts == 2 && i < WIDTH; i += 2) {                                   \
        panel[d + 1].numbers[i] = -panel[d].numbers[i + 1];                                \
        panel[d + 1].numbers[i + 1] = panel[d].numbers[i];                                 \
      }                                                                                    \
    }                                                                                      \
    for (int64_t row = 0; row < product->rows; row += TILE_ROWS) {                         \
      const Real *a[TILE_ROWS];                                                            \
      UNROLLED for (int r = 0; r < TILE_ROWS; r++) {                                       \
        a[r] = (const Real *)product->a +                                                  \
               MIN(row + r, product->rows - 1) * product->a_stride * parts;                \
      }                                                                                    \
      Reals sums[TILE_ROWS][2] = {0};                                                      \
      for (int64_t d = 0; d < depth; d++) {                                                \
        const int64_t at =                                                                 \
            (k + d - (d & (parts - 1))) * product->a_depth_stride + (d & (parts - 1));     \
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {                                     \
          sums[r][0] += a[r][at] * panel[d].vectors[0];                                    \
          sums[r][1] += a[r][at] * panel[d].vectors[1];                                    \
        }                                                                                  \
      }                                                                                    \
      UNROLLED for (int r = 0; r < TILE_ROWS; r++) {                                       \
        if (row + r >= product->rows) break;                                               \
        Real *c = (Real *)product->c + (row + r) * product->c_stride * parts + column;     \
        sum.vectors[0] = sums[r][0], sum.vectors[1] = sums[r][1];                          \
        FOR_EACH_LANE(width) c[i] += sum.numbers[i];                                       \
      }                                                                                    \
    }                                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PANEL(add_panel_double, double, 1)
DEFINE_PANEL(add_panel_complex64, float, 2)
DEFINE_PANEL(add_panel_complex128, double, 2)

static void add_panels(DType type, const GenericMatmul *product) {
  const int64_t parts = type == DT_DOUBLE ? 1 : 2, width = type == DT_COMPLEX64 ? 2 * LANES : LANES;
  const int64_t depth = parts * product->depth, columns = parts * product->columns;
  __typeof__(add_panel_double) *add_panel = type == DT_DOUBLE      ? add_panel_double
                                            : type == DT_COMPLEX64 ? add_panel_complex64
                                                                   : add_panel_complex128;
  for (int64_t k = 0; k < depth; k += PANEL_DEPTH) {
    for (int64_t column = 0; column < columns; column += width) {
      add_panel(product, k, MIN(PANEL_DEPTH, depth - k), column, MIN(width, columns - column));
    }
  }
}

void SIMD_NAME(multiply_add)(DType type, const GenericMatmul *product) {
  if (!row_kernels[type] || (type == DT_DOUBLE && product->rows >= FEWEST_TILED_ROWS)) {
    add_panels(type, product);
    return;
  }
  for (int64_t column = 0; column < product->columns; column += BLOCK_COLUMNS) {
    const int64_t count = MIN(BLOCK_COLUMNS, product->columns - column);
    for (int64_t k = 0; k < product->depth; k += BLOCK_DEPTH) {
      for (int64_t row = 0; row < product->rows; row++) {
        row_kernels[type](product, row, k, MIN(k + BLOCK_DEPTH, product->depth), column, count);
      }
    }
  }
}
