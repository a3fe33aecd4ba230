// Splits depthwise convolutions over threads, and solves the untuned cases one tap at a time.
#include <string.h>

#include "base/cpu.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/image/depthwise_simd.h"

SIMD_DECLARE(const DepthwiseKernels, depthwise_kernels);

enum { PRODUCTS_PER_CYCLE = 8 };

void depthwise_band(const Depthwise *band, ChannelStrides strides) {
  SIMD_SELECT(depthwise_kernels)->convolve_band(band, strides);
}

// Rows are counted through the whole batch. A band's output is still in the second-level cache when
// its activation is applied.
static void convolve_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Depthwise *whole = context;
  const WindowAxis *height = &whole->window.height;
  const int64_t input_row = whole->window.width.input * whole->window.channels;
  const int64_t output_row = whole->window.width.output * whole->window.channels;
  const int64_t band_rows = divide_up((int64_t)(cpu_cache_size(2) / 4 / sizeof(float)), output_row);
  Depthwise band = *whole;
  band.window.batch = 1;
  for (int64_t row = begin; row < end; row += band.window.height.output) {
    const int64_t image = row / height->output, y = row % height->output;
    const int64_t count = MIN(MIN(band_rows, end - row), height->output - y);
    int64_t first_input;
    band.window.height = window_band(height, (Span){y, y + count}, &first_input);
    band.input = whole->input + (image * height->input + first_input) * input_row;
    band.output = whole->output + row * output_row;
    depthwise_band(&band, (ChannelStrides){whole->window.channels, whole->window.channels});
  }
}

void depthwise(const Depthwise *convolution, int threads) {
  const Window *window = &convolution->window;
  const int64_t row_size = window->width.output * window->channels;
  if (row_size == 0) return;
  parallel_ranges(threads, window->batch * window->height.output,
                  window_cost(window, row_size) / PRODUCTS_PER_CYCLE, convolve_rows,
                  (void *)convolution);
}

#define MULTIPLY_ADD(name, Type)                                                             \
  static void name(PixelRun sum, PixelRun a, PixelRun b, int64_t pixels, int64_t channels) { \
    for (int64_t p = 0; p < pixels; p++) {                                                   \
      for (int64_t c = 0; c < channels; c++) {                                               \
        ((Type *)sum.data)[p * sum.pixel_stride + c * sum.channel_stride] +=                 \
            ((const Type *)a.data)[p * a.pixel_stride + c * a.channel_stride] *              \
            ((const Type *)b.data)[p * b.pixel_stride + c * b.channel_stride];               \
      }                                                                                      \
    }                                                                                        \
  }

MULTIPLY_ADD(multiply_add_floats, float)
MULTIPLY_ADD(multiply_add_doubles, double)

// The strides of an array, in elements, and its size.
typedef struct {
  int64_t row, column, channel, image;
} Layout;

static Layout layout_of(int64_t height, int64_t width, int64_t channels, bool has_channels_first) {
  const int64_t size = height * width * channels;
  return has_channels_first ? (Layout){width, 1, height * width, size}
                            : (Layout){width * channels, channels, 1, size};
}

typedef struct {
  const DepthwiseProblem *problem;
  void *const *arrays;
  Layout input, output;
  int64_t element_size;
  MultiplyAdd *multiply_add;
  int64_t items;
} Solver;

// Adds the products of some taps over one image, for the `copy`th output of each channel.
static void add_products(const Solver *solver, int64_t image, Span taps, int64_t copy, Pace *pace) {
  const Window *window = &solver->problem->window;
  const WindowAxis *height = &window->height, *width = &window->width;
  const Layout input = solver->input, output = solver->output;
  const int64_t multiplier = solver->problem->multiplier;
  const DepthwiseRole result = solver->problem->result;
  PixelRun runs[3] = {{NULL, width->stride * input.column, input.channel},
                      {NULL, 0, multiplier},
                      {NULL, output.column, multiplier * output.channel}};
  for (int64_t y = 0; y < height->output; y++) {
    const Span rows = window_taps(height, y);
    const int64_t end = MIN(taps.end, rows.end * width->size);
    for (int64_t tap = MAX(taps.begin, rows.begin * width->size); tap < end; tap++) {
      const int64_t row = window_origin(height, y) + tap / width->size * height->dilation;
      const int64_t left = tap % width->size * width->dilation - width->padding;
      const Span xs = span_inside(left, width->stride, width->output, width->input);
      if (!keeps_going(pace, 1 + (xs.end - xs.begin) * window->channels)) return;
      if (xs.begin == xs.end) continue;
      const int64_t offsets[3] = {
          image * input.image + row * input.row + (left + xs.begin * width->stride) * input.column,
          tap * window->channels * multiplier + copy,
          image * output.image + y * output.row + xs.begin * output.column + copy * output.channel};
      for (int i = 0; i < 3; i++) {
        runs[i].data = (char *)solver->arrays[i] + offsets[i] * solver->element_size;
      }
      solver->multiply_add(runs[result], runs[(result + 1) % 3], runs[(result + 2) % 3],
                           xs.end - xs.begin, window->channels);
    }
  }
}

// All images add to the filter's gradient, so its items are groups of taps, and not images.
static void solve_items(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Solver *solver = context;
  const Window *window = &solver->problem->window;
  Span images = {begin, end}, taps = {0, window->height.size * window->width.size};
  if (solver->problem->result == DEPTHWISE_FILTER) {
    const int64_t group = divide_up(taps.end, solver->items);
    images = (Span){0, window->batch};
    taps = (Span){begin * group, end * group};
  }
  Pace pace = {0};
  for (int64_t image = images.begin; image < images.end; image++) {
    for (int64_t copy = 0; copy < solver->problem->multiplier && keeps_going(&pace, 1); copy++) {
      add_products(solver, image, taps, copy, &pace);
    }
  }
}

void depthwise_solve(const DepthwiseProblem *problem, void *const arrays[3], int threads) {
  const Window *window = &problem->window;
  const WindowAxis *height = &window->height, *width = &window->width;
  const int64_t outputs = window->channels * problem->multiplier;
  const bool is_planar = problem->has_channels_first;
  Solver solver = {problem,
                   arrays,
                   layout_of(height->input, width->input, window->channels, is_planar),
                   layout_of(height->output, width->output, outputs, is_planar),
                   problem->is_double ? sizeof(double) : sizeof(float),
                   problem->is_double ? multiply_add_doubles : multiply_add_floats,
                   problem->result == DEPTHWISE_FILTER ? threads : window->batch};
  if (!is_planar && problem->multiplier == 1) {
    const DepthwiseKernels *kernels = SIMD_SELECT(depthwise_kernels);
    solver.multiply_add =
        problem->is_double ? kernels->multiply_add_doubles : kernels->multiply_add;
  }
  const int64_t counts[3] = {window->batch * solver.input.image,
                             height->size * width->size * outputs,
                             window->batch * solver.output.image};
  memset(arrays[problem->result], 0, (size_t)(counts[problem->result] * solver.element_size));
  if (counts[DEPTHWISE_INPUT] == 0 || counts[DEPTHWISE_OUTPUT] == 0) return;

  const int64_t cost =
      window_cost(window, counts[DEPTHWISE_OUTPUT] / solver.items) / PRODUCTS_PER_CYCLE;
  parallel_ranges(threads, solver.items, cost, solve_items, &solver);
}
