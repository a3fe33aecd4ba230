// Convolutions and their gradients.
#include "ops/convolution.h"

#include <inttypes.h>

#include "base/memory.h"
#include "kernels/strided.h"
#include "ops/family.h"
#include "ops/window.h"

enum { INPUT, FILTER, OUTPUT, ARRAY_COUNT };

// With the channels first, the scratch memory starts with channels-last copies of the images.
typedef struct {
  Convolution conv;
  int result;
  bool is_empty;  // One of the arrays is, so the result is all zeros.
  size_t copy_sizes[ARRAY_COUNT];
} ConvParams;

bool infer_convolution(OpCall *call, const Shape *image, const Shape *filter, Convolution *conv,
                       Shape *output) {
  const int axes = image->rank - 2;
  if (!infer_window(call, image, filter->dims, &conv->window)) return false;
  const int64_t channels = conv->window.channels, group_channels = filter->dims[axes];
  conv->filters = filter->dims[axes + 1];
  REQUIRE(call, group_channels != 0, "the filter must have input channels, but has shape %s",
          shape_text(filter).text);
  conv->groups = 1;
  if (channels > 0 && group_channels > 0) {
    REQUIRE(call, channels % group_channels == 0,
            "the input's %" PRId64 " channels must be a multiple of the filter's %" PRId64,
            channels, group_channels);
    conv->groups = channels / group_channels;
    REQUIRE(call, conv->filters < 0 || conv->filters % conv->groups == 0,
            "the %" PRId64 " output channels must be a multiple of the %" PRId64 " groups",
            conv->filters, conv->groups);
  }
  *output = window_output_shape(call, &conv->window, axes, conv->filters);
  return shape_check_size(output, call->error);
}

static void plan_run(OpCall *call, ConvParams *params, const Shape *shapes) {
  for (int i = 0; i < ARRAY_COUNT; i++) {
    if (!shape_is_known(&shapes[i])) return;
    params->is_empty |= shape_count(&shapes[i]) == 0;
  }
  if (params->is_empty) return;
  const DType type = call->outputs[0].type;
  call->scratch_size = convolve_arrays_scratch_size(&params->conv, type, call->threads);
  for (int i = INPUT; op_has_channels_first(call) && i <= OUTPUT; i += OUTPUT - INPUT) {
    params->copy_sizes[i] = align_to_cache_line((size_t)shape_count(&shapes[i]) * dtype_size(type));
    call->scratch_size += params->copy_sizes[i];
  }
  call->flops =
      multiply_add_flops(window_output_pixels(&params->conv.window), shape_count(&shapes[FILTER]));
}

// `image` has one batch dimension.
static bool infer_forward(OpCall *call, const Shape *image, Shape *output) {
  Shape shapes[ARRAY_COUNT] = {*image};
  if (!input_of_rank(call, FILTER, image->rank, &shapes[FILTER])) return false;
  REQUIRE(call, shape_count(&shapes[FILTER]) != 0, "the filter must not be empty, but has shape %s",
          shape_text(&shapes[FILTER]).text);
  ConvParams *params = NEW_PARAMS(call, ConvParams);
  params->result = OUTPUT;
  if (!infer_convolution(call, image, &shapes[FILTER], &params->conv, &shapes[OUTPUT]))
    return false;
  plan_run(call, params, shapes);
  *output = shapes[OUTPUT];
  return true;
}

// The variant of an op with a fixed number of spatial dimensions is its images' rank.
static bool infer_fixed_rank(OpCall *call) {
  Shape image;
  return input_of_rank(call, INPUT, op_variant(call), &image) &&
         infer_forward(call, &image, &call->outputs[0].shape);
}

// TensorFlow has groups in three dimensions only under XLA: see graph/node_loader.c.
static bool infer_conv_3d(OpCall *call) {
  if (!infer_fixed_rank(call)) return false;
  const int64_t groups = ((const ConvParams *)call->params)->conv.groups;
  REQUIRE(call, groups == 1,
          "the input has %" PRId64 " times the filter's channels, and only Conv takes groups",
          groups);
  return true;
}

