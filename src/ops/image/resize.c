// Resizing images, and its gradients. An op's variant is its ResizeMethod.
#include "kernels/image/resize.h"

#include "ops/family.h"
#include "ops/image/resize_shapes.h"

// The shape of `images`, with the height and the width that input 1 gives.
static bool read_size(OpCall *call, const Shape *images, Shape *sized) {
  Shape size;
  if (!input_as_shape_of_rank(call, 1, 2, &size)) return false;
  *sized = SHAPE(images->dims[0], size.dims[0], size.dims[1], images->dims[3]);
  return shape_check_size(sized, call->error);
}

static bool check_resizing(OpCall *call, const Shape *image, const Shape *resized) {
  REQUIRE(call, !op_flag(call, "align_corners") || !op_flag(call, "half_pixel_centers"),
          "align_corners and half_pixel_centers cannot both be true");
  REQUIRE(call, image->dims[1] && image->dims[2] && resized->dims[1] && resized->dims[2],
          "heights and widths must be positive, but the images go from %s to %s",
          shape_text(image).text, shape_text(resized).text);
  return true;
}

bool infer_resized_shape(OpCall *call, Shape *image) {
  Shape *resized = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 4, image) || !read_size(call, image, resized)) return false;
  REQUIRE(call, image->dims[3] != 0, "the images must have a channel, but have shape %s",
          shape_text(image).text);
  return check_resizing(call, image, resized);
}

bool infer_original_shape(OpCall *call, Shape *resized) {
  Shape original, *image = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 4, resized) || !input_of_rank(call, 1, 4, &original)) return false;
  *image = SHAPE(resized->dims[0], UNKNOWN, UNKNOWN, resized->dims[3]);
  REQUIRE(call, shape_merge(image, &original),
          "the gradient of shape %s must have the batch and the channels of the original %s",
          shape_text(resized).text, shape_text(&original).text);
  return check_resizing(call, image, resized);
}

static bool describe(OpCall *call, DType type, const Shape *image, const Shape *resized) {
  Resize *resizing = NEW_PARAMS(call, Resize);
  *resizing = (Resize){image->dims[0],
                       image->dims[3],
                       {image->dims[1], resized->dims[1]},
                       {image->dims[2], resized->dims[2]},
                       type,
                       (ResizeMethod)op_variant(call),
                       op_flag(call, "align_corners"),
                       op_flag(call, "half_pixel_centers")};
  if (shape_count(image) > 0 && shape_is_known(resized)) {
    call->scratch_size = resize_scratch_size(resizing, call->threads);
  }
  return true;
}

static bool infer_resize(OpCall *call) {
  Shape image;
  return infer_resized_shape(call, &image) &&
         describe(call, call->inputs[0]->type, &image, &call->outputs[0].shape);
}

static bool infer_nearest_gradient(OpCall *call) {
  Shape resized, *image = &call->outputs[0].shape;
  return input_of_rank(call, 0, 4, &resized) && read_size(call, &resized, image) &&
         check_resizing(call, image, &resized) &&
         describe(call, call->outputs[0].type, image, &resized);
}

static bool infer_bilinear_gradient(OpCall *call) {
  Shape resized;
  return infer_original_shape(call, &resized) &&
         describe(call, call->outputs[0].type, &call->outputs[0].shape, &resized);
}

static bool run_resize(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  if (tensor_count(output) == 0) return true;
  resize(call->params, call->inputs[0]->data, output->data, call->scratch, call->threads);
  return true;
}

static bool run_gradient(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  if (tensor_count(output) == 0) return true;
  resize_gradient(call->params, call->inputs[0]->data, output->data, call->scratch, call->threads);
  return true;
}

static const Op ops[] = {
    {"ResizeBilinear(images: T, size: int32) -> (resized_images: float)",
     IMAGE_TYPES POSITION_ATTRS, "Resizes a batch of images by bilinear interpolation.",
     .infer = infer_resize, .run = run_resize, .flags = OP_ANY_RANK, .variant = RESIZE_BILINEAR},
    {"ResizeNearestNeighbor(images: T, size: int32) -> (resized_images: T)",
     IMAGE_TYPES POSITION_ATTRS, "Resizes a batch of images by copying the nearest pixels.",
     .infer = infer_resize, .run = run_resize, .flags = OP_ANY_RANK, .variant = RESIZE_NEAREST},
    {"ResizeBilinearGrad(grads: float, original_image: T) -> (output: T)",
     "T: {floats}; " POSITION_ATTRS, "Gives the gradient of ResizeBilinear.",
     .infer = infer_bilinear_gradient, .run = run_gradient, .flags = OP_ANY_RANK | OP_WIDENS_HALVES,
     .variant = RESIZE_BILINEAR},
    {"ResizeNearestNeighborGrad(grads: T, size: int32) -> (output: T)",
     "T: {uint8, int8, int32, floats}; " POSITION_ATTRS,
     "Gives the gradient of ResizeNearestNeighbor, for images of the given original size.",
     .infer = infer_nearest_gradient, .run = run_gradient, .flags = OP_ANY_RANK | OP_WIDENS_HALVES,
     .variant = RESIZE_NEAREST},
};

OP_FAMILY(resize, ops);
