// The engine's op for the gradients of a convolution that max pooling follows.
#include "kernels/convolution/pooled_gradient.h"

#include "ops/family.h"

// `settings` are the size, stride and padding of the height, and then of the width.
static WindowAxis axis_of(const int64_t *settings, int axis, const Shape *input,
                          const Shape *output) {
  const int64_t *own = settings + (axis == 1 ? 0 : 3);
  return (WindowAxis){input->dims[axis], output->dims[axis], own[0], own[1], 1, own[2]};
}

static bool infer_pooled_gradient(OpCall *call) {
  const bool gives_input = op_flag(call, "is_transposed");
  call->outputs[0].shape = *op_attr(call, "shape")->shape;
  const Shape *image = gives_input ? &call->outputs[0].shape : input_shape(call, 0);
  const Shape *features = input_shape(call, 1), *pooled = input_shape(call, 2);
  const int64_t *conv = op_attr(call, "convolution")->integers,
                *pool = op_attr(call, "pooling")->integers;
  PooledConvolution *params = NEW_PARAMS(call, PooledConvolution);
  const Window window = {image->dims[0], image->dims[3], UNIT_AXIS,
                         axis_of(conv, 1, image, features), axis_of(conv, 2, image, features)};
  *params = (PooledConvolution){
      {gives_input ? CONV_TRANSPOSED : CONV_FILTER_GRADIENT, window, 1, features->dims[3]},
      axis_of(pool, 1, features, pooled),
      axis_of(pool, 2, features, pooled)};
  call->scratch_size = pooled_gradient_scratch_size(params, call->threads);
  call->flops =
      multiply_add_flops(shape_count(pooled), filter_count(&params->conv) / params->conv.filters);
  return true;
}

static bool run_pooled_gradient(OpCall *call) {
  const PooledOperands operands = {call->outputs[0].data, call->inputs[0]->data,
                                   call->inputs[1]->data, call->inputs[2]->data};
  pooled_gradient(call->params, &operands, call->scratch, call->threads);
  return true;
}

static const Op ops[] = {
    {"_PooledConvGradient(source: float, features: float, gradient: float) -> (output: float)",
     "shape: shape; convolution: list(int); pooling: list(int); is_transposed: bool",
     "Conv2DBackpropFilter or Conv2DBackpropInput of a MaxPoolGrad.",
     .infer = infer_pooled_gradient, .run = run_pooled_gradient},
};
OP_FAMILY(pooled_gradient, ops);
