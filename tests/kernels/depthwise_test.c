// Depthwise convolution and its gradients, against their definition.
#include "kernels/image/depthwise.h"

#include <math.h>
#include <stdlib.h>

#include "support/test.h"

typedef struct {
  int64_t input, size, stride, dilation, before, after;
} AxisCase;

static WindowAxis axis_of(AxisCase axis) {
  const int64_t room = axis.input + axis.before + axis.after - (axis.size - 1) * axis.dilation - 1;
  return (WindowAxis){axis.input,  room / axis.stride + 1, axis.size,
                      axis.stride, axis.dilation,          axis.before};
}

// Small integers keep every sum exact, in any order.
typedef struct {
  int64_t count;
  float *floats;
  double *doubles;
} Array;

static Array new_array(int64_t count) {
  static uint32_t seed;
  const Array array = {count, test_malloc(count * sizeof(float)),
                       test_malloc(count * sizeof(double))};
  for (int64_t i = 0; i < count; i++) {
    seed = seed * 1664525 + 1013904223;
    array.doubles[i] = array.floats[i] = (float)(seed >> 29) - 4;
  }
  return array;
}

static void free_arrays(const Array *arrays, int count) {
  for (int i = 0; i < count; i++) {
    test_free(arrays[i].floats);
    test_free(arrays[i].doubles);
  }
}

static void new_operands(const DepthwiseProblem *problem, Array *arrays) {
  const Window *w = &problem->window;
  const int64_t outputs = w->channels * problem->multiplier;
  arrays[0] = new_array(w->batch * w->height.input * w->width.input * w->channels);
  arrays[1] = new_array(w->height.size * w->width.size * outputs);
  arrays[2] = new_array(w->batch * w->height.output * w->width.output * outputs);
}

static int64_t position(const DepthwiseProblem *problem, int64_t image, int64_t pixel,
                        int64_t pixels, int64_t channel, int64_t channels) {
  return image * pixels * channels +
         (problem->has_channels_first ? channel * pixels + pixel : pixel * channels + channel);
}

// Gives the result, which the caller frees.
static double *solve_by_definition(const DepthwiseProblem *problem, const Array *arrays) {
  const WindowAxis h = problem->window.height, w = problem->window.width;
  const int64_t channels = problem->window.channels, outputs = channels * problem->multiplier;
  const int64_t pixels = h.output * w.output;
  const int a = ((int)problem->result + 1) % 3, b = ((int)problem->result + 2) % 3;
  double *result = test_calloc(arrays[problem->result].count, sizeof(double));
  for (int64_t i = 0; i < problem->window.batch * pixels; i++) {
    for (int64_t tap = 0; tap < h.size * w.size; tap++) {
      const int64_t y = i % pixels / w.output * h.stride + tap / w.size * h.dilation - h.padding;
      const int64_t x = i % w.output * w.stride + tap % w.size * w.dilation - w.padding;
      if (y < 0 || y >= h.input || x < 0 || x >= w.input) continue;
      for (int64_t c = 0; c < outputs; c++) {
        const int64_t at[3] = {position(problem, i / pixels, y * w.input + x, h.input * w.input,
                                        c / problem->multiplier, channels),
                               tap * outputs + c,
                               position(problem, i / pixels, i % pixels, pixels, c, outputs)};
        result[at[problem->result]] += arrays[a].doubles[at[a]] * arrays[b].doubles[at[b]];
      }
    }
  }
  return result;
}

static double activate(double x, ActivationKind kind) {
  switch (kind) {
    case ACTIVATION_RELU: return fmax(x, 0);
    case ACTIVATION_RELU6: return fmin(fmax(x, 0), 6);
    case ACTIVATION_LEAKY_RELU: return x > 0 ? x : x / 4;
    default: return x;
  }
}

static void check_tuned(int64_t batch, int64_t channels, AxisCase height, AxisCase width,
                        ActivationKind kind) {
  const Window window = {batch, channels, UNIT_AXIS, axis_of(height), axis_of(width)};
  const DepthwiseProblem problem = {window, 1, .result = DEPTHWISE_OUTPUT};
  Array arrays[4];
  new_operands(&problem, arrays);
  arrays[3] = new_array(channels);
  const float *bias = kind == ACTIVATION_RELU ? NULL : arrays[3].floats;
  depthwise(
      &(Depthwise){
          window, arrays[0].floats, arrays[1].floats, bias, arrays[2].floats, {kind, 0.25F}},
      3);
  double *sums = solve_by_definition(&problem, arrays);
  for (int64_t i = 0; i < arrays[2].count; i++) {
    const double expected = activate(sums[i] + (bias ? bias[i % channels] : 0), kind);
    if (arrays[2].floats[i] != expected) {
      FAIL_TEST("%d channels, width %d, size %d, stride %d: output %d is %g, not %g", (int)channels,
                (int)width.input, (int)width.size, (int)width.stride, (int)i, arrays[2].floats[i],
                expected);
    }
  }
  test_free(sums);
  free_arrays(arrays, 4);
}

