// Packing in place gives the bytes that packing into new memory does.
#include "kernels/convolution/in_place.h"

#include "kernels/products.h"

static void check(FilterLayout layout, bool has_scale, int threads) {
  const size_t size = (size_t)packed_filter_size(&layout) * sizeof(float);
  const size_t scratch_size = in_place_scratch_size(&layout, threads);
  float *filter = test_malloc(size), *expected = test_malloc(size), scale[320];
  void *scratch = test_malloc(scratch_size);
  assert_true(scratch_size > 0);
  for (size_t i = 0; i < size / sizeof(float); i++) filter[i] = (float)i;
  for (int i = 0; i < 320; i++) scale[i] = (float)i + 0.5F;
  pack_filter(expected, &layout, filter, has_scale ? scale : NULL, 1);
  pack_filter_in_place(filter, &layout, has_scale ? scale : NULL, scratch, threads);
  assert_memory_equal(filter, expected, size);
  test_free(scratch);
  test_free(expected);
  test_free(filter);
}

static void matches_packing_a_copy(void **state) {
  check((FilterLayout){1, 64, 64, 1, false}, false, 1);
  check((FilterLayout){1, 640, 192, 1, false}, true, 2);
  check((FilterLayout){9, 77, 320, 1, false}, true, 3);
  check((FilterLayout){1, 1000, 128, 1, false}, false, 16);
}

static void declines_other_layouts(void **state) {
  assert_int_equal(in_place_scratch_size(&(FilterLayout){1, 64, 65, 1, false}, 1), 0);
  assert_int_equal(in_place_scratch_size(&(FilterLayout){1, 67, 64, 1, false}, 1), 0);
  assert_int_equal(in_place_scratch_size(&(FilterLayout){1, 64, 128, 2, false}, 1), 0);
  assert_int_equal(in_place_scratch_size(&(FilterLayout){1, 64, 64, 1, true}, 1), 0);
}

TEST_MAIN(cmocka_unit_test(matches_packing_a_copy), cmocka_unit_test(declines_other_layouts))
