// The float32 matrix product, against plain loops in double.
#include "kernels/matmul.h"

#include "kernels/products.h"

// Varies the strides, the epilogue and the form of B from call to call.
static void check_product(int64_t rows, int64_t depth, int64_t columns, int threads) {
  static int turn;
  turn++;
  const int64_t a_stride = depth + turn % 3, c_stride = columns + turn % 2;
  const bool is_transposed = turn % 5 == 1;
  const bool is_unpacked = turn % 5 > 2 && columns == packed_columns(columns);
  float *a = noise(rows * a_stride), *b = noise(depth * columns), *scale = noise(columns);
  float *bias = noise(columns), *c = noise(rows * c_stride), *before = noise(rows * c_stride);
  float *packed = noise(depth * packed_columns(columns));
  memcpy(c, before, (size_t)(rows * c_stride) * sizeof *c);
  const Matrix matrix = {b,
                         depth,
                         columns,
                         is_transposed ? 1 : columns,
                         is_transposed ? depth : 1,
                         .scale = turn % 7 < 3 && !is_unpacked ? scale : NULL};
  const bool is_finite = pack_matrix(packed, &matrix, threads);
  assert_true(is_finite);
  if (turn % 17 > 4) rectify(a, rows * a_stride);
  Epilogue epilogue = {turn % 11 < 6 ? bias : NULL,
                       turn % 13 < 6 ? c : NULL,
                       {tested_activations[turn / 2 % 4], 0.25F}};
  matmul(&(Matmul){rows, depth, columns, a, a_stride, is_unpacked ? b : packed,
                   is_unpacked ? columns : 0, c, c_stride, epilogue, is_finite && !is_unpacked},
         threads);

  if (epilogue.residual) epilogue.residual = before;
  for (int64_t at = 0; at < rows * c_stride; at++) {
    const int64_t row = at / c_stride, column = at % c_stride;
    if (column >= columns) {
      assert_true(c[at] == before[at]);
      continue;
    }
    double sum = 0;
    for (int64_t k = 0; k < depth; k++) {
      sum +=
          (double)a[row * a_stride + k] * b[k * matrix.row_stride + column * matrix.column_stride];
    }
    assert_sum(c[at], finish(sum * (matrix.scale ? scale[column] : 1), epilogue, column, at), depth,
               at);
  }
  float *const all[] = {a, b, scale, bias, c, before, packed};
  for (int i = 0; i < COUNT_OF(all); i++) mem_free(all[i]);
}

static void covers_every_tile(void **state) {
  const int64_t widths[] = {0, 1, 4, 7, 8, 12, 16, 17, 31, 32, 48, 50, 64, 65, 128, 150};
  const int64_t depths[] = {0, 1, 3, 4, 13};
  for (int64_t rows = 0; rows <= 13; rows++) {
    for (int i = 0; i < COUNT_OF(widths); i++) {
      for (int j = 0; j < COUNT_OF(depths); j++) check_product(rows, depths[j], widths[i], 1);
    }
  }
}

static void divides_large_products(void **state) {
  for (int threads = 1; threads <= 5; threads++) {
    check_product(1, 300, 1024, threads);
    check_product(7, 1100, 70, threads);
    check_product(401, 40, 33, threads);
    check_product(110, 20, 272, threads);
    check_product(3, 70, 512, threads);
    check_product(49, 200, 128, 2 * threads);
  }
}

static void skips_zeros(void **state) {
  const int64_t depths[] = {40, 64, 100, 600}, widths[] = {48, 80, 100, 128, 200, 256};
  for (int i = 0; i < COUNT_OF(depths); i++) {
    for (int j = 0; j < COUNT_OF(widths); j++) {
      check_product(1, depths[i], widths[j], 1 + j % 3);
      check_product(7 + j, depths[i], widths[j], 1);
      check_product(depths[i] < 100 ? 101 : 14, depths[i], widths[j], 2 + j % 2);
    }
  }
}

static void takes_few_columns(void **state) {
  const int64_t depths[] = {5, 16, 70, 1100};
  for (int64_t columns = 1; columns <= 8; columns++) {
    for (int i = 0; i < COUNT_OF(depths); i++) {
      check_product(21 + columns, depths[i], columns, 1);
      check_product(depths[i] < 100 ? 200 : 40, depths[i], columns, 2);
    }
  }
}

static void packing_finds_what_is_not_finite(void **state) {
  enum { ROWS = 40, COLUMNS = 21 };
  float *b = noise((int64_t)ROWS * COLUMNS), *scale = noise(COLUMNS);
  float *packed = noise(ROWS * packed_columns(COLUMNS));
  const Matrix plain = {b, ROWS, COLUMNS, COLUMNS, 1, .scale = scale};
  const Matrix transposed = {b, ROWS, COLUMNS, 1, .column_stride = ROWS};
  for (int i = 0; i < ROWS * COLUMNS; i += 31) {
    b[i] = i % 2 ? NAN : -INFINITY;
    assert_false(pack_matrix(packed, &plain, 1));
    assert_false(pack_matrix(packed, &transposed, 1));
    b[i] = 1e30F;
  }
  assert_true(pack_matrix(packed, &plain, 1));
  scale[0] = 1e30F;
  assert_false(pack_matrix(packed, &plain, 1));
  mem_free(b);
  mem_free(scale);
  mem_free(packed);
}

static void clamping_keeps_nan(void **state) {
  float *packed = noise(packed_columns(1)), c = 0;
  pack_matrix(packed, &(Matrix){&(float){1}, 1, 1, 1, .column_stride = 1}, 1);
  const Epilogue epilogue = {.activation.kind = ACTIVATION_RELU6};
  matmul(&(Matmul){1, 1, 1, &(float){NAN}, 1, packed, 0, &c, 1, epilogue, false}, 1);
  assert_true(isnan(c));
  mem_free(packed);
}

TEST_MAIN(cmocka_unit_test(covers_every_tile), cmocka_unit_test(divides_large_products),
          cmocka_unit_test(skips_zeros), cmocka_unit_test(takes_few_columns),
          cmocka_unit_test(packing_finds_what_is_not_finite), cmocka_unit_test(clamping_keeps_nan))