static bool infer_conv(OpCall *call) {
  const Shape *input = input_shape(call, INPUT);
  const int64_t given = op_attr(call, "batch_dims")->integer,
                axes = input->rank - 1 - MAX(given, 0);
  REQUIRE(call, given >= 0 && axes >= 1 && axes <= 3,
          "an input of shape %s with %" PRId64 " batch dimensions must have 1 to 3 spatial ones",
          shape_text(input).text, given);
  const int batch_dims = (int)given;
  Shape image = {(int)axes + 2, {shape_product(input, 0, batch_dims)}}, output;
  for (int i = 1; i < image.rank; i++) image.dims[i] = input->dims[batch_dims + i - 1];
  if (!infer_forward(call, &image, &output)) {
    call->error->code = CODE_INVALID_ARGUMENT;  // Unlike Conv2D, also for a stride over the batch.
    return false;
  }
  Shape *result = &call->outputs[0].shape;
  *result = *input;
  for (int i = 1; i < output.rank; i++) result->dims[batch_dims + i - 1] = output.dims[i];
  return true;
}

// The sizes of an input may be just the spatial ones.
static void complete_input_sizes(const OpCall *call, Shape *shapes) {
  const Shape *sizes = &shapes[INPUT];
  const int64_t batch = shapes[OUTPUT].dims[0], channels = shapes[FILTER].dims[2];
  shapes[INPUT] = op_has_channels_first(call)
                      ? SHAPE(batch, channels, sizes->dims[0], sizes->dims[1])
                      : SHAPE(batch, sizes->dims[0], sizes->dims[1], channels);
}

// The op's input at the place of the result gives its shape.
static bool infer_gradient(OpCall *call, int result) {
  const int rank = op_variant(call);
  Shape shapes[ARRAY_COUNT];
  for (int i = 0; i < ARRAY_COUNT; i++) {
    if (!(i == result ? input_as_shape(call, i, &shapes[i])
                      : input_of_rank(call, i, rank, &shapes[i]))) {
      return false;
    }
  }
  if (shapes[result].rank == UNKNOWN) shapes[result] = shape_unknown(rank);
  if (rank == 4 && shapes[INPUT].rank == 2) complete_input_sizes(call, shapes);
  REQUIRE(call, shapes[result].rank == rank, "the sizes must have %d entries, but have %d", rank,
          shapes[result].rank);
  if (shapes[INPUT].dims[0] == UNKNOWN) shapes[INPUT].dims[0] = shapes[OUTPUT].dims[0];
  if (!shape_check_size(&shapes[result], call->error)) return false;

  ConvParams *params = NEW_PARAMS(call, ConvParams);
  params->result = result;
  params->conv.direction = result == INPUT ? CONV_TRANSPOSED : CONV_FILTER_GRADIENT;
  Shape expected;
  if (!infer_convolution(call, &shapes[INPUT], &shapes[FILTER], &params->conv, &expected))
    return false;
  REQUIRE(call, shapes_compatible(&expected, &shapes[OUTPUT]),
          "out_backprop has shape %s, but an input %s and a filter %s give %s",
          shape_text(&shapes[OUTPUT]).text, shape_text(&shapes[INPUT]).text,
          shape_text(&shapes[FILTER]).text, shape_text(&expected).text);
  plan_run(call, params, shapes);
  call->outputs[0].shape = shapes[result];
  return true;
}

static bool infer_input_gradient(OpCall *call) { return infer_gradient(call, INPUT); }
static bool infer_filter_gradient(OpCall *call) { return infer_gradient(call, FILTER); }

// Puts the channels last in an operand, or first in the result.
static void move_channels(const OpCall *call, int array, void *target, const void *source) {
  const ConvParams *params = call->params;
  const bool is_result = array == params->result;
  const int64_t batch = params->conv.window.batch;
  const int64_t channels = array == INPUT ? params->conv.window.channels : params->conv.filters;
  const int64_t pixels =
      tensor_count(is_result ? call->outputs : call->inputs[array]) / batch / channels;
  const int64_t dims[] = {batch, is_result ? pixels : channels, is_result ? channels : pixels};
  StridedCopy copy;
  strided_transposition(&copy, dtype_size(call->outputs[0].type), 3, dims, (int[]){0, 2, 1});
  strided_copy(&copy, target, source, call->threads);
}

