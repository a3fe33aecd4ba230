// Convolutions in every direction, against plain loops in double.
#include "kernels/convolution.h"

#include <stdlib.h>

#include "kernels/products.h"

enum { INPUT, FILTER, OUTPUT, ARRAY_COUNT };

static WindowAxis axis(int64_t input, int64_t size, int64_t stride, int64_t dilation,
                       int64_t before, int64_t after) {
  const int64_t output = (input + before + after - (size - 1) * dilation - 1) / stride + 1;
  return (WindowAxis){input, output, size, stride, dilation, before};
}

// Where a tap of an output lies along an axis, or -1 in the padding. Takes that axis's part from
// both indexes.
static int64_t locate(const WindowAxis *along, int64_t *pixel, int64_t *tap) {
  const int64_t at = *pixel % along->output * along->stride + *tap % along->size * along->dilation -
                     along->padding;
  *pixel /= along->output;
  *tap /= along->size;
  return at >= 0 && at < along->input ? at : -1;
}

static int64_t input_pixel(const Window *window, int64_t pixel, int64_t tap) {
  const int64_t x = locate(&window->width, &pixel, &tap), y = locate(&window->height, &pixel, &tap);
  const int64_t z = locate(&window->depth, &pixel, &tap);
  if (x < 0 || y < 0 || z < 0) return -1;
  return ((pixel * window->depth.input + z) * window->height.input + y) * window->width.input + x;
}

// Each term joins an element of all three arrays, and adds the product of two to the result's.
static void add_terms(const Convolution *conv, float *const *arrays, int result, double *sums) {
  const int64_t channels = conv->window.channels / conv->groups,
                filters = conv->filters / conv->groups;
  for (int64_t pixel = 0; pixel < window_output_pixels(&conv->window); pixel++) {
    for (int64_t tap = 0; tap < convolution_taps(conv); tap++) {
      const int64_t source = input_pixel(&conv->window, pixel, tap);
      for (int64_t f = 0; source >= 0 && f < conv->filters; f++) {
        const int64_t first = source * conv->window.channels + f / filters * channels;
        for (int64_t c = 0; c < channels; c++) {
          const int64_t at[] = {first + c, (tap * channels + c) * conv->filters + f,
                                pixel * conv->filters + f};
          const int one = (result + 1) % ARRAY_COUNT, other = (result + 2) % ARRAY_COUNT;
          sums[at[result]] += (double)arrays[one][at[one]] * arrays[other][at[other]];
        }
      }
    }
  }
}

typedef struct {
  Convolution conv;
  int result, threads;
  int64_t counts[ARRAY_COUNT], depth;
  float *arrays[ARRAY_COUNT];
  double *sums;
} Case;

static void check_arrays(const Case *test, DType type) {
  void *arrays[ARRAY_COUNT];
  for (int i = 0; i < ARRAY_COUNT; i++) {
    arrays[i] = exact_memory((size_t)test->counts[i] * (type == DT_FLOAT ? 4 : 8));
    for (int64_t j = 0; j < test->counts[i]; j++) {
      if (type == DT_FLOAT) ((float *)arrays[i])[j] = test->arrays[i][j];
      if (type == DT_DOUBLE) ((double *)arrays[i])[j] = test->arrays[i][j];
    }
  }
  void *scratch = exact_memory(convolve_arrays_scratch_size(&test->conv, type, test->threads));
  convolve_arrays(&test->conv, &(ConvArrays){type, arrays[0], arrays[1], arrays[2]}, scratch,
                  test->threads);
  const void *result = arrays[test->result];
  for (int64_t i = 0; i < test->counts[test->result]; i++) {
    assert_sum(type == DT_FLOAT ? ((const float *)result)[i] : ((const double *)result)[i],
               test->sums[i], test->depth, i);
  }
  for (int i = 0; i < ARRAY_COUNT; i++) mem_free(arrays[i]);
  mem_free(scratch);
}

