// Pooling, resizing and local response normalisation, against their definitions.
#include <math.h>

#include "kernels/convert.h"
#include "kernels/image/local_response.h"
#include "kernels/image/pool.h"
#include "kernels/image/resize.h"
#include "support/test.h"

enum { CAPACITY = 1 << 17, THREADS = 2 };

static const int64_t channel_counts[] = {1, 3, 8, 16, 37};

static float input[CAPACITY], gradient[CAPACITY], result[CAPACITY];
static double wide_input[CAPACITY], wide_gradient[CAPACITY], wide_result[CAPACITY];
static double expected[CAPACITY], expected_gradient[CAPACITY];

// The inputs are few distinct integers, so that windows have ties.
static int fill_arrays(void **state) {
  uint32_t seed = 1;
  for (int i = 0; i < CAPACITY; i++) {
    seed = seed * 1664525 + 1013904223;
    wide_input[i] = input[i] = (float)(seed >> 28) - 12;
    wide_gradient[i] = gradient[i] = (float)(seed >> 16 & 7) + 1;
  }
  return 0;
}

static void assert_result(DType type, const double *wanted, int64_t count) {
  assert_in_range(count, 1, CAPACITY);
  for (int64_t i = 0; i < count; i++) {
    const double actual = type == DT_FLOAT ? result[i] : wide_result[i];
    if (!(fabs(actual - wanted[i]) <= 2e-5 * (1 + fabs(wanted[i])))) {
      FAIL_TEST("element %d is %g, not %g", (int)i, actual, wanted[i]);
    }
  }
}

static WindowAxis same_axis(int64_t length, int64_t size, int64_t stride) {
  const int64_t output = (length + stride - 1) / stride;
  return (WindowAxis){length, output, size,
                      stride, 1,      MAX((output - 1) * stride + size - length, 0) / 2};
}

// Lists the elements under the window of output `index`, and gives their number.
static int list_window(const Window *window, int64_t index, int64_t *elements) {
  const WindowAxis d = window->depth, h = window->height, w = window->width;
  const int64_t pixel = index / window->channels, image = pixel / w.output / h.output / d.output;
  int count = 0;
  for (int64_t tap = 0; tap < d.size * h.size * w.size; tap++) {
    const int64_t z =
        pixel / w.output / h.output % d.output * d.stride - d.padding + tap / w.size / h.size;
    const int64_t y = pixel / w.output % h.output * h.stride - h.padding + tap / w.size % h.size;
    const int64_t x = pixel % w.output * w.stride - w.padding + tap % w.size;
    if (z < 0 || z >= d.input || y < 0 || y >= h.input || x < 0 || x >= w.input) continue;
    elements[count++] = (((image * d.input + z) * h.input + y) * w.input + x) * window->channels +
                        index % window->channels;
  }
  return count;
}

static void pool_by_definition(const Window *window, PoolKind kind, int64_t index) {
  int64_t elements[64] = {0};
  const int count = list_window(window, index, elements);
  int64_t best = elements[0];
  double sum = 0;
  for (int i = 0; i < count; i++) {
    sum += input[elements[i]];
    if (input[elements[i]] > input[best]) best = elements[i];
  }
  expected[index] = kind == POOL_AVERAGE ? sum / count : input[best];
  for (int i = 0; i < count; i++) {
    const bool wins = kind == POOL_MAX ? elements[i] == best : input[elements[i]] == input[best];
    expected_gradient[elements[i]] += gradient[index] * (kind == POOL_AVERAGE ? 1.0 / count : wins);
  }
}

static void check_integer_maxima(const Window *window, int64_t inputs, int64_t outputs) {
  static int64_t integers[CAPACITY], maxima[CAPACITY];
  const DType types[] = {DT_INT8, DT_INT64};
  for (int i = 0; i < COUNT_OF(types); i++) {
    convert_elements(types[i], integers, DT_FLOAT, input, inputs);
    pool(&(Pool){*window, POOL_MAX, types[i]}, integers, maxima, THREADS);
    convert_elements(DT_FLOAT, result, types[i], maxima, outputs);
    assert_result(DT_FLOAT, expected, outputs);
  }
}

static void check_pool(const Window *w, PoolKind kind) {
  const int64_t inputs = w->batch * w->channels * w->depth.input * w->height.input * w->width.input;
  const int64_t outputs =
      w->batch * w->channels * w->depth.output * w->height.output * w->width.output;
  memset(expected_gradient, 0, inputs * sizeof(double));
  for (int64_t i = 0; i < outputs; i++) pool_by_definition(w, kind, i);
  pool(&(Pool){*w, kind, DT_FLOAT}, input, result, THREADS);
  assert_result(DT_FLOAT, expected, outputs);
  pool_gradient(&(Pool){*w, kind, DT_FLOAT}, input, gradient, result, THREADS);
  assert_result(DT_FLOAT, expected_gradient, inputs);
  if (kind == POOL_MAX_TIES) return;
  if (kind == POOL_MAX) check_integer_maxima(w, inputs, outputs);
  pool(&(Pool){*w, kind, DT_DOUBLE}, wide_input, wide_result, THREADS);
  assert_result(DT_DOUBLE, expected, outputs);
  pool_gradient(&(Pool){*w, kind, DT_DOUBLE}, wide_input, wide_gradient, wide_result, THREADS);
  assert_result(DT_DOUBLE, expected_gradient, inputs);
}

