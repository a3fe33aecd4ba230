// Reductions, softmax, searches and normalisation against naive loops.
#include "kernels/products.h"

#include "kernels/convert.h"
#include "kernels/normalize.h"
#include "kernels/order.h"
#include "kernels/reduce.h"
#include "kernels/softmax.h"
#include "kernels/sort.h"

enum { THREADS = 3 };

// Each path's boundaries, for 4, 8 and 16 lanes.
static const int64_t widths[] = {1, 2, 7, 8, 12, 13, 16, 17, 48, 49, 64, 100, 257, 1000, 4099};

#define FREE_ALL(...)                                               \
  do {                                                              \
    void *blocks[] = {__VA_ARGS__};                                 \
    for (int b = 0; b < COUNT_OF(blocks); b++) mem_free(blocks[b]); \
  } while (0)

static void assert_near(double actual, double expected, double tolerance) {
  if (!(fabs(actual - expected) <= tolerance)) FAIL_TEST("%.9g is not %.9g", actual, expected);
}

static void *converted(DType to, DType from, const void *values, int64_t count) {
  void *result = exact_memory(count * dtype_size(to));
  convert_elements(to, result, from, values, count);
  return result;
}

// Whole numbers in [0, limit), which every type holds exactly.
static float *whole_noise(int64_t count, int limit) {
  float *values = noise(count);
  for (int64_t i = 0; i < count; i++) values[i] = floorf((values[i] + 1) / 2 * (float)limit);
  return values;
}

static double *naive_reduce(ReduceKind kind, const ReduceAxes *axes, const float *x, int64_t count,
                            int64_t results) {
  double *totals = exact_memory(results * sizeof *totals);
  for (int64_t i = 0; i < results; i++) totals[i] = kind == REDUCE_MIN ? INFINITY : 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t at = 0, stride = 1, rest = i;
    for (int axis = axes->rank - 1; axis >= 0; rest /= axes->dims[axis--]) {
      if (axes->reduced >> axis & 1) continue;
      at += rest % axes->dims[axis] * stride;
      stride *= axes->dims[axis];
    }
    totals[at] = kind == REDUCE_MIN   ? fmin(totals[at], x[i])
                 : kind == REDUCE_MAX ? fmax(totals[at], x[i])
                 : kind == REDUCE_SUM ? totals[at] + x[i]
                                      : totals[at] + x[i] * x[i] / 2.0;
  }
  return totals;
}

static void *run_reduce(ReduceKind kind, DType type, ReduceAxes axes, const void *x,
                        int64_t results, int threads) {
  void *output = exact_memory(results * dtype_size(type));
  void *scratch = exact_memory(reduce_scratch_size(kind, type, &axes));
  reduce(kind, type, &axes, output, x, scratch, threads);
  mem_free(scratch);
  return output;
}

static void check_reduce(ReduceKind kind, DType type, ReduceAxes axes) {
  int64_t count = 1, results = 1;
  for (int i = 0; i < axes.rank; i++) {
    count *= axes.dims[i];
    results *= axes.reduced >> i & 1 ? 1 : axes.dims[i];
  }
  float *x = whole_noise(count, kind == REDUCE_MAX || kind == REDUCE_MIN ? 30000 : 10);
  void *input = converted(type, DT_FLOAT, x, count);
  void *output = run_reduce(kind, type, axes, input, results, THREADS);
  double *actual = converted(DT_DOUBLE, type, output, results);
  double *expected = naive_reduce(kind, &axes, x, count, results);
  for (int64_t i = 0; i < results; i++) assert_near(actual[i], expected[i], 0);
  FREE_ALL(x, input, output, actual, expected);
}

static void every_set_of_axes_reduces(void **state) {
  static const ReduceAxes shapes[] = {
      {4, 0, {3, 5, 2, 7}}, {3, 0, {300, 11, 5}}, {3, 0, {2, 259, 70}}, {2, 0, {3, 8300}}};
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    for (ReduceAxes axes = shapes[i]; axes.reduced < 1U << axes.rank; axes.reduced++) {
      check_reduce(REDUCE_SUM, DT_FLOAT, axes);
      check_reduce(REDUCE_MAX, DT_FLOAT, axes);
      check_reduce(REDUCE_HALF_SUM_OF_SQUARES, axes.reduced % 2 ? DT_FLOAT : DT_DOUBLE, axes);
      check_reduce(REDUCE_SUM, i % 2 ? DT_INT32 : DT_COMPLEX64, axes);
      check_reduce(REDUCE_MIN, i % 2 ? DT_INT16 : DT_FLOAT, axes);
    }
  }
}

