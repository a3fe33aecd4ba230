// Products whose columns would leave most of a vector empty, as a network's last layer often does.
// The vectors run along the depth instead, over a transposed copy of part of B.
#include <stdalign.h>

#include "kernels/matmul/panel.h"
#include "kernels/simd/lanes.h"

enum { GROUP_COLUMNS = 4, NARROW_DEPTH = 1024 };

// The same part of some pieces, and a group of columns.
typedef struct {
  const float *const *starts;
  int64_t rows, count, skip, length;
  float *sums;     // Each row has a power of two of them.
  const float *b;  // For each vector of each piece, a vector for each column.
} Pass;

// Lanes with bit `distance` clear get sums of two lanes of `a`, and the others those of `b`.
ALWAYS_INLINE Vec add_pairs(Vec a, Vec b, int distance) {
  const VecInt takes_b = (vec_lane_numbers() & distance) != 0;
  return vec_select(takes_b, b, a) + vec_swap_lanes(vec_select(takes_b, a, b), distance);
}

// Adds the lanes of each of the BUSY_SUMS vectors to one float.
ALWAYS_INLINE void add_totals(float *totals, const Vec *sums) {
  const Vec low = add_pairs(add_pairs(sums[0], sums[1], 1), add_pairs(sums[2], sums[3], 1), 2);
  const Vec high = add_pairs(add_pairs(sums[4], sums[5], 1), add_pairs(sums[6], sums[7], 1), 2);
  if (LANES == 4) {
    vec_store(totals, vec_load(totals) + low);
    vec_store(totals + LANES, vec_load(totals + LANES) + high);
    return;
  }
  Vec all = add_pairs(low, high, 4);
  if (LANES == 16) all += vec_swap_lanes(all, 8);
  vec_store_some(totals, vec_load_some(totals, BUSY_SUMS) + all, BUSY_SUMS);
}

ALWAYS_INLINE int room_for(int columns) { return columns == 3 ? 4 : columns; }

ALWAYS_INLINE void add_vector(Vec *sums, const float *const *a, int64_t k, int64_t lanes,
                              const float *b, int columns) {
  const int room = room_for(columns), rows = BUSY_SUMS / room;
  Vec factors[BUSY_SUMS];
  UNROLLED for (int r = 0; r < rows; r++) factors[r] = vec_load_some(a[r] + k, lanes);
  UNROLLED for (int j = 0; j < columns; j++) {
    const Vec weights = vec_load(b + j * WIDE(LANES));
    UNROLLED for (int r = 0; r < rows; r++) {
      sums[r * room + j] = vec_fma(factors[r], weights, sums[r * room + j]);
    }
  }
}

// The last tile repeats the last row.
ALWAYS_INLINE void multiply_rows(Pass pass, int columns) {
  const int rows = BUSY_SUMS / room_for(columns);
  for (int64_t row = 0; row < pass.rows; row += rows, pass.sums += BUSY_SUMS) {
    Vec sums[BUSY_SUMS];
    UNROLLED for (int i = 0; i < BUSY_SUMS; i++) sums[i] = vec_splat(0);
    const float *b = pass.b;
    for (int64_t piece = 0; piece < pass.count; piece++) {
      const float *a[BUSY_SUMS];
      UNROLLED for (int r = 0; r < rows; r++) {
        a[r] = pass.starts[piece * pass.rows + MIN(row + r, pass.rows - 1)] + pass.skip;
      }
      FOR_EACH_VECTOR(pass.length, {
        add_vector(sums, a, i, lanes, b, columns);
        b += WIDE(columns) * LANES;
      });
    }
    add_totals(pass.sums, sums);
  }
}

static void transpose_piece(float *target, const float *source, int64_t length, int columns) {
  for (int64_t k = 0; k < length; k += LANES) {
    const float *b = source + k * LANES;
    for (int j = 0; j < columns; j++, target += LANES) {
      const int64_t lanes = MIN(LANES, length - k);
      vec_store(target, lanes == LANES
                            ? vec_load_strided(b + j, LANES, LANES)
                            : vec_pad(vec_load_strided(b + j, LANES, lanes), lanes, vec_splat(0)));
    }
  }
}

static void store_rows(const Matmul *product, const int64_t *offsets, const float *sums,
                       int64_t column, int columns) {
  const Epilogue epilogue = epilogue_at(product->epilogue, column, column);
  const Vec bias = epilogue.bias ? vec_load_first(epilogue.bias, columns) : vec_splat(0);
  const int64_t rows = product->rows;
  float *c = product->c + column;
  for (int64_t row = 0; row < rows; row++, sums += room_for(columns)) {
    Vec sum = vec_load(sums) + bias;
    if (epilogue.residual) sum += vec_load_first(epilogue.residual + offsets[row], columns);
    clamp_all(&sum, 1, epilogue.activation.kind);
    vec_store_first(c + offsets[row], sum, columns);
  }
}

ALWAYS_INLINE void multiply_group(const Matmul *product, const Pieces *pieces, int64_t column,
                                  int columns) {
  alignas(CACHE_LINE) float b[NARROW_DEPTH * GROUP_COLUMNS];
  alignas(CACHE_LINE) float sums[MAX_BLOCK_ROWS * GROUP_COLUMNS + LANES];
  memset(sums, 0, (size_t)(MAX_BLOCK_ROWS * room_for(columns) + LANES) * sizeof *sums);
  for (int64_t k = 0; k < pieces->length; k += NARROW_DEPTH) {
    Pass pass = {.rows = product->rows, .skip = pieces->skip + k, .sums = sums, .b = b};
    pass.length = MIN(NARROW_DEPTH, pieces->length - k);
    const int64_t padded = round_up(pass.length, LANES);
    for (int64_t piece = 0; piece < pieces->count; piece += pass.count) {
      pass.starts = pieces->starts + piece * pass.rows;
      pass.count = MIN(NARROW_DEPTH / padded, pieces->count - piece);
      for (int64_t i = 0; i < pass.count; i++) {
        transpose_piece(b + i * padded * columns,
                        product->b + (pieces->b_rows[piece + i] + k) * LANES + column, pass.length,
                        columns);
      }
      multiply_rows(pass, columns);
    }
  }
  store_rows(product, pieces->c_offsets, sums, column, columns);
}

void SIMD_NAME(multiply_narrow)(const Matmul *product, const Pieces *pieces) {
  for (int64_t column = 0; column < product->columns; column += GROUP_COLUMNS) {
    UNROLLED for (int columns = 1; columns <= MIN(GROUP_COLUMNS, LANES / 2); columns++) {
      if (MIN(GROUP_COLUMNS, product->columns - column) == columns) {
        multiply_group(product, pieces, column, columns);
      }
    }
  }
}
