// The engine's op for a depthwise convolution with what it can do meanwhile: a 1x1 convolution
// before it, one after it, and the means of its rows.
//
// It takes over the inputs of _Dense and _Depthwise nodes that have already checked them.
#include "kernels/image/bottleneck.h"

#include "kernels/convolution.h"
#include "ops/family.h"
#include "ops/window.h"

enum { INPUT, FILTER, BIAS, MIXES };
enum { MIX_WEIGHTS, MIX_BIAS, MIX_RESIDUAL };

static Activation activation_at(const OpCall *call, int layer) {
  return (Activation){(ActivationKind)op_attr(call, "activations")->integers[layer],
                      op_attr(call, "slopes")->reals[layer]};
}

static int projection_index(const Bottleneck *block) {
  return MIXES + (block->expansion.outer_channels ? MIX_RESIDUAL : 0);
}

static bool infer_bottleneck(OpCall *call) {
  Bottleneck *block = NEW_PARAMS(call, Bottleneck);
  Window *window = &block->middle.window;
  const Shape *input = input_shape(call, INPUT), *filter = input_shape(call, FILTER);
  if (!infer_window(call, input, filter->dims, window)) return false;
  const int64_t channels = window->channels = filter->dims[2];
  const int64_t depth = op_attr(call, "E")->integer ? input->dims[3] : 0;
  block->expansion = (ChannelMix){depth, .epilogue.activation = activation_at(call, 0)};
  block->middle.activation = activation_at(call, 1);
  const int64_t units = op_attr(call, "P")->integer
                            ? input_shape(call, projection_index(block) + MIX_BIAS)->dims[0]
                            : 0;
  block->projection = (ChannelMix){units, .epilogue.activation = activation_at(call, 2)};

  const Shape *output = &call->outputs[0].shape;
  call->outputs[0].shape = window_output_shape(call, window, 2, units ? units : channels);
  if (call->output_count > 1) {
    call->outputs[1].shape = SHAPE(window->batch, window->height.output, 1, channels);
  }
  const double products =
      (double)shape_product(input, 0, 3) * (double)depth +
      (double)shape_product(output, 0, 3) * (double)(window_cost(window, 1) + units);
  call->flops = (int64_t)MIN(2 * products * (double)channels, 0x1p62);
  call->scratch_size = bottleneck_plan(block, call->threads);
  return true;
}

static void bind_mix(ChannelMix *mix, const Tensor *const *inputs, int count) {
  if (count == 0) return;
  mix->weights = inputs[MIX_WEIGHTS]->data;
  mix->skips_zeros = packed_filter_is_finite(mix->weights, tensor_count(inputs[MIX_WEIGHTS]));
  mix->epilogue.bias = inputs[MIX_BIAS]->data;
  if (count > MIX_RESIDUAL) mix->epilogue.residual = inputs[MIX_RESIDUAL]->data;
}

static bool run_bottleneck(OpCall *call) {
  Bottleneck block = *(const Bottleneck *)call->params;
  block.middle.input = call->inputs[INPUT]->data;
  block.middle.filter = call->inputs[FILTER]->data;
  block.middle.bias = call->inputs[BIAS]->data;
  block.middle.output = call->outputs[0].data;
  if (call->output_count > 1) block.row_means = call->outputs[1].data;
  const int projection = projection_index(&block);
  bind_mix(&block.expansion, call->inputs + MIXES, projection - MIXES);
  bind_mix(&block.projection, call->inputs + projection, call->input_count - projection);
  bottleneck(&block, call->scratch);
  return true;
}

static const Op ops[] = {
    {"_Bottleneck(input: float, filter: float, bias: float, expansion: E * float, "
     "projection: P * float) -> (output: float, row_means: M * float)",
     "E: int >= 0; P: int >= 0; M: int >= 0; activations: list(int) >= 3; slopes: list(float) >= "
     "3; "
     "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int); "
     "dilations: list(int)",
     "Runs an optional _Dense, a _Depthwise and another optional _Dense, band by band.",
     .infer = infer_bottleneck, .run = run_bottleneck},
};

OP_FAMILY(bottleneck, ops);