static void long_sums_are_accurate_on_any_threads(void **state) {
  enum { COUNT = 1 << 21 };
  float *x = exact_memory(COUNT * sizeof *x);
  for (int i = 0; i < COUNT; i++) x[i] = 0.1F;
  for (int64_t width = 1; width <= 64; width *= 8) {
    const ReduceAxes axes = {2, 1, {COUNT / width, width}};
    float *alone = run_reduce(REDUCE_MEAN, DT_FLOAT, axes, x, width, 1);
    float *together = run_reduce(REDUCE_MEAN, DT_FLOAT, axes, x, width, THREADS);
    assert_near(alone[0], 0.1F, 1e-6);
    assert_memory_equal(alone, together, width * sizeof *x);
    FREE_ALL(alone, together);
  }
  mem_free(x);
}

static void nan_comes_through_from_any_place(void **state) {
  enum { COUNT = 160 };
  float *x = noise(COUNT);
  for (int i = 0; i < COUNT; i++) {
    x[i] = NAN;
    for (int64_t width = 1; width <= 16; width *= 4) {
      float *result = run_reduce(i % 2 ? REDUCE_MAX : REDUCE_MIN, DT_FLOAT,
                                 (ReduceAxes){2, 1, {COUNT / width, width}}, x, width, 1);
      for (int64_t j = 0; j < width; j++) assert_true(!isnan(result[j]) == (j != i % width));
      mem_free(result);
    }
    x[i] = 0;
  }
  mem_free(x);
}

static void softmax_matches_its_definition(void **state) {
  enum { ROWS = 19 };
  for (int i = 0; i < COUNT_OF(widths); i++) {
    const int64_t width = widths[i];
    float *x = noise(ROWS * width), *y = noise(ROWS * width), *logs = noise(ROWS * width);
    for (int64_t j = 0; j < ROWS * width; j++) x[j] = x[j] * 5 - 200;
    softmax(DT_FLOAT, y, x, ROWS, width, false, THREADS);
    softmax(DT_FLOAT, logs, x, ROWS, width, true, THREADS);
    for (int64_t at = 0; at < ROWS * width; at += width) {
      double total = 0;
      for (int64_t j = at; j < at + width; j++) total += exp((double)x[j]);
      for (int64_t j = at; j < at + width; j++) {
        assert_near(y[j] * total / exp((double)x[j]), 1, 1e-5);
        assert_near(logs[j], x[j] - log(total), 1e-5);
      }
    }
    FREE_ALL(x, y, logs);
  }
}

static void check_search(ArgSearch search) {
  const int64_t count = search.outer * search.length * search.inner, inner = search.inner;
  float *x = whole_noise(count, 200);
  void *input = converted(search.type, DT_FLOAT, x, count);
  int32_t *indices = exact_memory(search.outer * inner * sizeof *indices);
  find_extremes(&search, indices, input, THREADS);
  for (int64_t i = 0; i < search.outer * inner; i++) {
    const float *line = x + i / inner * search.length * inner + i % inner;
    int64_t best = 0;
    for (int64_t j = 1; j < search.length; j++) {
      const float gain = line[j * inner] - line[best * inner];
      if (search.seeks_smallest ? gain < 0 : gain > 0) best = j;
    }
    assert_int_equal(indices[i], best);
  }
  FREE_ALL(x, input, indices);
}

static void searches_find_the_first_extreme(void **state) {
  static const DType types[] = {DT_FLOAT, DT_DOUBLE, DT_UINT8, DT_UINT64};
  for (int i = 0; i < COUNT_OF(widths); i++) {
    for (int j = 0; j < 2 * COUNT_OF(types); j++) {
      check_search((ArgSearch){types[j / 2], DT_INT32, 19, widths[i], 1, j % 2});
      check_search((ArgSearch){types[j / 2], DT_INT32, 2, 5, widths[i], j % 2});
    }
  }
}

