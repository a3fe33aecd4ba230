// Local response normalisation.
#include "kernels/image/local_response.h"

#include <inttypes.h>

#include "ops/family.h"

static bool infer_local_response(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 4, shape)) return false;
  for (int i = 1; i < call->input_count; i++) {
    REQUIRE(call, shape_merge(shape, input_shape(call, i)),
            "the inputs must have one shape, not %s and %s", shape_text(input_shape(call, 0)).text,
            shape_text(input_shape(call, i)).text);
  }
  const int64_t radius = op_attr(call, "depth_radius")->integer, channels = shape->dims[3];
  REQUIRE(call, radius >= 0 && radius < INT32_MAX,
          "depth_radius must be a non-negative 32-bit integer, but is %" PRId64, radius);
  if (shape_count(shape) <= 0) return true;
  LocalResponse *response = NEW_PARAMS(call, LocalResponse);
  *response = (LocalResponse){shape_product(shape, 0, 3),   channels,
                              MIN(radius, channels),        op_attr(call, "bias")->real,
                              op_attr(call, "alpha")->real, op_attr(call, "beta")->real};
  call->scratch_size =
      (size_t)call->threads * (size_t)local_response_room(response) * sizeof(float);
  return true;
}

static bool run_local_response(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  if (tensor_count(output) == 0) return true;
  local_response(call->params, call->inputs[0]->data, output->data, call->scratch, call->threads);
  return true;
}

static bool run_gradient(OpCall *call) {
  const Tensor *const *inputs = call->inputs;
  if (tensor_count(inputs[0]) == 0) return true;
  local_response_gradient(call->params, inputs[1]->data, inputs[2]->data, inputs[0]->data,
                          call->outputs[0].data, call->scratch, call->threads);
  return true;
}

#define RESPONSE_ATTRS                                                            \
  "depth_radius: int = 5; bias: float = 1; alpha: float = 1; beta: float = 0.5; " \
  "T: {half, bfloat16, float} = float"

static const Op ops[] = {
    {"LRN(input: T) -> (output: T)", RESPONSE_ATTRS,
     "Divides each element by a power of the sum of the squares of nearby channels.",
     .infer = infer_local_response, .run = run_local_response,
     .flags = OP_ANY_RANK | OP_WIDENS_HALVES},
    {"LRNGrad(input_grads: T, input_image: T, output_image: T) -> (output: T)", RESPONSE_ATTRS,
     "Gives the gradient of LRN's input.", .infer = infer_local_response, .run = run_gradient,
     .flags = OP_ANY_RANK | OP_WIDENS_HALVES},
};

OP_FAMILY(local_response, ops);
