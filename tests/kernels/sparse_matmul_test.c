// Products that pass over zeros give what the plain sums give.
#include "support/test.h"

#include "base/macros.h"
#include "base/memory.h"
#include "kernels/matmul/sparse.h"

// The elements are small integers, so every order of adding them is exact.
static void check(BatchMatmul product, int spacing, int threads) {
  const int64_t rows = product.rows, depth = product.depth, columns = product.columns;
  float *a = MEM_NEW(float, rows *depth), *b = MEM_NEW(float, depth *columns),
        *c = MEM_NEW(float, rows *columns);
  void *scratch = mem_alloc_aligned(sparse_matmul_scratch_size(&product, threads));
  if (!a || !b || !c || !scratch) FAIL_TEST("out of memory");
  for (int64_t i = 0; i < rows * depth; i += spacing) a[i] = (float)(i % 9 - 4);
  for (int64_t i = 0; i < depth * columns; i++) b[i] = (float)(i % 13 - 6);
  for (int64_t i = 0; i < rows * columns; i++) c[i] = 1;
  sparse_matmul(&product, c, a, b, scratch, threads);
  for (int64_t i = 0; i < rows * columns; i++) {
    const int64_t row = i / columns;
    float sum = 0;
    for (int64_t k = 0; k < depth; k++)
      sum +=
          a[product.transposes_a ? k * rows + row : row * depth + k] * b[k * columns + i % columns];
    assert_true(c[i] == sum);
  }
  mem_free(a);
  mem_free(b);
  mem_free(c);
  mem_free(scratch);
}

static void matches_plain_sums(void **state) {
  const int spacings[] = {1, 7, 1000};
  for (int i = 0; i < COUNT_OF(spacings); i++) {
    check((BatchMatmul){DT_FLOAT, 33, 301, .columns = 176}, spacings[i], 2);
    check((BatchMatmul){DT_FLOAT, 75, 40, 16, .transposes_a = true}, spacings[i], 3);
  }
}

TEST_MAIN(cmocka_unit_test(matches_plain_sums))
