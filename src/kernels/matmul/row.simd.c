// Products with a single row or column. They are bound by reading the matrix, or else by their
// overhead, so they read several streams at once and skip the set-up of a block.
#include "kernels/matmul/panel.h"

enum { WIDE_COLUMNS = BUSY_SUMS * LANES, STREAMED_ROWS = 8 };

// Whether a quarter of some elements in the middle of A are zero, as half are after a ReLU.
ALWAYS_INLINE bool has_many_zeros(const Matmul *product) {
  if (!product->skips_zeros || product->depth < 2 * WIDE(LANES)) return false;
  const int64_t length = product->depth < MASK_BITS ? 2 * WIDE(LANES) : MASK_BITS;
  const uint64_t mask = find_nonzeros(product->a + (product->depth - length) / 2, length);
  return 4 * WIDE(__builtin_popcountll(mask)) <= 3 * length;
}

// Takes `width` columns, which fill `vectors` but for the end of the last.
ALWAYS_INLINE void multiply_vectors(const Matmul *product, int64_t column, int64_t width,
                                    int vectors, bool skips_zeros) {
  const int sets = sets_of_sums(vectors);
  const int64_t depth = product->depth, column_stride = product->b_stride ? 1 : depth;
  const int64_t b_stride =
      product->b_stride ? product->b_stride : MIN(vectors * LANES, PANEL_WIDTH);
  const int64_t panel_stride = PANEL_WIDTH * column_stride;
  const float *b = product->b + column * column_stride;
  Vec sums[BUSY_SUMS];
  UNROLLED for (int i = 0; i < sets * vectors; i++) sums[i] = vec_splat(0);
  int64_t k = 0;
  for (; skips_zeros && k < depth; k += MASK_BITS, b += MASK_BITS * WIDE(PANEL_WIDTH)) {
    const float *a = product->a + k;
    for (uint64_t mask = find_nonzeros(a, MIN(MASK_BITS, depth - k)); mask; mask &= mask - 1) {
      const int64_t i = __builtin_ctzll(mask);
      add_step(sums, &a, i, b + i * PANEL_WIDTH, panel_stride, 1, vectors);
    }
  }
  for (; k + sets <= depth; k += sets) {
    UNROLLED for (int i = 0; i < sets; i++, b += b_stride) {
      add_step(sums + i * WIDE(vectors), &product->a, k + i, b, panel_stride, 1, vectors);
    }
  }
  for (; k < depth; k++, b += b_stride) add_step(sums, &product->a, k, b, panel_stride, 1, vectors);
  UNROLLED for (int i = vectors; i < sets * vectors; i++) sums[i % vectors] += sums[i];

  const Epilogue *epilogue = &product->epilogue;
  const int64_t last = WIDE(vectors - 1) * LANES;
  const float *const terms[] = {epilogue->bias, epilogue->residual};
  UNROLLED for (int i = 0; i < COUNT_OF(terms); i++) {
    if (!terms[i]) continue;
    UNROLLED for (int v = 0; v < vectors - 1; v++) sums[v] +=
        vec_load(terms[i] + column + v * WIDE(LANES));
    sums[vectors - 1] += vec_load_some(terms[i] + column + last, width - last);
  }
  clamp_all(sums, vectors, epilogue->activation.kind);
  float *c = product->c + column;
  UNROLLED for (int v = 0; v < vectors - 1; v++) vec_store(c + v * WIDE(LANES), sums[v]);
  vec_store_first(c + last, sums[vectors - 1], width - last);
}

static void multiply_columns(const Matmul *product, Span columns) {
  int64_t column = columns.begin;
  const bool skips_zeros = column + WIDE_COLUMNS <= columns.end && has_many_zeros(product);
  for (; column + WIDE_COLUMNS <= columns.end; column += WIDE_COLUMNS) {
    multiply_vectors(product, column, WIDE_COLUMNS, BUSY_SUMS, skips_zeros);
  }
  for (; column < columns.end; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, columns.end - column);
    UNROLLED for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
      if (divide_up(width, LANES) == vectors)
        multiply_vectors(product, column, width, vectors, false);
    }
  }
  const Activation activation = product->epilogue.activation;
  if (!is_clamp(activation.kind)) {
    activation_apply(product->c + columns.begin, columns.end - columns.begin, activation);
  }
}

void SIMD_NAME(multiply_row)(const Matmul *product, Span columns) {
  if (product->b_stride < UNPACKED_STRIDE || product->depth <= STREAMED_ROWS) {
    multiply_columns(product, columns);
    return;
  }
  Matmul part = *product;
  for (int64_t k = 0; k < product->depth; k += STREAMED_ROWS) {
    part.depth = MIN(STREAMED_ROWS, product->depth - k);
    part.a = product->a + k;
    part.b = product->b + k * product->b_stride;
    if (k > 0) part.epilogue = (Epilogue){.residual = product->c};
    part.epilogue.activation =
        k + part.depth == product->depth ? product->epilogue.activation : (Activation){0};
    multiply_columns(&part, columns);
  }
}

ALWAYS_INLINE void dot_rows(float *c, const float *a, const float *b, int64_t depth, int rows) {
  const int sets = sets_of_sums(rows);
  Vec sums[BUSY_SUMS];
  UNROLLED for (int i = 0; i < sets * rows; i++) sums[i] = vec_splat(0);
  int64_t k = 0;
  for (; k + WIDE(sets) * LANES <= depth; k += WIDE(sets) * LANES) {
    UNROLLED for (int i = 0; i < sets * rows; i++) {
      const int64_t at = k + i / rows * WIDE(LANES);
      sums[i] = vec_fma(vec_load(a + i % rows * depth + at), vec_load(b + at), sums[i]);
    }
  }
  for (; k < depth; k += LANES) {
    const int64_t lanes = MIN(LANES, depth - k);
    UNROLLED for (int r = 0; r < rows; r++) {
      sums[r] =
          vec_fma(vec_load_some(a + r * depth + k, lanes), vec_load_some(b + k, lanes), sums[r]);
    }
  }
  UNROLLED for (int i = rows; i < sets * rows; i++) sums[i % rows] += sums[i];
  UNROLLED for (int r = 0; r < rows; r++) c[r] = vec_sum(sums[r]);
}

void SIMD_NAME(multiply_column)(float *c, const float *a, const float *b, int64_t rows,
                                int64_t depth) {
  int64_t row = 0;
  for (; row + UNROLL <= rows; row += UNROLL) dot_rows(c + row, a + row * depth, b, depth, UNROLL);
  for (; row < rows; row++) dot_rows(c + row, a + row * depth, b, depth, 1);
}
