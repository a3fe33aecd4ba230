// The engine's dense layers and convolutions, whose weights are packed once beforehand.
//
// After the input and the weights come a bias and an optional residual, as in Epilogue.
#include <inttypes.h>

#include "kernels/matmul.h"
#include "ops/activation_attrs.h"
#include "ops/array/operands.h"
#include "ops/convolution.h"
#include "ops/family.h"

enum { INPUT, WEIGHTS, BIAS, RESIDUAL };

static bool describe_filter(OpCall *call, const Shape *filter, int64_t groups, bool is_transposed,
                            FilterLayout *layout) {
  const int axes = filter->rank - 2;
  REQUIRE(call, axes >= 0 && shape_count(filter) > 0 && filter->dims[axes + 1] % groups == 0,
          "cannot pack %" PRId64 " groups of weights from shape %s", groups,
          shape_text(filter).text);
  *layout = (FilterLayout){shape_product(filter, 0, axes), filter->dims[axes],
                           filter->dims[axes + 1], groups, is_transposed};
  return true;
}

static int64_t result_channels(const FilterLayout *layout) {
  return layout->is_transposed ? layout->groups * layout->group_channels : layout->filters;
}

static bool infer_pack(OpCall *call) {
  FilterLayout *layout = NEW_PARAMS(call, FilterLayout);
  if (!describe_filter(call, input_shape(call, 0), op_attr(call, "groups")->integer,
                       op_flag(call, "is_transposed"), layout)) {
    return false;
  }
  call->outputs[0].shape = SHAPE(packed_filter_size(layout));
  return call->input_count == 1 || operand_of_shape(call, 1, &SHAPE(result_channels(layout)));
}

static bool run_pack(OpCall *call) {
  pack_filter(call->outputs[0].data, call->params, call->inputs[0]->data,
              call->input_count > 1 ? call->inputs[1]->data : NULL, call->threads);
  return true;
}

// Checks all inputs but the first, once the output's shape is set.
static bool infer_weights(OpCall *call, const FilterLayout *layout, Activation *activation) {
  const Shape *output = &call->outputs[0].shape;
  if (!shape_check_size(output, call->error)) return false;
  if (shape_is_known(output)) {
    const int64_t depth = layout->taps * layout->group_channels;
    const int64_t results =
        layout->is_transposed ? tensor_count(call->inputs[INPUT]) : shape_count(output);
    call->flops = multiply_add_flops(results, depth);
  }
  return operand_of_shape(call, WEIGHTS, &SHAPE(packed_filter_size(layout))) &&
         operand_of_shape(call, BIAS, &SHAPE(result_channels(layout))) &&
         (op_attr(call, "N")->integer == 0 || operand_of_shape(call, RESIDUAL, output)) &&
         op_activation(call, activation);
}

static Epilogue epilogue_of(const OpCall *call, int layer_inputs, Activation activation) {
  const float *residual = layer_inputs > RESIDUAL ? call->inputs[RESIDUAL]->data : NULL;
  return (Epilogue){call->inputs[BIAS]->data, residual, activation};
}

static bool infer_dense(OpCall *call) {
  Shape *output = &call->outputs[0].shape;
  *output = *input_shape(call, INPUT);
  const int last = output->rank - 1;
  const int64_t depth = op_attr(call, "depth")->integer, units = op_attr(call, "units")->integer;
  REQUIRE(call, last >= 0 && dims_compatible(output->dims[last], depth),
          "the input's last dimension must be %" PRId64 ", but its shape is %s", depth,
          shape_text(output).text);
  output->dims[last] = units;
  Matmul *product = NEW_PARAMS(call, Matmul);
  *product =
      (Matmul){shape_product(output, 0, last), depth, units, .a_stride = depth, .c_stride = units};
  return shape_check_size(&SHAPE(depth, units), call->error) &&
         infer_weights(call, &(FilterLayout){1, depth, units, 1, false},
                       &product->epilogue.activation);
}

static bool run_dense(OpCall *call) {
  Matmul product = *(const Matmul *)call->params;
  product.a = call->inputs[INPUT]->data;
  product.b = call->inputs[WEIGHTS]->data;
  product.c = call->outputs[0].data;
  product.epilogue = epilogue_of(call, call->input_count, product.epilogue.activation);
  product.skips_zeros = packed_filter_is_finite(product.b, input_shape(call, WEIGHTS)->dims[0]);
  matmul(&product, call->threads);
  return true;
}

typedef struct {
  Convolution conv;
  Activation activation;
  int layer_inputs;  // Any others are more channels of the input.
} ConvParams;

