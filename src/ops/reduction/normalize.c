// Batch normalisation and its gradient, and the engine's fused group and layer normalisation.
#include "kernels/normalize.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/strided.h"
#include "ops/family.h"

typedef struct {
  ChannelLayout layout;
  float epsilon, update_rate;
  bool is_training, lacks_scale;
} BatchNormParams;

// Checks that inputs [first, end) have one value for each channel, and learns how many there are.
static bool check_channel_vectors(OpCall *call, int first, int end, int64_t *channels) {
  for (int i = first; i < end; i++) {
    Shape vector;
    if (!input_of_rank(call, i, 1, &vector)) return false;
    REQUIRE(call, dims_compatible(vector.dims[0], *channels),
            "'%s' must have one value for each of %" PRId64 " channels, but has %" PRId64,
            call->def->inputs[i].name, *channels, vector.dims[0]);
    *channels = MAX(*channels, vector.dims[0]);
  }
  return true;
}

// Shapes the outputs after `x`, given the inputs that hold a value for each channel.
static bool plan_batch_norm(OpCall *call, Shape x, int first_vector, int vector_end) {
  const Bytes format = op_attr(call, "data_format")->string;
  if (x.rank == UNKNOWN) x = shape_unknown((int)format.size);
  REQUIRE(call, x.rank == 4 || x.rank == 5, "'x' must have rank 4 or 5, but has shape %s",
          shape_text(&x).text);
  const int axis = format.data[1] == 'C' ? 1 : x.rank - 1;
  if (!check_channel_vectors(call, first_vector, vector_end, &x.dims[axis])) return false;
  call->outputs[0].shape = x;
  for (int i = 1; i < call->output_count; i++) call->outputs[i].shape = SHAPE(x.dims[axis]);
  BatchNormParams *params = NEW_PARAMS(call, BatchNormParams);
  params->epsilon = op_attr(call, "epsilon")->real;
  params->is_training = op_flag(call, "is_training");
  if (!shape_is_known(&x)) return true;
  params->layout = (ChannelLayout){shape_product(&x, 0, axis), x.dims[axis],
                                   shape_product(&x, axis + 1, x.rank)};
  call->scratch_size = channel_scratch_size(params->layout);
  return true;
}

static bool infer_batch_norm(OpCall *call) {
  const float update_rate = op_attr(call, "exponential_avg_factor")->real;
  const bool reads_moments = !op_flag(call, "is_training") || update_rate != 1;
  if (!plan_batch_norm(call, *input_shape(call, 0), 1, reads_moments ? 5 : 3)) return false;
  ((BatchNormParams *)call->params)->update_rate = update_rate;
  if (call->output_count > 5) call->outputs[5].shape.rank = 0;
  return true;
}

static void fill_outputs(OpCall *call, int first, int end, float value) {
  for (int i = first; i < end; i++) {
    fill_elements(call->outputs[i].data, &value, sizeof value, tensor_count(&call->outputs[i]), 1);
  }
}

// Moves running averages towards `batch` times `correction`.
static void update_average(OpCall *call, int output, int input, const float *batch,
                           float correction) {
  const BatchNormParams *params = call->params;
  const float rate = params->is_training ? params->update_rate : 1;
  const float *old = call->inputs[input]->data;
  float *updated = call->outputs[output].data;
  for (int64_t c = 0; c < params->layout.channels; c++) {
    updated[c] = (rate == 1 ? 0 : (1 - rate) * old[c]) + rate * correction * batch[c];
  }
}

// The two reserved outputs carry the mean and the biased variance to the gradient.
static bool run_batch_norm(OpCall *call) {
  const BatchNormParams *params = call->params;
  const float *x = call->inputs[0]->data;
  float *mean = call->outputs[3].data, *variance = call->outputs[4].data;
  fill_outputs(call, 5, call->output_count, 0);
  if (tensor_count(call->inputs[0]) == 0) {
    fill_outputs(call, 1, 5, NAN);
    return true;
  }
  if (params->is_training) {
    channel_moments(params->layout, mean, variance, x, call->scratch, call->threads);
  } else {
    memcpy(mean, call->inputs[3]->data, tensor_size(call->inputs[3]));
    memcpy(variance, call->inputs[4]->data, tensor_size(call->inputs[4]));
  }
  const BatchNorm norm = {
      params->layout, params->epsilon, call->inputs[1]->data, call->inputs[2]->data,
      mean,           variance};
  batch_norm(&norm, call->outputs[0].data, x, call->scratch, call->threads);
  const int64_t count = params->layout.outer * params->layout.inner;
  update_average(call, 1, 3, mean, 1);
  update_average(call, 2, 4, variance,
                 params->is_training && count > 1 ? (float)count / (float)(count - 1) : 1);
  return true;
}