// Gives the first `count` channels and the rest as two images.
static void split_source(const float *source, int64_t size, int64_t channels, int64_t count,
                         float **parts) {
  const int64_t pixels = size / channels, rest = channels - count;
  parts[0] = noise(pixels * count);
  parts[1] = noise(pixels * rest);
  for (int64_t i = 0; i < pixels; i++) {
    memcpy(parts[0] + i * count, source + i * channels, (size_t)count * sizeof *source);
    memcpy(parts[1] + i * rest, source + i * channels + count, (size_t)rest * sizeof *source);
  }
}

static void check_epilogue(const Case *test) {
  static int turn;
  const Convolution *conv = &test->conv;
  const FilterLayout layout = filter_layout(conv);
  const int64_t channels = layout.is_transposed ? conv->window.channels : conv->filters;
  const int64_t count = test->counts[test->result];
  float *packed = noise(packed_filter_size(&layout)), *scale = noise(channels);
  float *bias = noise(channels), *residual = noise(count), *target = noise(count);
  const int source = OUTPUT - test->result;
  const int64_t all_channels = layout.is_transposed ? conv->filters : conv->window.channels;
  const int64_t first = turn % 5 < 3 ? all_channels : 1 + turn % all_channels;
  float *parts[2];
  split_source(test->arrays[source], test->counts[source], all_channels, first, parts);
  const ConvSource sources[] = {{parts[0], first}, {parts[1], all_channels - first}};
  void *scratch =
      exact_memory(convolve_scratch_size(conv, first < all_channels ? 2 : 1, test->threads));
  pack_filter(packed, &layout, test->arrays[FILTER], scale, test->threads);
  turn++;
  const Epilogue epilogue = {
      bias, turn % 3 ? residual : NULL, {tested_activations[turn / 2 % 4], 0.5F}};
  convolve(conv, &(ConvOperands){target, sources, packed, epilogue}, scratch, test->threads);
  for (int64_t i = 0; i < count; i++) {
    assert_sum(target[i], finish(test->sums[i] * scale[i % channels], epilogue, i % channels, i),
               test->depth, i);
  }
  void *const all[] = {packed, scale, bias, residual, target, scratch, parts[0], parts[1]};
  for (int i = 0; i < COUNT_OF(all); i++) mem_free(all[i]);
}

static void check_direction(Window window, int64_t groups, int64_t filters,
                            ConvDirection direction) {
  static int turn;
  Case test = {{direction, window, groups, filters}, .threads = 1 + turn++ / 2 % 3};
  const int64_t taps = convolution_taps(&test.conv), pixels = window_output_pixels(&window);
  test.result = direction == CONV_FORWARD ? OUTPUT : direction == CONV_TRANSPOSED ? INPUT : FILTER;
  test.depth = test.result == FILTER
                   ? pixels
                   : taps * (test.result == INPUT ? filters : window.channels) / groups;
  test.counts[INPUT] = window.batch * window.depth.input * window.height.input *
                       window.width.input * window.channels;
  test.counts[FILTER] = taps * window.channels / groups * filters;
  test.counts[OUTPUT] = pixels * filters;
  for (int i = 0; i < ARRAY_COUNT; i++) test.arrays[i] = noise(test.counts[i]);
  if (turn % 4 && test.result != FILTER) {
    rectify(test.arrays[OUTPUT - test.result], test.counts[OUTPUT - test.result]);
  }
  const size_t size = (size_t)test.counts[test.result] * sizeof(double);
  test.sums = memset(exact_memory(size), 0, size);
  add_terms(&test.conv, test.arrays, test.result, test.sums);
  check_arrays(&test, DT_FLOAT);
  check_arrays(&test, DT_DOUBLE);
  if (direction != CONV_FILTER_GRADIENT) check_epilogue(&test);
  for (int i = 0; i < ARRAY_COUNT; i++) mem_free(test.arrays[i]);
  mem_free(test.sums);
}

static void check(Window window, int64_t groups, int64_t filters) {
  check_direction(window, groups, filters, CONV_FORWARD);
  check_direction(window, groups, filters, CONV_TRANSPOSED);
  check_direction(window, groups, filters, CONV_FILTER_GRADIENT);
}

