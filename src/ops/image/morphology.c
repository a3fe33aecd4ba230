// Grayscale dilation and its gradients. An op's variant is the input that it gives the gradient
// for, or FORWARD.
#include <float.h>

#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "ops/family.h"
#include "ops/window.h"

enum { FOR_IMAGE, FOR_FILTER, FORWARD };

// The scratch holds all inputs and the output as doubles, and then for a gradient one row's
// Winners.
static bool infer_dilation(OpCall *call) {
  Window *window = NEW_PARAMS(call, Window);
  Shape image, filter;
  if (!input_of_rank(call, 0, 4, &image) || !input_of_rank(call, 1, 3, &filter) ||
      !infer_window(call, &image, filter.dims, window)) {
    return false;
  }
  REQUIRE(call, dims_compatible(image.dims[3], filter.dims[2]),
          "the image %s and the filter %s must have the same channels", shape_text(&image).text,
          shape_text(&filter).text);
  const Shape shapes[] = {image, filter, window_output_shape(call, window, 2, image.dims[3])};
  REQUIRE(call,
          op_variant(call) == FORWARD || shapes_compatible(input_shape(call, 2), &shapes[FORWARD]),
          "out_backprop must have the shape %s, but has %s", shape_text(&shapes[FORWARD]).text,
          shape_text(input_shape(call, 2)).text);
  if (!shape_check_size(&shapes[FORWARD], call->error)) return false;
  call->outputs[0].shape = shapes[op_variant(call)];
  int64_t count = shape_count(&call->outputs[0].shape);
  for (int i = 0; i < call->input_count; i++) count += shape_count(input_shape(call, i));
  if (op_variant(call) != FORWARD) count += 2 * shape_product(&shapes[FORWARD], 2, 4);
  call->scratch_size = (size_t)MAX(count, 1) * sizeof(double);
  return true;
}

typedef struct {
  const Window *window;
  int variant;
  const double *image, *filter;
  double *output;
} Job;

// The largest sums of an output row, and unless NULL where their gradients go.
typedef struct {
  double *sums;
  int64_t *sources;
} Winners;

static void try_tap(const Job *job, Winners winners, int64_t image_row, int64_t filter_row,
                    int64_t tap) {
  const WindowAxis *width = &job->window->width;
  const int64_t channels = job->window->channels, origin = tap * width->dilation - width->padding;
  const Span inside = span_inside(origin, width->stride, width->output, width->input);
  const int64_t in_filter = (filter_row * width->size + tap) * channels;
  for (int64_t x = inside.begin; x < inside.end; x++) {
    const int64_t in_image = (image_row * width->input + origin + x * width->stride) * channels;
    for (int64_t c = 0, at = x * channels; c < channels; c++, at++) {
      const double sum = job->image[in_image + c] + job->filter[in_filter + c];
      if (winners.sources && sum > winners.sums[at])
        winners.sources[at] = (job->variant == FOR_IMAGE ? in_image : in_filter) + c;
      winners.sums[at] = MAX(sum, winners.sums[at]);
    }
  }
}

static int64_t row_length(const Window *window) { return window->width.output * window->channels; }

// False when stopped.
static bool find_winners(const Job *job, Winners winners, int64_t row, Pace *pace) {
  const WindowAxis *height = &job->window->height;
  const int64_t y = row % height->output,
                top = row / height->output * height->input + window_origin(height, y);
  for (int64_t i = 0; i < row_length(job->window); i++) winners.sums[i] = -DBL_MAX;
  const Span taps = window_taps(height, y);
  for (int64_t i = taps.begin; i < taps.end; i++) {
    for (int64_t j = 0; j < job->window->width.size; j++) {
      if (!keeps_going(pace, row_length(job->window))) return false;
      try_tap(job, winners, top + i * height->dilation, i, j);
    }
  }
  return true;
}

static void dilate_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  Pace pace = {0};
  for (int64_t row = begin; row < end; row++) {
    const Winners winners = {job->output + row * row_length(job->window), NULL};
    if (!find_winners(job, winners, row, &pace)) return;
  }
}

static void route_gradient(const Job *job, const double *gradient, int64_t rows, int64_t count) {
  const int64_t length = row_length(job->window);
  const Winners winners = {job->output + count, (int64_t *)(job->output + count + length)};
  memset(job->output, 0, (size_t)count * sizeof *job->output);
  Pace pace = {0};
  for (int64_t row = 0; row < rows && length > 0; row++) {
    for (int64_t i = 0; i < length; i++) winners.sources[i] = -1;
    if (!find_winners(job, winners, row, &pace)) return;
    for (int64_t i = 0; i < length; i++) {
      if (winners.sources[i] >= 0) job->output[winners.sources[i]] += gradient[row * length + i];
    }
  }
}

// Converts it into the scratch, and moves the output on past it.
static const double *take_input(Job *job, const Tensor *input) {
  double *copy = job->output;
  convert_elements(DT_DOUBLE, copy, input->type, input->data, tensor_count(input));
  job->output += tensor_count(input);
  return copy;
}

static bool run_dilation(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  const int64_t count = tensor_count(output);
  if (count == 0) return true;
  Job job = {.window = call->params, .variant = op_variant(call), .output = call->scratch};
  job.image = take_input(&job, call->inputs[0]);
  job.filter = take_input(&job, call->inputs[1]);
  const int64_t rows = job.window->batch * job.window->height.output;
  if (job.variant == FORWARD) {
    parallel_ranges(call->threads, rows, window_cost(job.window, row_length(job.window)),
                    dilate_rows, &job);
  } else {
    const double *gradient = take_input(&job, call->inputs[2]);
    route_gradient(&job, gradient, rows, count);
  }
  convert_elements(output->type, output->data, DT_DOUBLE, job.output, count);
  return true;
}

#define DILATION_OP(signature, summary, variant)                                                \
  {                                                                                             \
    "Dilation2D" signature,                                                                     \
        "T: realnumbertype; strides: list(int) >= 4; rates: list(int) >= 4; padding: {'SAME', " \
        "'VALID'}",                                                                             \
        summary, infer_dilation, run_dilation, OP_ANY_RANK, variant                             \
  }

static const Op ops[] = {
    DILATION_OP("(input: T, filter: T) -> (output: T)",
                "Gives the largest sum of a pixel and its tap, in each window and channel.",
                FORWARD),
    DILATION_OP("BackpropInput(input: T, filter: T, out_backprop: T) -> (in_backprop: T)",
                "Gives the gradient of Dilation2D for its input.", FOR_IMAGE),
    DILATION_OP("BackpropFilter(input: T, filter: T, out_backprop: T) -> (filter_backprop: T)",
                "Gives the gradient of Dilation2D for its filter.", FOR_FILTER),
};

OP_FAMILY(morphology, ops);