static bool infer_global_norm(OpCall *call) {
  const DType type = call->outputs[0].type;
  if (!dtype_in(type, DTYPE_BIT(DT_FLOAT) | DTYPE_BIT(DT_HALF) | DTYPE_BIT(DT_BFLOAT16))) {
    return FAIL(call->error, CODE_UNIMPLEMENTED, "'t' must be float32 or a 16-bit float, not %s",
                dtype_name(type));
  }
  Shape *shape = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 4, shape) || !check_channel_vectors(call, 1, 5, &shape->dims[3])) {
    return false;
  }
  if (!shape_is_known(shape)) return true;
  BatchNormParams *params = NEW_PARAMS(call, BatchNormParams);
  params->layout = (ChannelLayout){shape_product(shape, 0, 3), shape->dims[3], 1};
  params->epsilon = op_attr(call, "variance_epsilon")->real;
  params->lacks_scale = !op_flag(call, "scale_after_normalization");
  call->scratch_size = channel_scratch_size(params->layout) + tensor_size(call->inputs[1]);
  return true;
}

static bool run_global_norm(OpCall *call) {
  const BatchNormParams *params = call->params;
  if (tensor_count(call->inputs[0]) == 0) return true;
  float *scale = call->inputs[4]->data;
  if (params->lacks_scale) {
    scale = (float *)((char *)call->scratch + channel_scratch_size(params->layout));
    fill_elements(scale, &(float){1}, sizeof *scale, params->layout.channels, 1);
  }
  const BatchNorm norm = {.layout = params->layout,
                          .epsilon = params->epsilon,
                          .scale = scale,
                          .offset = call->inputs[3]->data,
                          .mean = call->inputs[1]->data,
                          .variance = call->inputs[2]->data};
  batch_norm(&norm, call->outputs[0].data, call->inputs[0]->data, call->scratch, call->threads);
  return true;
}

static bool infer_gradient(OpCall *call) {
  Shape x = *input_shape(call, 1);
  REQUIRE(call, shape_merge(&x, input_shape(call, 0)),
          "'y_backprop' must have the shape of 'x', %s, but has shape %s", shape_text(&x).text,
          shape_text(input_shape(call, 0)).text);
  if (!plan_batch_norm(call, x, 2, 5)) return false;
  call->outputs[3].shape = call->outputs[4].shape = SHAPE(0);
  return true;
}

static bool run_gradient(OpCall *call) {
  const BatchNormParams *params = call->params;
  if (tensor_count(call->inputs[0]) == 0) {
    fill_outputs(call, 1, 3, 0);
    return true;
  }
  const BatchNorm norm = {.layout = params->layout,
                          .epsilon = params->epsilon,
                          .scale = call->inputs[2]->data,
                          .mean = call->inputs[3]->data,
                          .variance = call->inputs[4]->data};
  batch_norm_gradient(&norm, params->is_training, call->outputs[0].data, call->outputs[1].data,
                      call->outputs[2].data, call->inputs[0]->data, call->inputs[1]->data,
                      call->scratch, call->threads);
  return true;
}

static bool infer_group_norm(OpCall *call) {
  GroupNorm *norm = NEW_PARAMS(call, GroupNorm);
  *norm = (GroupNorm){.length = op_attr(call, "length")->integer,
                      .groups = op_attr(call, "groups")->integer,
                      .epsilon = op_attr(call, "epsilon")->real,
                      .centers = op_flag(call, "centers")};
  const int64_t count = shape_count(input_shape(call, 0));
  const int64_t channels = shape_count(input_shape(call, 1));
  REQUIRE(call,
          count > 0 && channels > 0 && channels == shape_count(input_shape(call, 2)) &&
              channels % norm->groups == 0 && count % channels == 0 &&
              count / channels % norm->length == 0,
          "'x' of shape %s does not divide into the groups", shape_text(input_shape(call, 0)).text);
  norm->group_size = channels / norm->groups;
  norm->samples = count / channels / norm->length;
  call->scratch_size = group_norm_scratch_size(norm);
  return infer_same_shape(call);
}

