// CropAndResize and its gradients.
#include "kernels/image/crop.h"

#include <inttypes.h>
#include <math.h>

#include "ops/family.h"

typedef enum { CROP, IMAGE_GRADIENT, BOXES_GRADIENT } CropOp;

static int boxes_input(const OpCall *call) { return op_variant(call) == BOXES_GRADIENT ? 2 : 1; }

// The images, or their gradient.
static const Tensor *images_of(const OpCall *call) {
  return op_variant(call) == IMAGE_GRADIENT ? call->outputs : call->inputs[boxes_input(call) - 1];
}

static bool count_boxes(OpCall *call, int64_t *count) {
  const Shape *boxes = input_shape(call, boxes_input(call));
  const Shape *owners = input_shape(call, boxes_input(call) + 1);
  Shape expected = SHAPE(UNKNOWN, 4);
  const bool fits = shape_merge(&expected, boxes);
  expected.rank = 1;
  REQUIRE(call, fits && shape_merge(&expected, owners),
          "the boxes and their indices must have the shapes [n,4] and [n], but have %s and %s",
          shape_text(boxes).text, shape_text(owners).text);
  *count = expected.dims[0];
  return true;
}

static bool read_shapes(OpCall *call, int64_t box_count, Shape *images, Shape *crops) {
  Shape size = shape_unknown(2), gradient = shape_unknown(4);
  if (op_variant(call) == IMAGE_GRADIENT ? !input_as_shape_of_rank(call, 3, 4, images)
                                         : !input_of_rank(call, boxes_input(call) - 1, 4, images)) {
    return false;
  }
  if (op_variant(call) == CROP ? !input_as_shape_of_rank(call, 3, 2, &size)
                               : !input_of_rank(call, 0, 4, &gradient)) {
    return false;
  }
  *crops = SHAPE(box_count, size.dims[0], size.dims[1], images->dims[3]);
  REQUIRE(call, shape_merge(crops, &gradient), "the gradient must have shape %s, but has %s",
          shape_text(crops).text, shape_text(&gradient).text);
  REQUIRE(call, images->dims[1] && images->dims[2] && crops->dims[1] && crops->dims[2],
          "heights and widths must be positive, but the images are %s and the crops %s",
          shape_text(images).text, shape_text(crops).text);
  return shape_check_size(crops, call->error);
}

static bool infer_crop(OpCall *call) {
  int64_t box_count;
  Shape images, crops;
  if (!count_boxes(call, &box_count) || !read_shapes(call, box_count, &images, &crops))
    return false;
  const Shape results[] = {crops, images, SHAPE(crops.dims[0], 4)};
  call->outputs[0].shape = results[op_variant(call)];
  const Attr *outside = op_attr(call, "extrapolation_value");
  Crop *crop = NEW_PARAMS(call, Crop);
  *crop = (Crop){.batch = images.dims[0],
                 .box_count = crops.dims[0],
                 .channels = crops.dims[3],
                 .height = {images.dims[1], crops.dims[1]},
                 .width = {images.dims[2], crops.dims[2]},
                 .type = images_of(call)->type,
                 .method = op_attr_is(call, "method", "nearest") ? RESIZE_NEAREST : RESIZE_BILINEAR,
                 .outside = outside ? outside->real : 0};
  if (shape_is_known(&images) && shape_count(&crops) > 0) {
    call->scratch_size = crop_scratch_size(crop, call->threads);
  }
  return true;
}

static bool check_boxes(OpCall *call, const Crop *crop) {
  for (int64_t i = 0; i < crop->box_count; i++) {
    const float *box = crop->boxes + 4 * i;
    REQUIRE(call, isfinite(box[0]) && isfinite(box[1]) && isfinite(box[2]) && isfinite(box[3]),
            "box %" PRId64 " has a corner that is not finite", i);
    if (crop->owners[i] >= 0 && crop->owners[i] < crop->batch) continue;
    return FAIL(call->error, CODE_OUT_OF_RANGE,
                "box_ind[%" PRId64 "] is %d, but must be in [0, %" PRId64 ")", i, crop->owners[i],
                crop->batch);
  }
  return true;
}

static bool run_crop(OpCall *call) {
  Crop crop = *(const Crop *)call->params;
  crop.boxes = call->inputs[boxes_input(call)]->data;
  crop.owners = call->inputs[boxes_input(call) + 1]->data;
  const Tensor *output = &call->outputs[0];
  if (!check_boxes(call, &crop)) return false;
  if (op_variant(call) != CROP) memset(output->data, 0, tensor_size(output));
  if (crop.box_count == 0 || crop.channels == 0) return true;
  const void *first = call->inputs[0]->data;
  if (op_variant(call) == CROP) {
    crop_and_resize(&crop, first, output->data, call->scratch, call->threads);
  } else if (op_variant(call) == IMAGE_GRADIENT) {
    crop_image_gradient(&crop, first, output->data, call->scratch);
  } else {
    crop_boxes_gradient(&crop, first, images_of(call)->data, output->data, call->scratch);
  }
  return true;
}

#define TYPES "T: {uint8, uint16, int8, int16, int32, int64, half, float, double}; "
#define METHOD "method: {'bilinear', 'nearest'} = 'bilinear'"

static const Op ops[] = {
    {"CropAndResize(image: T, boxes: float, box_ind: int32, crop_size: int32) -> (crops: float)",
     TYPES METHOD "; extrapolation_value: float = 0",
     "Cuts boxes out of a batch of images, and resizes them to one size.", .infer = infer_crop,
     .run = run_crop, .flags = OP_ANY_RANK, .variant = CROP},
    {"CropAndResizeGradImage(grads: float, boxes: float, box_ind: int32, image_size: int32) -> "
     "(output: T)",
     "T: {float, half, double}; " METHOD, "Gives the gradient of CropAndResize for its images.",
     .infer = infer_crop, .run = run_crop, .flags = OP_ANY_RANK | OP_WIDENS_HALVES,
     .variant = IMAGE_GRADIENT},
    {"CropAndResizeGradBoxes(grads: float, image: T, boxes: float, box_ind: int32) -> "
     "(output: float)",
     TYPES "method: {'bilinear'} = 'bilinear'",
     "Gives the gradient of CropAndResize for its boxes.", .infer = infer_crop, .run = run_crop,
     .flags = OP_ANY_RANK, .variant = BOXES_GRADIENT},
};

OP_FAMILY(crop, ops);