static void slides_in_every_way(void **state) {
  const WindowAxis axes[] = {
      axis(5, 1, 1, 1, 0, 0), axis(7, 3, 1, 1, 1, 1), axis(8, 3, 2, 1, 0, 1),
      axis(9, 2, 3, 1, 0, 0), axis(9, 3, 1, 2, 2, 2), axis(9, 3, 4, 2, 1, 3),
      axis(2, 5, 1, 1, 2, 2), axis(3, 2, 2, 3, 4, 5), axis(6, 1, 2, 1, 0, 0),
      axis(1, 3, 5, 1, 1, 1),
  };
  for (int i = 0; i < COUNT_OF(axes); i++) {
    for (int j = 0; j < COUNT_OF(axes); j++) {
      check((Window){2, 3, UNIT_AXIS, axes[i], axes[j]}, 1, 5);
      check((Window){1, 6, axes[(i + j) % 4], axes[i], axes[j]}, 2, 4);
    }
  }
}

static void takes_many_channels(void **state) {
  const WindowAxis same = axis(6, 3, 1, 1, 1, 1), halving = axis(9, 3, 2, 1, 1, 1);
  check((Window){1, 70, UNIT_AXIS, halving, same}, 1, 67);
  check_direction((Window){1, 130, UNIT_AXIS, halving, halving}, 1, 128, CONV_FORWARD);
  check((Window){1, 600, UNIT_AXIS, UNIT_AXIS, halving}, 1, 20);
  check((Window){2, 60, UNIT_AXIS, same, halving}, 3, 54);
  check((Window){1, 4, UNIT_AXIS, axis(33, 2, 1, 1, 0, 0), axis(40, 2, 1, 2, 1, 1)}, 2, 6);
  check((Window){3, 2, UNIT_AXIS, axis(30, 4, 2, 1, 1, 1), axis(41, 5, 2, 1, 2, 2)}, 1, 17);
}

static void takes_few_filters(void **state) {
  const WindowAxis same = axis(9, 3, 1, 1, 1, 1), halving = axis(12, 5, 2, 1, 1, 2);
  for (int64_t few = 1; few <= 4; few++) {
    check((Window){1, 50 * few, UNIT_AXIS, same, same}, 1, few);
    check((Window){2, few, UNIT_AXIS, halving, halving}, 1, 21);
    check((Window){1, 36, UNIT_AXIS, same, halving}, 2, 2 * few);
  }
}

static void takes_a_vast_dilation(void **state) {
  const WindowAxis vast = axis(3, 3, 1, INT32_MAX, INT32_MAX, INT32_MAX);
  check((Window){1, 2, vast, vast, vast}, 1, 2);
}

// Large enough for Winograd's method.
static void takes_large_3x3_layers(void **state) {
  const WindowAxis wide = axis(29, 3, 1, 1, 1, 1), small = axis(7, 3, 1, 1, 1, 1);
  const Window windows[] = {
      {1, 16, UNIT_AXIS, wide, axis(38, 3, 1, 1, 1, 1)},
      {2, 19, UNIT_AXIS, axis(14, 3, 1, 1, 0, 0), axis(15, 3, 1, 1, 2, 5)},
      {1, 150, UNIT_AXIS, small, small},
      {5, 32, UNIT_AXIS, axis(4, 3, 1, 1, 1, 1), axis(8, 3, 1, 1, 1, 1)},
  };
  const int64_t filters[] = {16, 37, 80, 32};
  for (int i = 0; i < COUNT_OF(windows); i++) check(windows[i], 1, filters[i]);
}

