// The engine's op for a dense layer over images whose channels are first weighed by gates.
//
// It takes over the inputs of a Mul and a _Dense that have already checked them.
#include "kernels/image/excite.h"
#include "ops/activation_attrs.h"
#include "ops/family.h"

enum { INPUT, GATES, WEIGHTS, BIAS, RESIDUAL };

static bool infer_gated_dense(OpCall *call) {
  const Shape *input = input_shape(call, INPUT);
  Shape *output = &call->outputs[0].shape;
  const int last = input->rank - 1;
  const int64_t depth = input->dims[last], units = input_shape(call, BIAS)->dims[0];
  *output = *input;
  output->dims[last] = units;
  GatedProduct *gated = NEW_PARAMS(call, GatedProduct);
  *gated = (GatedProduct){
      {shape_product(input, 1, last), depth, units, .a_stride = depth, .c_stride = units},
      .batch = input->dims[0]};
  call->flops = multiply_add_flops(shape_count(output), depth);
  call->scratch_size = gated_product_scratch_size(gated, call->threads);
  return op_activation(call, &gated->product.epilogue.activation);
}

static bool run_gated_dense(OpCall *call) {
  GatedProduct gated = *(const GatedProduct *)call->params;
  gated.gates = call->inputs[GATES]->data;
  Matmul *product = &gated.product;
  product->a = call->inputs[INPUT]->data;
  product->b = call->inputs[WEIGHTS]->data;
  product->c = call->outputs[0].data;
  product->epilogue.bias = call->inputs[BIAS]->data;
  if (call->input_count > RESIDUAL) product->epilogue.residual = call->inputs[RESIDUAL]->data;
  gated_product(&gated, call->scratch, call->threads);
  return true;
}

static const Op ops[] = {
    {"_GatedDense(input: float, gates: float, weights: float, bias: float, residual: N * float) -> "
     "(output: float)",
     "N: int >= 0; " ACTIVATION_ATTRS,
     "Runs a _Dense on the input times a gate for each of its images and channels.",
     .infer = infer_gated_dense, .run = run_gated_dense},
};

OP_FAMILY(gated_dense, ops);
