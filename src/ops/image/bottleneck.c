// The engine's op for a depthwise convolution with the 1x1 convolutions around it.
//
// It takes over the inputs of _Dense and _Depthwise nodes that have already checked them.
#include "kernels/image/bottleneck.h"

#include "kernels/convolution.h"
#include "ops/family.h"
#include "ops/window.h"

enum { INPUT, FILTER, BIAS, MIXES };
enum { MIX_WEIGHTS, MIX_BIAS, MIX_RESIDUAL };

// The mixes in the order of their inputs. The depthwise convolution's activation comes before
// theirs.
#define MIXES_OF(block) \
  { &(block)->expansion, &(block)->squeeze, &(block)->excitation, &(block)->projection }

static Activation activation_at(const OpCall *call, int layer) {
  return (Activation){(ActivationKind)op_attr(call, "activations")->integers[layer],
                      op_attr(call, "slopes")->reals[layer]};
}

static void infer_mixes(const OpCall *call, Bottleneck *block) {
  int index = MIXES;
  if (op_attr(call, "E")->integer) {
    block->expansion.outer_channels = input_shape(call, INPUT)->dims[3];
    index += MIX_RESIDUAL;
  }
  if (op_attr(call, "S")->integer) {
    block->squeeze.outer_channels = input_shape(call, index + MIX_BIAS)->dims[0];
    block->excitation.outer_channels = block->squeeze.outer_channels;
    index += 2 * MIX_RESIDUAL;
  }
  if (op_attr(call, "P")->integer) {
    block->projection.outer_channels = input_shape(call, index + MIX_BIAS)->dims[0];
  }
  ChannelMix *const mixes[] = MIXES_OF(block);
  for (int i = 0; i < COUNT_OF(mixes); i++) {
    mixes[i]->epilogue.activation = activation_at(call, 1 + i);
  }
}

static bool infer_bottleneck(OpCall *call) {
  Bottleneck *block = NEW_PARAMS(call, Bottleneck);
  Window *window = &block->middle.window;
  const Shape *input = input_shape(call, INPUT), *filter = input_shape(call, FILTER);
  if (!infer_window(call, input, filter->dims, window)) return false;
  const int64_t channels = window->channels = filter->dims[2];
  block->middle.activation = activation_at(call, 0);
  infer_mixes(call, block);

  const int64_t depth = block->expansion.outer_channels, units = block->projection.outer_channels;
  const Shape *output = &call->outputs[0].shape;
  call->outputs[0].shape = window_output_shape(call, window, 2, units ? units : channels);
  const double products =
      (double)shape_product(input, 0, 3) * (double)depth +
      (double)shape_product(output, 0, 3) * (double)(window_cost(window, 1) + units) +
      2 * (double)window->batch * (double)block->squeeze.outer_channels;
  call->flops = (int64_t)MIN(2 * products * (double)channels, 0x1p62);
  call->scratch_size = bottleneck_plan(block, call->threads);
  return true;
}

static bool run_bottleneck(OpCall *call) {
  Bottleneck block = *(const Bottleneck *)call->params;
  block.middle.input = call->inputs[INPUT]->data;
  block.middle.filter = call->inputs[FILTER]->data;
  block.middle.bias = call->inputs[BIAS]->data;
  block.middle.output = call->outputs[0].data;
  ChannelMix *const mixes[] = MIXES_OF(&block);
  int index = MIXES;
  for (int i = 0; i < COUNT_OF(mixes); i++) {
    if (!mixes[i]->outer_channels) continue;
    const Tensor *weights = call->inputs[index + MIX_WEIGHTS];
    mixes[i]->weights = weights->data;
    mixes[i]->is_finite = packed_filter_is_finite(weights->data, tensor_count(weights));
    mixes[i]->epilogue.bias = call->inputs[index + MIX_BIAS]->data;
    index += MIX_RESIDUAL;
  }
  if (index < call->input_count) block.projection.epilogue.residual = call->inputs[index]->data;
  bottleneck(&block, call->scratch);
  return true;
}

static const Op ops[] = {
    {"_Bottleneck(input: float, filter: float, bias: float, expansion: E * float, "
     "squeeze_and_excitation: S * float, projection: P * float) -> (output: float)",
     "E: int >= 0; S: int >= 0; P: int >= 0; activations: list(int) >= 5; "
     "slopes: list(float) >= 5; strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; "
     "explicit_paddings: list(int); dilations: list(int)",
     "Runs a _Depthwise band by band, with any of a _Dense before it, squeeze-and-excite, and a "
     "_Dense after it.",
     .infer = infer_bottleneck, .run = run_bottleneck},
};

OP_FAMILY(bottleneck, ops);
