// Depthwise convolution and its gradients.
#include "kernels/image/depthwise.h"

#include <inttypes.h>

#include "kernels/strided.h"
#include "ops/activation_attrs.h"
#include "ops/family.h"
#include "ops/window.h"

// An op's variant is the DepthwiseRole of its result. Its inputs come in the order of those roles,
// with the result's shape in the result's place.

typedef struct {
  DepthwiseProblem problem;
  Activation activation;
} Params;

static bool read_operand(OpCall *call, DepthwiseRole role, Shape *shape) {
  return (int)role == op_variant(call) ? input_as_shape_of_rank(call, (int)role, 4, shape)
                                       : input_of_rank(call, (int)role, 4, shape);
}

static bool is_tuned(const DepthwiseProblem *problem) {
  return problem->result == DEPTHWISE_OUTPUT && !problem->is_double && !problem->has_channels_first;
}

// At strides of 1, the input's gradient is a convolution with the filter turned around.
static bool is_tuned_backward(const DepthwiseProblem *problem) {
  return problem->result == DEPTHWISE_INPUT && !problem->is_double &&
         !problem->has_channels_first && problem->multiplier == 1 &&
         problem->window.height.stride == 1 && problem->window.width.stride == 1;
}

static bool infer_depthwise(OpCall *call) {
  DepthwiseProblem *problem = &NEW_PARAMS(call, Params)->problem;
  Window *window = &problem->window;
  Shape shapes[3];
  const Shape *input = &shapes[DEPTHWISE_INPUT], *filter = &shapes[DEPTHWISE_FILTER];
  if (!read_operand(call, DEPTHWISE_INPUT, &shapes[DEPTHWISE_INPUT]) ||
      !read_operand(call, DEPTHWISE_FILTER, &shapes[DEPTHWISE_FILTER]) ||
      !infer_window(call, input, filter->dims, window)) {
    return false;
  }
  REQUIRE(call, dims_compatible(window->channels, filter->dims[2]),
          "the input has %" PRId64 " channels, but the filter is for %" PRId64, window->channels,
          filter->dims[2]);
  problem->multiplier = filter->dims[3];
  problem->is_double = call->outputs[0].type == DT_DOUBLE;
  problem->has_channels_first = op_has_channels_first(call);
  problem->result = (DepthwiseRole)op_variant(call);

  const Shape channels = SHAPE(MAX(window->channels, filter->dims[2]), problem->multiplier);
  if (!shape_check_size(&channels, call->error)) return false;
  const Shape *output = &shapes[DEPTHWISE_OUTPUT];
  shapes[DEPTHWISE_OUTPUT] = window_output_shape(call, window, 2, shape_count(&channels));
  if (!shape_check_size(output, call->error)) return false;
  if (problem->result != DEPTHWISE_OUTPUT) {
    REQUIRE(call, shapes_compatible(input_shape(call, DEPTHWISE_OUTPUT), output),
            "'out_backprop' must have the output's shape %s, but has %s", shape_text(output).text,
            shape_text(input_shape(call, DEPTHWISE_OUTPUT)).text);
  }
  call->outputs[0].shape = shapes[problem->result];
  if (!shape_is_known(input) || !shape_is_known(filter)) return true;

  call->flops = 2 * window_cost(window, shape_count(output));
  if (is_tuned_backward(problem)) call->scratch_size = (size_t)shape_count(filter) * sizeof(float);
  if (is_tuned(problem) && problem->multiplier > 1) {
    const Shape repeated = SHAPE(shape_count(input), problem->multiplier);
    if (!shape_check_size(&repeated, call->error)) return false;
    call->scratch_size = (size_t)shape_count(&repeated) * sizeof(float);
  }
  return true;
}

static bool infer_fused(OpCall *call) {
  Shape bias;
  if (!infer_depthwise(call) || !input_of_rank(call, 2, 1, &bias)) return false;
  const int64_t channels = call->outputs[0].shape.dims[3];
  REQUIRE(call, dims_compatible(bias.dims[0], channels),
          "the bias has %" PRId64 " elements, but the output has %" PRId64 " channels",
          bias.dims[0], channels);
  return op_activation(call, &((Params *)call->params)->activation);
}

