// Convolutions and their gradients on arrays as ops have them.
#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convolution.h"
#include "kernels/convolution/filter_gradient.h"
#include "kernels/matmul/generic.h"
#include "kernels/strided.h"

// The other types add one small product for each tap and line of the output.
typedef struct {
  const Convolution *conv;
  ConvArrays arrays;  // For a transposed convolution, the filter's last two axes are swapped.
} GenericJob;

// `count` pixels of the output meet pixels of the input through one tap.
static void add_run(const GenericJob *job, int64_t input_pixel, int64_t tap, int64_t output_pixel,
                    int64_t count) {
  const Convolution *conv = job->conv;
  const int64_t size = (int64_t)dtype_size(job->arrays.type), all_filters = conv->filters;
  const int64_t channels = conv->window.channels / conv->groups,
                filters = all_filters / conv->groups;
  const int64_t step = count > 1 ? conv->window.width.stride * conv->window.channels : 0;
  const int64_t filter_step = conv->direction == CONV_TRANSPOSED ? filters * channels : filters;
  for (int64_t group = 0; group < conv->groups; group++) {
    char *input =
        (char *)job->arrays.input + (input_pixel * conv->groups + group) * channels * size;
    char *filter =
        (char *)job->arrays.filter + (tap * channels * all_filters + group * filter_step) * size;
    char *output =
        (char *)job->arrays.output + (output_pixel * all_filters + group * filters) * size;
    const GenericMatmul products[] = {
        [CONV_FORWARD] = {count, channels, filters, input, step, 1, filter, all_filters, output,
                          all_filters},
        [CONV_TRANSPOSED] = {count, filters, channels, output, all_filters, 1, filter, channels,
                             input, step},
        [CONV_FILTER_GRADIENT] = {channels, count, filters, input, 1, step, output, all_filters,
                                  filter, all_filters},
    };
    multiply_add(job->arrays.type, &products[conv->direction]);
  }
}

// The outputs for which a tap lies on the input.
static Span outputs_reached(const WindowAxis *axis, int64_t tap) {
  return span_inside(tap * axis->dilation - axis->padding, axis->stride, axis->output, axis->input);
}

// `lines` limits the output's height.
static void add_tap(const GenericJob *job, int64_t image, Span lines, int64_t tap, Pace *pace) {
  const Window *window = &job->conv->window;
  const WindowAxis *depth = &window->depth, *height = &window->height, *width = &window->width;
  const int64_t i = tap / width->size / height->size, j = tap / width->size % height->size,
                k = tap % width->size;
  const Span deep = outputs_reached(depth, i), down = outputs_reached(height, j),
             across = outputs_reached(width, k);
  if (across.begin == across.end) return;
  const int64_t weights = window->channels / job->conv->groups * job->conv->filters;
  const int64_t cost = MIN(across.end - across.begin, INT32_MAX) * MIN(weights, INT32_MAX);
  for (int64_t z = deep.begin; z < deep.end; z++) {
    const int64_t plane = image * depth->input + window_origin(depth, z) + i * depth->dilation;
    for (int64_t y = MAX(down.begin, lines.begin); y < MIN(down.end, lines.end); y++) {
      if (!keeps_going(pace, cost)) return;
      const int64_t line = plane * height->input + window_origin(height, y) + j * height->dilation;
      const int64_t output_line = (image * depth->output + z) * height->output + y;
      add_run(job, line * width->input + window_origin(width, across.begin) + k * width->dilation,
              tap, output_line * width->output + across.begin, across.end - across.begin);
    }
  }
}

// Threads take lines of the output, images of the input or taps of the filter, to write apart.
static void add_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const GenericJob *job = context;
  const Window *window = &job->conv->window;
  const Span all_lines = {0, window->height.output};
  Pace pace = {0};
  for (int64_t part = begin; part < end; part++) {
    if (job->conv->direction == CONV_FILTER_GRADIENT) {
      for (int64_t image = 0; image < window->batch && keeps_going(&pace, 1); image++) {
        add_tap(job, image, all_lines, part, &pace);
      }
      continue;
    }
    const bool by_line = job->conv->direction == CONV_FORWARD;
    const int64_t image = by_line ? part / all_lines.end : part;
    const Span lines = by_line ? (Span){part % all_lines.end, part % all_lines.end + 1} : all_lines;
    for (int64_t tap = 0; tap < convolution_taps(job->conv) && keeps_going(&pace, 1); tap++) {
      add_tap(job, image, lines, tap, &pace);
    }
  }
}

static void convolve_generic(const Convolution *conv, const ConvArrays *arrays, void *scratch,
                             int threads) {
  const Window *window = &conv->window;
  const size_t size = dtype_size(arrays->type);
  const int64_t taps = convolution_taps(conv), pixels = window_output_pixels(window);
  GenericJob job = {conv, *arrays};
  int64_t parts = window->batch;
  if (conv->direction == CONV_FORWARD) {
    memset(arrays->output, 0, (size_t)(pixels * conv->filters) * size);
    parts *= window->height.output;
  } else if (conv->direction == CONV_TRANSPOSED) {
    const int64_t image = window->depth.input * window->height.input * window->width.input;
    memset(arrays->input, 0, (size_t)(window->batch * image * window->channels) * size);
    StridedCopy copy;
    strided_transposition(&copy, size, 3,
                          (int64_t[]){taps, window->channels / conv->groups, conv->filters},
                          (int[]){0, 2, 1});
    strided_copy(&copy, scratch, arrays->filter, threads);
    job.arrays.filter = scratch;
  } else {
    memset(arrays->filter, 0, (size_t)filter_count(conv) * size);
    parts = taps;
  }
  const double cost = (double)pixels * (double)filter_count(conv) / (double)MAX(parts, 1);
  parallel_ranges(threads, parts, (int64_t)MIN(cost, INT32_MAX), add_range, &job);
}

static size_t packed_filter_bytes(const Convolution *conv) {
  const FilterLayout layout = filter_layout(conv);
  return align_to_cache_line((size_t)packed_filter_size(&layout) * sizeof(float));
}

size_t convolve_arrays_scratch_size(const Convolution *conv, DType type, int threads) {
  if (type != DT_FLOAT) {
    return conv->direction == CONV_TRANSPOSED ? (size_t)filter_count(conv) * dtype_size(type) : 0;
  }
  if (conv->direction == CONV_FILTER_GRADIENT) return filter_gradient_scratch_size(conv, threads);
  return packed_filter_bytes(conv) + convolve_scratch_size(conv, 1, threads);
}

void convolve_arrays(const Convolution *conv, const ConvArrays *arrays, void *scratch,
                     int threads) {
  if (arrays->type != DT_FLOAT) {
    convolve_generic(conv, arrays, scratch, threads);
  } else if (conv->direction == CONV_FILTER_GRADIENT) {
    find_filter_gradient(conv, arrays, scratch, threads);
  } else {
    const FilterLayout layout = filter_layout(conv);
    pack_filter(scratch, &layout, arrays->filter, NULL, threads);
    const ConvSource source = layout.is_transposed
                                  ? (ConvSource){arrays->output, conv->filters}
                                  : (ConvSource){arrays->input, conv->window.channels};
    const ConvOperands operands = {layout.is_transposed ? arrays->input : arrays->output, &source,
                                   .packed_filter = scratch};
    convolve(conv, &operands, (char *)scratch + packed_filter_bytes(conv), threads);
  }
}
