// Resizing with filters wider than two pixels, and its gradients. An op's variant is its Filter,
// unless an attribute names that.
#include "kernels/image/resample.h"

#include "base/c_locale.h"
#include "ops/family.h"
#include "ops/image/resize_shapes.h"

static bool read_filter(OpCall *call, Filter *filter) {
  static const char *const names[] = {"lanczos1", "lanczos3", "lanczos5",  "gaussian",
                                      "box",      "triangle", "keyscubic", "mitchellcubic"};
  const Bytes given = op_attr(call, "kernel_type")->string;
  for (int i = 0; i < COUNT_OF(names); i++) {
    *filter = (Filter)i;
    if (equal_ignoring_case(given, bytes_of(names[i]))) return true;
  }
  return FAIL(call->error, CODE_INVALID_ARGUMENT,
              "kernel_type must be lanczos1, lanczos3, lanczos5, gaussian, box, triangle, "
              "keyscubic or mitchellcubic");
}

static bool read_transform(OpCall *call, Resample *resampling) {
  for (int i = 2; i < 4; i++) {
    REQUIRE(call, shapes_compatible(input_shape(call, i), &SHAPE(2)),
            "the scale and the translation must have shape [2], but one has %s",
            shape_text(input_shape(call, i)).text);
  }
  const Tensor *scale = input_value(call, 2), *translation = input_value(call, 3);
  ResampleAxis *const axes[] = {&resampling->height, &resampling->width};
  for (int i = 0; scale && translation && i < 2; i++) {
    axes[i]->scale = (float)tensor_real(scale, i);
    axes[i]->translation = (float)tensor_real(translation, i);
    REQUIRE(call, axes[i]->scale > 0, "the scale must be positive, but is %g", axes[i]->scale);
  }
  return read_filter(call, &resampling->filter);
}

static bool describe(OpCall *call, DType type, const Shape *image, const Shape *resized) {
  Resample *resampling = NEW_PARAMS(call, Resample);
  *resampling = (Resample){.batch = image->dims[0],
                           .channels = image->dims[3],
                           .height = {.input = image->dims[1], .output = resized->dims[1]},
                           .width = {.input = image->dims[2], .output = resized->dims[2]},
                           .type = type,
                           .filter = (Filter)op_variant(call),
                           .antialiases = op_flag(call, "antialias"),
                           .aligns_corners = op_flag(call, "align_corners"),
                           .has_half_pixel_centers = op_flag(call, "half_pixel_centers")};
  if (call->input_count == 4 && !read_transform(call, resampling)) return false;
  if (shape_count(image) > 0 && shape_is_known(resized) && !call->lacks_values) {
    call->scratch_size = resample_scratch_size(resampling, call->threads);
  }
  return true;
}

static bool infer_resample(OpCall *call) {
  Shape image;
  return infer_resized_shape(call, &image) &&
         describe(call, call->inputs[0]->type, &image, &call->outputs[0].shape);
}

static bool infer_gradient(OpCall *call) {
  Shape resized;
  return infer_original_shape(call, &resized) &&
         describe(call, call->outputs[0].type, &call->outputs[0].shape, &resized);
}

static bool run_resample(OpCall *call) {
  if (tensor_count(call->outputs) == 0) return true;
  resample(call->params, call->inputs[0]->data, call->outputs[0].data, call->scratch,
           call->threads);
  return true;
}

static bool run_gradient(OpCall *call) {
  if (tensor_count(call->outputs) == 0) return true;
  resample_gradient(call->params, call->inputs[0]->data, call->outputs[0].data, call->scratch,
                    call->threads);
  return true;
}

#define FILTER_ATTRS "kernel_type: string = 'lanczos3'; antialias: bool = true"

static const Op ops[] = {
    {"ResizeBicubic(images: T, size: int32) -> (resized_images: float)", IMAGE_TYPES POSITION_ATTRS,
     "Resizes a batch of images by bicubic interpolation.", .infer = infer_resample,
     .run = run_resample, .flags = OP_ANY_RANK, .variant = FILTER_BICUBIC},
    {"ResizeArea(images: T, size: int32) -> (resized_images: float)",
     IMAGE_TYPES "align_corners: bool = false",
     "Resizes a batch of images by averaging the area under each new pixel.",
     .infer = infer_resample, .run = run_resample, .flags = OP_ANY_RANK, .variant = FILTER_AREA},
    {"ScaleAndTranslate(images: T, size: int32, scale: float, translation: float) -> "
     "(resized_images: float)",
     IMAGE_TYPES FILTER_ATTRS, "Scales and shifts a batch of images with a choice of filters.",
     .infer = infer_resample, .run = run_resample, .flags = OP_ANY_RANK},
    {"ResizeBicubicGrad(grads: float, original_image: T) -> (output: T)",
     "T: {float, double}; " POSITION_ATTRS, "Gives the gradient of ResizeBicubic.",
     .infer = infer_gradient, .run = run_gradient, .flags = OP_ANY_RANK, .variant = FILTER_BICUBIC},
    {"ScaleAndTranslateGrad(grads: T, original_image: T, scale: float, translation: float) -> "
     "(output: T)",
     "T: {float}; " FILTER_ATTRS, "Gives the gradient of ScaleAndTranslate.",
     .infer = infer_gradient, .run = run_gradient, .flags = OP_ANY_RANK},
};

OP_FAMILY(resample, ops);