// Repeats each channel for each of its filters, which leaves a multiplier of 1.
static void repeat_channels(const OpCall *call, int64_t multiplier, Depthwise *convolution) {
  StridedCopy copy;
  strided_begin(&copy, sizeof(float));
  strided_add_axis(&copy, tensor_count(call->inputs[0]), multiplier, 1);
  strided_add_axis(&copy, multiplier, 1, 0);
  strided_copy(&copy, call->scratch, convolution->input, call->threads);
  convolution->input = call->scratch;
  convolution->window.channels *= multiplier;
}

static WindowAxis turned_around(WindowAxis axis) {
  const int64_t padding = (axis.size - 1) * axis.dilation - axis.padding;
  return (WindowAxis){axis.output, axis.input, axis.size, 1, axis.dilation, padding};
}

static void convolve_backward(const OpCall *call, Window window) {
  const int64_t taps = window.height.size * window.width.size, channels = window.channels;
  const float *filter = call->inputs[DEPTHWISE_FILTER]->data;
  float *turned = call->scratch;
  for (int64_t tap = 0; tap < taps; tap++) {
    memcpy(turned + tap * channels, filter + (taps - 1 - tap) * channels,
           (size_t)channels * sizeof(float));
  }
  window.height = turned_around(window.height);
  window.width = turned_around(window.width);
  depthwise(&(Depthwise){window, call->inputs[DEPTHWISE_OUTPUT]->data, turned,
                         .output = call->outputs[0].data},
            call->threads);
}

static bool run_depthwise(OpCall *call) {
  const Params *params = call->params;
  const DepthwiseProblem *problem = &params->problem;
  if (tensor_count(&call->outputs[0]) == 0) return true;
  void *arrays[3] = {NULL};
  for (int i = 0; i < call->input_count; i++) arrays[i] = call->inputs[i]->data;
  if (is_tuned(problem)) {
    Depthwise convolution = {problem->window,       arrays[0],         arrays[1], arrays[2],
                             call->outputs[0].data, params->activation};
    if (problem->multiplier > 1) repeat_channels(call, problem->multiplier, &convolution);
    depthwise(&convolution, call->threads);
  } else if (is_tuned_backward(problem)) {
    convolve_backward(call, problem->window);
  } else {
    arrays[problem->result] = call->outputs[0].data;
    depthwise_solve(problem, arrays, call->threads);
  }
  return true;
}

#define WINDOW_ATTRS                                                                            \
  "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = " \
  "[]; "
#define DILATIONS_ATTR "dilations: list(int) = [1, 1, 1, 1]"
#define DEPTHWISE_ATTRS                               \
  "T: {half, bfloat16, float, double}; " WINDOW_ATTRS \
  "data_format: {'NHWC', 'NCHW'} = 'NHWC'; " DILATIONS_ATTR

static const Op ops[] = {
    {"DepthwiseConv2dNative(input: T, filter: T) -> (output: T)", DEPTHWISE_ATTRS,
     "Convolves each channel of a batch of images with its own filters.", .infer = infer_depthwise,
     .run = run_depthwise, .flags = OP_ANY_RANK | OP_WIDENS_HALVES, .variant = DEPTHWISE_OUTPUT},
    {"DepthwiseConv2dNativeBackpropInput(input_sizes: int32, filter: T, out_backprop: T) -> "
     "(output: T)",
     DEPTHWISE_ATTRS, "Gives the gradient of a depthwise convolution with respect to its input.",
     .infer = infer_depthwise, .run = run_depthwise, .flags = OP_ANY_RANK | OP_WIDENS_HALVES,
     .variant = DEPTHWISE_INPUT},
    {"DepthwiseConv2dNativeBackpropFilter(input: T, filter_sizes: int32, out_backprop: T) -> "
     "(output: T)",
     DEPTHWISE_ATTRS, "Gives the gradient of a depthwise convolution with respect to its filter.",
     .infer = infer_depthwise, .run = run_depthwise, .flags = OP_ANY_RANK | OP_WIDENS_HALVES,
     .variant = DEPTHWISE_FILTER},
    {"_Depthwise(input: float, filter: float, bias: float) -> (output: float)",
     WINDOW_ATTRS DILATIONS_ATTR "; " ACTIVATION_ATTRS,
     "Convolves each channel with its own filters, adds a bias and applies an activation.",
     .infer = infer_fused, .run = run_depthwise, .flags = OP_ANY_RANK, .variant = DEPTHWISE_OUTPUT},
};

OP_FAMILY(depthwise, ops);