static void every_filter_width_stride_and_edge(void **state) {
  static const int64_t channels[] = {1, 3, 8, 16, 21}, widths[] = {1, 7, 16, 17, 35};
  int turn = 0;
  for (int64_t size = 1; size <= 8; size++) {
    for (int64_t stride = 1; stride <= 3; stride++) {
      for (int i = 0; i < COUNT_OF(channels) * COUNT_OF(widths); i++, turn++) {
        const int64_t before = turn % 3 == 0 ? turn % size : size / 2;
        check_tuned(
            1, channels[i % COUNT_OF(channels)], (AxisCase){3, 3, 1 + turn % 2, 1, 1, 1},
            (AxisCase){widths[i / COUNT_OF(channels)], size, stride, 1, before, size - 1 - before},
            (ActivationKind)(turn % 4));
      }
    }
  }
}

static void dilated_filters(void **state) {
  for (int64_t size = 2; size <= 5; size++) {
    for (int64_t stride = 1; stride <= 2; stride++) {
      check_tuned(1, 17, (AxisCase){6, 3, stride, 2, 2, 2}, (AxisCase){53, size, stride, 3, 4, 2},
                  ACTIVATION_NONE);
      check_tuned(1, 17, (AxisCase){2, 1, 1, 1, 0, 0}, (AxisCase){4, size, stride, 6, 12, 12},
                  ACTIVATION_NONE);
    }
  }
}

static void windows_wholly_in_the_padding_give_the_bias(void **state) {
  check_tuned(2, 16, (AxisCase){2, 3, 1, 1, 5, 6}, (AxisCase){3, 3, 1, 1, 20, 2}, ACTIVATION_NONE);
  check_tuned(1, 16, (AxisCase){2, 3, 1, 1, 1, 1}, (AxisCase){3, 3, 2, 1, 2, 50}, ACTIVATION_NONE);
}

static void bands_and_blocks_of_channels(void **state) {
  check_tuned(3, 500, (AxisCase){11, 3, 1, 1, 1, 1}, (AxisCase){18, 3, 1, 1, 1, 1},
              ACTIVATION_LEAKY_RELU);
  check_tuned(1, 203, (AxisCase){23, 5, 2, 1, 1, 2}, (AxisCase){21, 5, 2, 1, 2, 2},
              ACTIVATION_RELU6);
}

static void check_solved(const DepthwiseProblem *problem) {
  Array arrays[3];
  new_operands(problem, arrays);
  double *expected = solve_by_definition(problem, arrays);
  void *data[3];
  for (int i = 0; i < 3; i++)
    data[i] = problem->is_double ? (void *)arrays[i].doubles : arrays[i].floats;
  depthwise_solve(problem, data, 2);
  const Array *result = &arrays[problem->result];
  for (int64_t i = 0; i < result->count; i++) {
    assert_true((problem->is_double ? result->doubles[i] : result->floats[i]) == expected[i]);
  }
  test_free(expected);
  free_arrays(arrays, 3);
}

static void every_result_type_layout_and_multiplier(void **state) {
  const Window window = {2, 85, UNIT_AXIS, axis_of((AxisCase){13, 3, 1, 2, 2, 1}),
                         axis_of((AxisCase){21, 4, 2, 1, 1, 3})};
  for (int i = 0; i < 3 * 8; i++) {
    check_solved(&(DepthwiseProblem){window, i & 1 ? 3 : 1, i & 2, i & 4, (DepthwiseRole)(i / 8)});
  }
}

TEST_MAIN(cmocka_unit_test(every_filter_width_stride_and_edge), cmocka_unit_test(dilated_filters),
          cmocka_unit_test(windows_wholly_in_the_padding_give_the_bias),
          cmocka_unit_test(bands_and_blocks_of_channels),
          cmocka_unit_test(every_result_type_layout_and_multiplier))