static bool run_group_norm(OpCall *call) {
  group_norm(call->params, call->outputs[0].data, call->inputs[0]->data, call->inputs[1]->data,
             call->inputs[2]->data, call->scratch, call->threads);
  return true;
}

#define FORMATS_2D "data_format: {'NHWC', 'NCHW'} = 'NHWC'; is_training: bool = true"
#define FORMATS_3D \
  "data_format: {'NHWC', 'NCHW', 'NDHWC', 'NCDHW'} = 'NHWC'; is_training: bool = true"
#define MIXED_TYPES "T: {half, bfloat16, float}; U: {float}"

#define BATCH_NORM(name, U, more_outputs, types, formats)                                         \
  {                                                                                               \
    name "(x: T, scale: " U ", offset: " U ", mean: " U ", variance: " U                          \
         ") -> (y: T, "                                                                           \
         "batch_mean: " U ", batch_variance: " U ", reserve_space_1: " U                          \
         ", reserve_space_2: " U more_outputs ")",                                                \
        types "; epsilon: float = 0.0001; exponential_avg_factor: float = 1; " formats,           \
        "Normalises each channel by the batch's mean and variance, or by given ones.",            \
        .infer = infer_batch_norm, .run = run_batch_norm, .flags = OP_ANY_RANK | OP_WIDENS_HALVES \
  }
#define GRADIENT(signature, types, formats)                                                   \
  {                                                                                           \
    signature, types "; epsilon: float = 0.0001; " formats,                                   \
        "Gives the gradients of batch normalisation by its input, scale and offset.",         \
        .infer = infer_gradient, .run = run_gradient, .flags = OP_ANY_RANK | OP_WIDENS_HALVES \
  }

static const Op ops[] = {
    BATCH_NORM("FusedBatchNorm", "T", "", "T: {float}", FORMATS_2D),
    BATCH_NORM("FusedBatchNormV2", "U", "", MIXED_TYPES, FORMATS_2D),
    BATCH_NORM("FusedBatchNormV3", "U", ", reserve_space_3: U",
               "T: {half, bfloat16, float}; U: {bfloat16, float}", FORMATS_3D),
    {"BatchNormWithGlobalNormalization(t: T, m: T, v: T, beta: T, gamma: T) -> (result: T)",
     "T: numbertype; variance_epsilon: float; scale_after_normalization: bool",
     "Normalises each channel by a given mean and variance, as the oldest graphs do.",
     .infer = infer_global_norm, .run = run_global_norm, .flags = OP_ANY_RANK | OP_WIDENS_HALVES},
    GRADIENT("FusedBatchNormGrad(y_backprop: T, x: T, scale: T, reserve_space_1: T, "
             "reserve_space_2: T) -> (x_backprop: T, scale_backprop: T, offset_backprop: T, "
             "reserve_space_3: T, reserve_space_4: T)",
             "T: {float}", FORMATS_2D),
    GRADIENT("FusedBatchNormGradV2(y_backprop: T, x: T, scale: float, reserve_space_1: U, "
             "reserve_space_2: U) -> (x_backprop: T, scale_backprop: U, offset_backprop: U, "
             "reserve_space_3: U, reserve_space_4: U)",
             MIXED_TYPES, FORMATS_2D),
    GRADIENT("FusedBatchNormGradV3(y_backprop: T, x: T, scale: float, reserve_space_1: U, "
             "reserve_space_2: U, reserve_space_3: U) -> (x_backprop: T, scale_backprop: U, "
             "offset_backprop: U, reserve_space_4: U, reserve_space_5: U)",
             MIXED_TYPES, FORMATS_3D),
    {"_Normalize(x: float, scale: float, offset: float) -> (y: float)",
     "length: int >= 1; groups: int >= 1; epsilon: float; centers: bool",
     "Layer, RMS or group normalisation. The scale and offset cover all groups.",
     .infer = infer_group_norm, .run = run_group_norm, .flags = OP_IN_PLACE},
};

OP_FAMILY(normalize, ops);