static void pooling_and_its_gradients(void **state) {
  for (PoolKind kind = POOL_AVERAGE; kind <= POOL_MAX_TIES; kind++) {
    for (int i = 0; i < COUNT_OF(channel_counts); i++) {
      const int64_t channels = channel_counts[i];
      for (int64_t size = 1; size <= 4; size++) {
        for (int64_t stride = 1; stride <= 3; stride++) {
          check_pool(&(Window){2, channels, UNIT_AXIS, same_axis(3, 5 - size, stride),
                               same_axis(13, size, stride)},
                     kind);
        }
      }
      check_pool(&(Window){2, channels, same_axis(5, 3, 2), same_axis(6, 2, 1), same_axis(2, 5, 1)},
                 kind);
    }
    check_pool(&(Window){3, 20, UNIT_AXIS, same_axis(33, 3, 2), same_axis(40, 3, 2)}, kind);
  }
}

// How much of input `from` is in output `to`. The tests' scales keep clear of rounding ties.
static double resize_weight(const Resize *resizing, ResizeAxis axis, int64_t to, int64_t from) {
  const double ends = resizing->aligns_corners, half = resizing->has_half_pixel_centers ? 0.5 : 0;
  const double center =
      ((double)to + half) * ((double)axis.input - ends) / ((double)axis.output - ends);
  if (resizing->method == RESIZE_NEAREST) return floor(center + ends / 2) == (double)from;
  return fmax(1 - fabs(fmin(fmax(center - half, 0), (double)axis.input - 1) - (double)from), 0);
}

static void check_resize(const Resize *resizing) {
  const ResizeAxis h = resizing->height, w = resizing->width;
  const int64_t channels = resizing->channels, pixels = h.input * w.input;
  const int64_t outputs = resizing->batch * h.output * w.output;
  memset(expected, 0, outputs * channels * sizeof(double));
  memset(expected_gradient, 0, resizing->batch * pixels * channels * sizeof(double));
  for (int64_t to = 0; to < outputs; to++) {
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
      const int64_t from = to / w.output / h.output * pixels + pixel;
      const double weight = resize_weight(resizing, h, to / w.output % h.output, pixel / w.input) *
                            resize_weight(resizing, w, to % w.output, pixel % w.input);
      for (int64_t c = 0; weight > 0 && c < channels; c++) {
        expected[to * channels + c] += weight * input[from * channels + c];
        expected_gradient[from * channels + c] += weight * gradient[to * channels + c];
      }
    }
  }
  const bool is_float = resizing->type == DT_FLOAT;
  const bool samples_floats = is_float || resizing->method == RESIZE_BILINEAR;
  void *scratch = test_malloc(resize_scratch_size(resizing, THREADS));
  resize(resizing, is_float ? (void *)input : wide_input,
         samples_floats ? (void *)result : wide_result, scratch, THREADS);
  assert_result(samples_floats ? DT_FLOAT : DT_DOUBLE, expected, outputs * channels);
  resize_gradient(resizing, samples_floats ? (void *)gradient : wide_gradient,
                  is_float ? (void *)result : wide_result, scratch, THREADS);
  assert_result(resizing->type, expected_gradient, resizing->batch * pixels * channels);
  test_free(scratch);
}

static void resizing_and_its_gradients(void **state) {
  const ResizeAxis up = {3, 20}, down = {7, 4};
  for (int i = 0; i < COUNT_OF(channel_counts); i++) {
    for (int form = 0; form < 12; form++) {
      Resize resizing = {2,
                         channel_counts[i],
                         up,
                         down,
                         form & 1 ? DT_DOUBLE : DT_FLOAT,
                         form & 2 ? RESIZE_BILINEAR : RESIZE_NEAREST,
                         form / 4 == 1,
                         form / 4 == 2};
      check_resize(&resizing);
      resizing.height = down;
      resizing.width = up;
      check_resize(&resizing);
    }
  }
  check_resize(&(Resize){3, 70, up, up, DT_DOUBLE, RESIZE_BILINEAR, false, true});
}

static void check_local_response(const LocalResponse *response) {
  const int64_t channels = response->channels;
  for (int64_t i = 0; i < response->pixels * channels; i++) {
    double sum = 0;
    for (int64_t tap = -response->radius; tap <= response->radius; tap++) {
      if (i % channels + tap >= 0 && i % channels + tap < channels)
        sum += pow(wide_input[i + tap], 2);
    }
    expected[i] = input[i] / pow(response->bias + response->alpha * sum, (double)response->beta);
  }
  float *scratch = test_malloc(THREADS * local_response_room(response) * sizeof(float));
  local_response(response, input, result, scratch, THREADS);
  assert_result(DT_FLOAT, expected, response->pixels * channels);
  test_free(scratch);
}

static void local_response_normalisation(void **state) {
  for (int i = 0; i < COUNT_OF(channel_counts); i++) {
    const int64_t channels = channel_counts[i];
    check_local_response(&(LocalResponse){5, channels, 0, 1, 1, 0.5F});
    check_local_response(&(LocalResponse){5, channels, channels, 2, 0.1F, 1});
    check_local_response(&(LocalResponse){200, channels, MIN(2, channels), 2, 0.01F, 0.75F});
  }
}

TEST_MAIN(cmocka_unit_test_setup(pooling_and_its_gradients, fill_arrays),
          cmocka_unit_test_setup(resizing_and_its_gradients, fill_arrays),
          cmocka_unit_test_setup(local_response_normalisation, fill_arrays))
