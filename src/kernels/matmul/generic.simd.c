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
DEFINE_ROW(add_row_complex64, float _Complex, float _Complex)
DEFINE_ROW(add_row_complex128, double _Complex, double _Complex)
DEFINE_ROW(add_row_8, uint8_t, uint32_t)
DEFINE_ROW(add_row_16, uint16_t, uint32_t)
DEFINE_ROW(add_row_32, uint32_t, uint32_t)
DEFINE_ROW(add_row_64, uint64_t, uint64_t)

static __typeof__(add_row_double) *const row_kernels[DT_COUNT] = {
    [DT_DOUBLE] = add_row_double,
    [DT_COMPLEX64] = add_row_complex64,
    [DT_COMPLEX128] = add_row_complex128,
    [DT_INT8] = add_row_8,
    [DT_UINT8] = add_row_8,
    [DT_INT16] = add_row_16,
    [DT_UINT16] = add_row_16,
    [DT_INT32] = add_row_32,
    [DT_UINT32] = add_row_32,
    [DT_INT64] = add_row_64,
    [DT_UINT64] = add_row_64,
};

void SIMD_NAME(multiply_add)(DType type, const GenericMatmul *product) {
  for (int64_t column = 0; column < product->columns; column += BLOCK_COLUMNS) {
    const int64_t count = MIN(BLOCK_COLUMNS, product->columns - column);
    for (int64_t k = 0; k < product->depth; k += BLOCK_DEPTH) {
      for (int64_t row = 0; row < product->rows; row++) {
        row_kernels[type](product, row, k, MIN(k + BLOCK_DEPTH, product->depth), column, count);
      }
    }
  }
}
