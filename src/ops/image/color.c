// Ops that change the colors and the contrast of images.
#include "kernels/image/color.h"

#include "base/parallel.h"
#include "kernels/numeric/add_scaled.h"
#include "ops/array/operands.h"
#include "ops/family.h"

// The ops that adjust take images and a scalar. The others take any pixels.
static bool infer_images(OpCall *call) {
  const int rank = call->input_count == 2 ? 3 : 1;
  REQUIRE(call, input_shape(call, 0)->rank >= rank,
          "the images must have rank %d or more, but have shape %s", rank,
          shape_text(input_shape(call, 0)).text);
  return (call->input_count == 1 || operand_of_rank(call, 1, 0, NULL)) && infer_same_shape(call);
}

static bool infer_colors(OpCall *call) {
  if (!infer_images(call)) return false;
  Shape *shape = &call->outputs[0].shape;
  REQUIRE(call, dims_compatible(shape->dims[shape->rank - 1], 3),
          "the images must have 3 channels, but have shape %s", shape_text(shape).text);
  shape->dims[shape->rank - 1] = 3;
  return true;
}

static void change_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const Tensor *images = call->inputs[0];
  const int64_t at = 3 * begin * (int64_t)dtype_size(images->type);
  change_colors((ColorChange)op_variant(call),
                call->input_count == 2 ? tensor_real(call->inputs[1], 0) : 0, images->type,
                (char *)call->outputs[0].data + at, (const char *)images->data + at, end - begin);
}

static bool run_colors(OpCall *call) {
  parallel_ranges(call->threads, tensor_count(call->outputs) / 3, 8, change_range, call);
  return true;
}

// A worker's scratch holds one row of sums.
static bool infer_contrast(OpCall *call) {
  if (!infer_images(call)) return false;
  const Shape *shape = input_shape(call, 0);
  if (shape_count(shape) <= 0) return true;
  const int64_t length = shape_product(shape, shape->rank - 2, shape->rank);
  call->scratch_size = (size_t)(MIN(length, (int64_t)1 << 48) * call->threads) * sizeof(float);
  return true;
}

// Each pixel becomes factor * pixel + (1 - factor) * the mean of its channel.
static void contrast_images(void *context, int64_t begin, int64_t end, int worker) {
  const OpCall *call = context;
  const int64_t *dims = input_shape(call, 0)->dims + input_shape(call, 0)->rank - 3;
  const int64_t height = dims[0], channels = dims[2], length = dims[1] * channels;
  const float one = 1, factor = *(const float *)call->inputs[1]->data;
  AddScaled *const add_scaled = add_scaled_for(DT_FLOAT);
  float *row = (float *)call->scratch + worker * length;
  for (int64_t image = begin; image < end; image++) {
    const float *source = (const float *)call->inputs[0]->data + image * height * length;
    float *target = (float *)call->outputs[0].data + image * height * length;
    memset(row, 0, (size_t)length * sizeof *row);
    for (int64_t y = 0; y < height; y++) add_scaled(row, &one, source + y * length, length);
    for (int64_t c = 0; c < channels; c++) {
      double sum = 0;
      for (int64_t i = c; i < length; i += channels) sum += row[i];
      const float offset = (float)((1.0 - factor) * sum / (double)(height * dims[1]));
      for (int64_t i = c; i < length; i += channels) row[i] = offset;
    }
    for (int64_t y = 0; y < height; y++) {
      memcpy(target + y * length, row, (size_t)length * sizeof *row);
      add_scaled(target + y * length, &factor, source + y * length, length);
    }
  }
}

static bool run_contrast(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  if (shape_count(shape) == 0) return true;
  parallel_ranges(call->threads, shape_product(shape, 0, shape->rank - 3),
                  shape_product(shape, shape->rank - 3, shape->rank) / 2, contrast_images, call);
  return true;
}

#define ADJUSTED_TYPES "T: {half, float} = float"

static const Op ops[] = {
    {"RGBToHSV(images: T) -> (output: T)", "T: floats = float",
     "Converts pixels from RGB to hue, saturation and value, all from 0 to 1.",
     .infer = infer_colors, .run = run_colors, .variant = COLOR_RGB_TO_HSV},
    {"HSVToRGB(images: T) -> (output: T)", "T: floats = float",
     "Converts pixels from hue, saturation and value to RGB.", .infer = infer_colors,
     .run = run_colors, .variant = COLOR_HSV_TO_RGB},
    {"AdjustHue(images: T, delta: float) -> (output: T)", ADJUSTED_TYPES,
     "Turns the hue of RGB images by a fraction of the circle.", .infer = infer_colors,
     .run = run_colors, .variant = COLOR_TURN_HUE},
    {"AdjustSaturation(images: T, scale: float) -> (output: T)", ADJUSTED_TYPES,
     "Scales the saturation of RGB images.", .infer = infer_colors, .run = run_colors,
     .variant = COLOR_SCALE_SATURATION},
    {"AdjustContrastv2(images: T, contrast_factor: float) -> (output: T)", ADJUSTED_TYPES,
     "Scales how far each pixel is from the mean of its image and channel.",
     .infer = infer_contrast, .run = run_contrast, .flags = OP_WIDENS_HALVES},
};

OP_FAMILY(color, ops);