static bool join_channels(OpCall *call, int first, Shape *input) {
  REQUIRE(call, call->input_count - first < MOST_CONV_SOURCES, "the input has too many parts");
  const int last = input->rank - 1;
  for (int i = first; i < call->input_count; i++) {
    Shape part;
    if (!input_of_rank(call, i, input->rank, &part)) return false;
    const int64_t channels = input->dims[last] + part.dims[last];
    input->dims[last] = part.dims[last];
    if (!operand_of_shape(call, i, input)) return false;
    input->dims[last] = channels;
  }
  return true;
}

static bool infer_conv(OpCall *call) {
  const Shape *filter = op_attr(call, "filter_shape")->shape;
  Shape input, image = *op_attr(call, "transposed_shape")->shape, output;
  const bool is_transposed = image.rank != UNKNOWN;
  REQUIRE(call,
          filter->rank >= 3 && filter->rank <= 5 && (!is_transposed || image.rank == filter->rank),
          "a filter of shape %s does not suit a convolution", shape_text(filter).text);
  const int layer_inputs = RESIDUAL + (int)op_attr(call, "N")->integer;
  if (!input_of_rank(call, INPUT, filter->rank, &input) ||
      !join_channels(call, layer_inputs, &input)) {
    return false;
  }
  if (is_transposed) {
    image.dims[0] = input.dims[0];
  } else {
    image = input;
  }
  ConvParams *params = NEW_PARAMS(call, ConvParams);
  params->layer_inputs = layer_inputs;
  Convolution *conv = &params->conv;
  conv->direction = is_transposed ? CONV_TRANSPOSED : CONV_FORWARD;
  if (!infer_convolution(call, &image, filter, conv, &output)) return false;
  if (is_transposed && !operand_of_shape(call, INPUT, &output)) return false;
  call->outputs[0].shape = is_transposed ? image : output;
  FilterLayout layout;
  if (!describe_filter(call, filter, conv->groups, is_transposed, &layout) ||
      !infer_weights(call, &layout, &params->activation)) {
    return false;
  }
  if (shape_is_known(&input) && tensor_count(&call->outputs[0]) > 0) {
    call->scratch_size =
        convolve_scratch_size(conv, 1 + call->input_count - layer_inputs, call->threads);
  }
  return true;
}

static bool run_conv(OpCall *call) {
  const ConvParams *params = call->params;
  if (tensor_count(&call->outputs[0]) == 0) return true;
  ConvSource sources[MOST_CONV_SOURCES];
  for (int i = 0; i <= call->input_count - params->layer_inputs; i++) {
    const Tensor *part = call->inputs[i ? params->layer_inputs + i - 1 : INPUT];
    sources[i] = (ConvSource){part->data, part->shape.dims[part->shape.rank - 1]};
  }
  const ConvOperands operands = {call->outputs[0].data, sources, call->inputs[WEIGHTS]->data,
                                 epilogue_of(call, params->layer_inputs, params->activation)};
  convolve(&params->conv, &operands, call->scratch, call->threads);
  return true;
}

#define LAYER_ARGUMENTS \
  "(input: float, weights: float, bias: float, residual: N * float) -> (output: float)"

#define CONV_ATTRS                                                                            \
  "N: int >= 0; filter_shape: shape; transposed_shape: shape = unknown; strides: list(int); " \
  "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []; "               \
  "dilations: list(int) = []; " ACTIVATION_ATTRS

static const Op ops[] = {
    {"_PackWeights(weights: float, scale: N * float) -> (packed: float)",
     "N: int >= 0; groups: int >= 1 = 1; is_transposed: bool = false",
     "Lays out a matrix or a filter for the matrix kernel, with a factor for each result channel.",
     .infer = infer_pack, .run = run_pack},
    {"_Dense" LAYER_ARGUMENTS, "N: int >= 0; depth: int >= 1; units: int >= 1; " ACTIVATION_ATTRS,
     "Multiplies the last dimension by packed weights, adds to that and applies an activation.",
     .infer = infer_dense, .run = run_dense},
    {"_Conv" LAYER_ARGUMENTS, CONV_ATTRS,
     "Convolves with packed weights, adds to that and applies an activation. With a "
     "transposed_shape, the convolution is transposed and gives that shape.",
     .infer = infer_conv, .run = run_conv},
    {"_JoinedConv(input: float, weights: float, bias: float, residual: N * float, "
     "more_channels: M * float) -> (output: float)",
     "M: int >= 1; " CONV_ATTRS, "A forward _Conv of the input with more channels joined to it.",
     .infer = infer_conv, .run = run_conv},
};

OP_FAMILY(packed, ops);