static void takes_other_taps_and_dilations(void **state) {
  const WindowAxis axes[] = {UNIT_AXIS, axis(11, 3, 1, 1, 1, 1), axis(10, 4, 1, 1, 1, 2),
                             axis(11, 5, 1, 1, 2, 2), axis(15, 3, 1, 2, 4, 0)};
  for (int i = 0; i < COUNT_OF(axes); i++) {
    for (int j = 1; j < COUNT_OF(axes); j++) {
      const Window window = {i ? 1 : 7, i ? 20 : 47, UNIT_AXIS, axes[i], axes[j]};
      check_direction(window, 1, i ? 29 + j : 48, (i + j) % 3 ? CONV_FORWARD : CONV_TRANSPOSED);
    }
  }
  const Window volumes = {2, 16, axis(4, 3, 1, 2, 2, 1), axis(8, 3, 1, 1, 1, 1),
                          axis(7, 3, 1, 1, 1, 1)};
  check_direction(volumes, 1, 20, CONV_FORWARD);
  check_direction(volumes, 1, 20, CONV_TRANSPOSED);
}

// In order, each large pair of terms cancels before the next. Lane by lane, they swallow the last.
static void adds_along_a_signal_in_order(void **state) {
  enum { TAPS = 65, OUTPUTS = 48, LENGTH = TAPS + OUTPUTS - 1 };
  const Convolution conv = {
      CONV_FORWARD, {1, 1, UNIT_AXIS, UNIT_AXIS, axis(LENGTH, TAPS, 1, 1, 0, 0)}, 1, 1};
  float signal[LENGTH], filter[TAPS], output[OUTPUTS];
  for (int i = 0; i < LENGTH; i++) signal[i] = 1;
  for (int i = 0; i < TAPS; i++) filter[i] = i == TAPS - 1 ? 1 : i % 2 ? -0x1p30F : 0x1p30F;
  void *scratch = exact_memory(convolve_arrays_scratch_size(&conv, DT_FLOAT, 1));
  convolve_arrays(&conv, &(ConvArrays){DT_FLOAT, signal, filter, output}, scratch, 1);
  for (int i = 0; i < OUTPUTS; i++) assert_true(output[i] == 1);
  mem_free(scratch);
}

// A NaN reaches the outputs whose windows hold it and no others, also through zeros.
static void keeps_nan_in_its_place(void **state) {
  enum { SIDE = 16, CHANNELS = 32, FILTERS = 128, AT = 5 };
  const WindowAxis same = axis(SIDE, 3, 1, 1, 1, 1);
  const Convolution conv = {CONV_FORWARD, {1, CHANNELS, UNIT_AXIS, same, same}, 1, FILTERS};
  const int64_t pixels = window_output_pixels(&conv.window);
  float *input = noise(pixels * CHANNELS), *filter = noise(filter_count(&conv));
  float *output = noise(pixels * FILTERS);
  void *scratch = exact_memory(convolve_arrays_scratch_size(&conv, DT_FLOAT, 2));
  const ConvArrays arrays = {DT_FLOAT, input, filter, output};
  input[(AT * SIDE + AT) * CHANNELS + 3] = NAN;
  convolve_arrays(&conv, &arrays, scratch, 2);
  for (int i = 0; i < pixels * FILTERS; i++) {
    const int y = i / FILTERS / SIDE, x = i / FILTERS % SIDE;
    assert_true(!isnan(output[i]) == (abs(y - AT) > 1 || abs(x - AT) > 1));
  }
  memset(input, 0, (size_t)(pixels * CHANNELS) * sizeof *input);
  filter[4 * CHANNELS * FILTERS + AT] = INFINITY;
  convolve_arrays(&conv, &arrays, scratch, 2);
  for (int i = 0; i < pixels * FILTERS; i++) assert_true(!isnan(output[i]) == (i % FILTERS != AT));
  void *const all[] = {input, filter, output, scratch};
  for (int i = 0; i < COUNT_OF(all); i++) mem_free(all[i]);
}

TEST_MAIN(cmocka_unit_test(adds_along_a_signal_in_order),
          cmocka_unit_test(takes_other_taps_and_dilations),
          cmocka_unit_test(keeps_nan_in_its_place), cmocka_unit_test(slides_in_every_way),
          cmocka_unit_test(takes_many_channels), cmocka_unit_test(takes_few_filters),
          cmocka_unit_test(takes_a_vast_dilation), cmocka_unit_test(takes_large_3x3_layers))