static void check_top_k(DType type, int64_t width, int64_t k) {
  const TopK problem = {type, DT_INT64, 3, width, k, true};
  float *x = whole_noise(3 * width, 200);
  void *input = converted(type, DT_FLOAT, x, 3 * width);
  void *values = exact_memory(3 * k * dtype_size(type));
  int64_t *indices = exact_memory(3 * k * sizeof *indices);
  void *scratch = exact_memory(top_k_scratch_size(&problem, THREADS));
  top_k(&problem, values, indices, input, scratch, THREADS);
  float *found = converted(DT_FLOAT, type, values, 3 * k);
  for (int64_t i = 0; i < 3 * k; i++) {
    float *row = x + i / k * width;
    int64_t best = 0;
    for (int64_t j = 1; j < width; j++) best = row[j] > row[best] ? j : best;
    assert_int_equal(indices[i], best);
    assert_near(found[i], row[best], 0);
    row[best] = -1;
  }
  FREE_ALL(x, input, values, indices, scratch, found);
}

static void top_k_falls_with_the_first_of_equals_first(void **state) {
  for (int i = 0; i < COUNT_OF(widths); i++) {
    check_top_k(DT_FLOAT, widths[i], 1);
    check_top_k(DT_FLOAT, widths[i], MIN(widths[i], 16));
    check_top_k(DT_HALF, widths[i], MIN(widths[i], 48));
  }
}

static void check_group_norm(GroupNorm norm) {
  const int64_t channels = norm.groups * norm.group_size, size = norm.length * norm.group_size;
  const int64_t count = norm.samples * norm.length * channels;
  float *x = noise(count), *y = noise(count), *scale = noise(channels), *offset = noise(channels);
  for (int64_t i = 0; i < count; i++) x[i] += 3;
  void *scratch = exact_memory(group_norm_scratch_size(&norm));
  group_norm(&norm, y, x, scale, offset, scratch, THREADS);
  for (int64_t group = 0; group < norm.samples * norm.groups; group++) {
    const int64_t first =
        group / norm.groups * norm.length * channels + group % norm.groups * norm.group_size;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < size; i++) {
      const double value = x[first + i / norm.group_size * channels + i % norm.group_size];
      sum += value;
      squares += value * value;
    }
    const double mean = norm.centers ? sum / (double)size : 0;
    const double deviation = sqrt(squares / (double)size - mean * mean + norm.epsilon);
    for (int64_t i = 0; i < size; i++) {
      const int64_t at = first + i / norm.group_size * channels + i % norm.group_size;
      assert_near(y[at], (x[at] - mean) / deviation * scale[at % channels] + offset[at % channels],
                  1e-5);
    }
  }
  FREE_ALL(x, y, scale, offset, scratch);
}

static void groups_and_layers_normalise(void **state) {
  for (int i = 0; i < COUNT_OF(widths); i++) {
    check_group_norm((GroupNorm){7, 1, 1, widths[i], 0.01F, true});
    check_group_norm((GroupNorm){2, 1, 1, widths[i], 0.01F, false});
    check_group_norm((GroupNorm){2, widths[i], 3, 7, 0.01F, i % 3 != 0});
  }
}

static void channel_moments_survive_a_large_mean(void **state) {
  static const ChannelLayout layouts[] = {{1000, 21, 1}, {40, 3, 202}};
  for (int i = 0; i < COUNT_OF(layouts); i++) {
    const ChannelLayout layout = layouts[i];
    const int64_t count = layout.outer * layout.channels * layout.inner;
    float *x = noise(count), mean[21], variance[21];
    for (int64_t j = 0; j < count; j++) {
      const int64_t channel = j / layout.inner % layout.channels;
      const int64_t outer = j / layout.inner / layout.channels;
      x[j] = (float)(10000 + channel + (outer % 2 ? 2 : -2));
    }
    void *scratch = exact_memory(channel_scratch_size(layout));
    channel_moments(layout, mean, variance, x, scratch, THREADS);
    for (int c = 0; c < layout.channels; c++) {
      assert_near(mean[c], 10000 + c, 1e-3);
      assert_near(variance[c], 4, 1e-4);
    }
    FREE_ALL(x, scratch);
  }
}

TEST_MAIN(cmocka_unit_test(every_set_of_axes_reduces),
          cmocka_unit_test(long_sums_are_accurate_on_any_threads),
          cmocka_unit_test(nan_comes_through_from_any_place),
          cmocka_unit_test(softmax_matches_its_definition),
          cmocka_unit_test(searches_find_the_first_extreme),
          cmocka_unit_test(top_k_falls_with_the_first_of_equals_first),
          cmocka_unit_test(groups_and_layers_normalise),
          cmocka_unit_test(channel_moments_survive_a_large_mean))
