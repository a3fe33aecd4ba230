// The product of a single row. It is bound by reading the weights, or else by its overhead, so it
// takes several panels at once and skips the set-up of a block.
#include "kernels/matmul/panel.h"

enum { WIDE_COLUMNS = BUSY_SUMS * LANES };

// Takes `width` columns, which fill `vectors` but for the end of the last.
ALWAYS_INLINE void multiply_vectors(const Matmul *product, int64_t column, int64_t width,
                                    int vectors) {
  const int sets = sets_of_sums(vectors);
  const int64_t depth = product->depth, column_stride = product->b_stride ? 1 : depth;
  const int64_t b_stride =
      product->b_stride ? product->b_stride : MIN(vectors * LANES, PANEL_WIDTH);
  const int64_t panel_stride = PANEL_WIDTH * column_stride;
  const float *b = product->b + column * column_stride;
  Vec sums[BUSY_SUMS];
  UNROLLED for (int i = 0; i < sets * vectors; i++) sums[i] = vec_splat(0);
  int64_t k = 0;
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
    sums[vectors - 1] += load_lanes(terms[i] + column + last, width - last);
  }
  clamp_all(sums, vectors, epilogue->activation.kind);
  float *c = product->c + column;
  UNROLLED for (int v = 0; v < vectors - 1; v++) vec_store(c + v * WIDE(LANES), sums[v]);
  vec_store_first(c + last, sums[vectors - 1], width - last);
}

void SIMD_NAME(multiply_row)(const Matmul *product, Span columns) {
  int64_t column = columns.begin;
  for (; column + WIDE_COLUMNS <= columns.end; column += WIDE_COLUMNS) {
    multiply_vectors(product, column, WIDE_COLUMNS, BUSY_SUMS);
  }
  for (; column < columns.end; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, columns.end - column);
    UNROLLED for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
      if (divide_up(width, LANES) == vectors) multiply_vectors(product, column, width, vectors);
    }
  }
  const Activation activation = product->epilogue.activation;
  if (!is_clamp(activation.kind)) {
    activation_apply(product->c + columns.begin, columns.end - columns.begin, activation);
  }
}
