// Strided copies against plain index arithmetic.
#include "kernels/strided.h"

#include "base/memory.h"
#include "kernels/stream.h"
#include "support/test.h"

static const size_t element_sizes[] = {1, 2, 3, 4, 8, 16, 24};

// Element `index` of the target comes from `first` plus its coordinates times `strides`.
static void check_copy(size_t size, int rank, const int64_t *dims, const int64_t *strides,
                       int64_t first, int64_t source_count, const StridedCopy *copy) {
  unsigned char *source = mem_alloc(source_count * size), *target = mem_alloc(copy->count * size);
  for (size_t i = 0; i < source_count * size; i++) source[i] = (i * 2654435761U) >> 13;
  strided_copy(copy, target, source + first * size, 2);
  for (int64_t index = 0; index < copy->count; index++) {
    int64_t from = first, rest = index;
    for (int i = rank - 1; i >= 0; i--) {
      from += rest % dims[i] * strides[i];
      rest /= dims[i];
    }
    if (memcmp(target + index * size, source + from * size, size) != 0) {
      FAIL_TEST("element %d of size %zu differs", (int)index, size);
    }
  }
  mem_free(source);
  mem_free(target);
}

static void transposes(void **state) {
  static const int64_t shapes[][3] = {{2, 3, 5},   {1, 131, 277}, {17, 33, 19},
                                      {70, 65, 3}, {5, 2100, 4},  {16, 16, 16}};
  static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
  for (int s = 0; s < COUNT_OF(shapes); s++) {
    const int64_t *shape = shapes[s], dense[] = {shape[1] * shape[2], shape[2], 1};
    for (int o = 0; o < COUNT_OF(orders); o++) {
      const int *order = orders[o];
      const int64_t dims[] = {shape[order[0]], shape[order[1]], shape[order[2]]};
      const int64_t strides[] = {dense[order[0]], dense[order[1]], dense[order[2]]};
      for (int e = 0; e < COUNT_OF(element_sizes); e++) {
        StridedCopy copy;
        strided_transposition(&copy, element_sizes[e], 3, shape, order);
        assert_int_equal(copy.count, shape[0] * dense[0]);
        check_copy(element_sizes[e], 3, dims, strides, 0, copy.count, &copy);
      }
    }
  }
}

static void slices_reverses_and_repeats(void **state) {
  static const struct {
    int64_t dims[3], strides[3], first;
  } cases[] = {
      {{4, 5, 6}, {100, 10, 1}, 7},      {{3, 40, 90}, {4000, 100, 1}, 2},
      {{3, 7, 50}, {-400, 50, -1}, 900}, {{9, 1, 4001}, {1, 0, 0}, 0},
      {{2, 700, 3}, {3, 0, 1}, 0},       {{1, 1, 70001}, {0, 0, 0}, 5},
      {{30, 20, 2}, {200, 7, 3}, 1},     {{1, 1, 1}, {9, 9, 9}, 4},
  };
  for (int c = 0; c < COUNT_OF(cases); c++) {
    const int64_t *dims = cases[c].dims, dense[] = {dims[1] * dims[2], dims[2], 1};
    for (int e = 0; e < COUNT_OF(element_sizes); e++) {
      StridedCopy copy;
      strided_begin(&copy, element_sizes[e]);
      for (int i = 0; i < 3; i++) strided_add_axis(&copy, dims[i], dense[i], cases[c].strides[i]);
      assert_int_equal(copy.count, dims[0] * dense[0]);
      check_copy(element_sizes[e], 3, dims, cases[c].strides, cases[c].first, 12000, &copy);
    }
  }
}

static void results_too_large_to_cache(void **state) {
  static const int64_t dims[] = {1201, 1311}, strides[][2] = {{1400, 1}, {1, 1201}, {1400, -1}};
  for (int i = 0; i < COUNT_OF(strides); i++) {
    StridedCopy copy;
    strided_begin(&copy, 8);
    strided_add_axis(&copy, dims[0], dims[1], strides[i][0]);
    strided_add_axis(&copy, dims[1], 1, strides[i][1]);
    assert_true(worth_streaming(copy.count * 8));
    check_copy(8, 2, dims, strides[i], 1311, 1202LL * 1400, &copy);
  }
}

static void leaves_gaps_in_the_target(void **state) {
  int16_t target[8] = {0};
  StridedCopy copy;
  strided_begin(&copy, sizeof *target);
  strided_add_axis(&copy, 2, -4, 2);
  strided_add_axis(&copy, 2, 2, 1);
  strided_copy(&copy, target + 5, (const int16_t[]){1, 2, 3, 4}, 1);
  const int16_t expected[] = {0, 3, 0, 4, 0, 1, 0, 2};
  assert_memory_equal(target, expected, sizeof expected);
}

TEST_MAIN(cmocka_unit_test(transposes), cmocka_unit_test(slices_reverses_and_repeats),
          cmocka_unit_test(results_too_large_to_cache), cmocka_unit_test(leaves_gaps_in_the_target))
