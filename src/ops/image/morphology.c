// Grayscale dilation and its gradients. An op's variant is the input that it gives the gradient
// for, or FORWARD.
#include <float.h>

#include "base/parallel.h"
#include "kernels/convert.h"
#include "ops/family.h"
#include "ops/window.h"

enum { FOR_IMAGE, FOR_FILTER, FORWARD, TILE = 64 };

// The scratch holds all inputs and the output as doubles.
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
  call->outputs[0].shape = shapes[op_variant(call)];
  int64_t count = shape_count(&call->outputs[0].shape);
  for (int i = 0; i < call->input_count; i++) count += shape_count(input_shape(call, i));
  call->scratch_size = (size_t)MAX(count, 1) * sizeof(double);
  return true;
}

typedef struct {
  const Window *window;
  int variant;
  const double *inputs[3];
  double *output;
} Job;

// The largest sums of a tile of channels, and where in the job's output their gradients go.
typedef struct {
  double sums[TILE];
  int64_t sources[TILE];
} Winners;

static void find_winners(const Job *job, int64_t pixel, int64_t first, int64_t count,
                         Winners *winners) {
  const WindowAxis *height = &job->window->height, *width = &job->window->width;
  const int64_t channels = job->window->channels, x = pixel % width->output,
                row = pixel / width->output;
  const int64_t y = row % height->output,
                top = row / height->output * height->input + window_origin(height, y);
  const Span rows = window_taps(height, y), columns = window_taps(width, x);
  for (int64_t c = 0; c < count; c++) {
    winners->sums[c] = -DBL_MAX;
    winners->sources[c] = -1;
  }
  for (int64_t i = rows.begin; i < rows.end; i++) {
    for (int64_t j = columns.begin; j < columns.end; j++) {
      const int64_t in_filter = (i * width->size + j) * channels + first;
      const int64_t in_image = ((top + i * height->dilation) * width->input +
                                window_origin(width, x) + j * width->dilation) *
                                   channels +
                               first;
      const int64_t source = job->variant == FOR_IMAGE ? in_image : in_filter;
      for (int64_t c = 0; c < count; c++) {
        const double sum = job->inputs[0][in_image + c] + job->inputs[1][in_filter + c];
        if (job->variant != FORWARD && sum > winners->sums[c]) winners->sources[c] = source + c;
        winners->sums[c] = MAX(sum, winners->sums[c]);
      }
    }
  }
}

static void dilate_pixels(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  const int64_t channels = job->window->channels;
  Winners winners;
  for (int64_t pixel = begin; pixel < end; pixel++) {
    for (int64_t first = 0; first < channels; first += TILE) {
      const int64_t count = MIN(TILE, channels - first), at = pixel * channels + first;
      find_winners(job, pixel, first, count, &winners);
      for (int64_t c = 0; c < count; c++) {
        if (job->variant == FORWARD) {
          job->output[at + c] = winners.sums[c];
        } else if (winners.sources[c] >= 0) {
          job->output[winners.sources[c]] += job->inputs[2][at + c];
        }
      }
    }
  }
}

static bool run_dilation(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  const int64_t count = tensor_count(output);
  if (count == 0) return true;
  Job job = {.window = call->params, .variant = op_variant(call), .output = call->scratch};
  for (int i = 0; i < call->input_count; i++) {
    const Tensor *input = call->inputs[i];
    convert_elements(DT_DOUBLE, job.output, input->type, input->data, tensor_count(input));
    job.inputs[i] = job.output;
    job.output += tensor_count(input);
  }
  if (job.variant != FORWARD) memset(job.output, 0, (size_t)count * sizeof *job.output);
  parallel_ranges(job.variant == FORWARD ? call->threads : 1, window_output_pixels(job.window),
                  window_cost(job.window, job.window->channels), dilate_pixels, &job);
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