static bool run_convolution(OpCall *call) {
  const ConvParams *params = call->params;
  const Tensor *result = call->outputs;
  if (params->is_empty) {
    memset(result->data, 0, tensor_size(result));
    return true;
  }
  void *arrays[ARRAY_COUNT];
  char *scratch = call->scratch;
  for (int i = 0; i < ARRAY_COUNT; i++) {
    const Tensor *tensor = i == params->result ? result : call->inputs[i];
    arrays[i] = tensor->data;
    if (params->copy_sizes[i] == 0) continue;
    if (i != params->result) move_channels(call, i, scratch, tensor->data);
    arrays[i] = scratch;
    scratch += params->copy_sizes[i];
  }
  convolve_arrays(&params->conv,
                  &(ConvArrays){result->type, arrays[INPUT], arrays[FILTER], arrays[OUTPUT]},
                  scratch, call->threads);
  if (params->copy_sizes[params->result]) {
    move_channels(call, params->result, result->data, arrays[params->result]);
  }
  return true;
}

#define WINDOW_2D                                                                               \
  "strides: list(int); use_cudnn_on_gpu: bool = true; padding: {'SAME', 'VALID', 'EXPLICIT'}; " \
  "explicit_paddings: list(int) = []; data_format: {'NHWC', 'NCHW'} = 'NHWC'; "                 \
  "dilations: list(int) = [1, 1, 1, 1]"
#define ATTRS_3D                                                                              \
  "T: {half, bfloat16, float, double}; strides: list(int) >= 5; padding: {'SAME', 'VALID'}; " \
  "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'; dilations: list(int) = [1, 1, 1, 1, 1]"
#define OF_RANK(rank) \
  .run = run_convolution, .flags = OP_ANY_RANK | OP_WIDENS_HALVES, .variant = (rank)

static const Op ops[] = {
    {"Conv(input: T, filter: T) -> (output: T)",
     "T: {half, bfloat16, float, double, int32}; strides: list(int); "
     "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []; "
     "data_format: {'CHANNELS_FIRST', 'CHANNELS_LAST'} = 'CHANNELS_LAST'; "
     "dilations: list(int) = []; batch_dims: int = 1; groups: int = 1",
     "Convolves images of one to three spatial dimensions with a filter.", .infer = infer_conv,
     .run = run_convolution, .flags = OP_WIDENS_HALVES},
    {"Conv2D(input: T, filter: T) -> (output: T)",
     "T: {half, bfloat16, float, double, int32}; " WINDOW_2D, "Convolves images with a filter.",
     .infer = infer_fixed_rank, OF_RANK(4)},
    {"Conv2DBackpropInput(input_sizes: int32, filter: T, out_backprop: T) -> (output: T)",
     "T: {half, bfloat16, float, double, int32}; " WINDOW_2D,
     "Gives the gradient of Conv2D for its input, which is a transposed convolution.",
     .infer = infer_input_gradient, OF_RANK(4)},
    {"Conv2DBackpropFilter(input: T, filter_sizes: int32, out_backprop: T) -> (output: T)",
     "T: {half, bfloat16, float, double}; " WINDOW_2D,
     "Gives the gradient of Conv2D for its filter.", .infer = infer_filter_gradient, OF_RANK(4)},
    {"Conv3D(input: T, filter: T) -> (output: T)", ATTRS_3D, "Convolves volumes with a filter.",
     .infer = infer_conv_3d, OF_RANK(5)},
    {"Conv3DBackpropInputV2(input_sizes: Tshape, filter: T, out_backprop: T) -> (output: T)",
     ATTRS_3D "; Tshape: {int32, int64} = int32",
     "Gives the gradient of Conv3D for its input, which is a transposed convolution.",
     .infer = infer_input_gradient, OF_RANK(5)},
    {"Conv3DBackpropFilterV2(input: T, filter_sizes: int32, out_backprop: T) -> (output: T)",
     ATTRS_3D, "Gives the gradient of Conv3D for its filter.", .infer = infer_filter_gradient,
     OF_RANK(5)},
};

OP_FAMILY(convolution, ops);
