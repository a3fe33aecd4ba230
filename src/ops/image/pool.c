// Max and average pooling, and their gradients.
#include "kernels/image/pool.h"

#include <inttypes.h>

#include "ops/array/scatter.h"
#include "ops/family.h"
#include "ops/window.h"

// The bits of an op's variant.
enum { AVERAGES = 1, IS_3D = 2, IS_GRADIENT = 4, WINDOW_IS_INPUT = 8, PICKS = 16, LOCATES = 32 };

enum { MAX_AXES = 3 };

// `ksize` or `strides`, which have an entry for each dimension.
typedef struct {
  int64_t entries[MAX_AXES + 2];
  bool is_known;
} List;

static bool read_list(OpCall *call, const char *name, int input, int rank, List *list) {
  const Attr *attr = op_attr(call, name);
  const Tensor *tensor = attr ? NULL : input_value(call, input);
  Shape shape = SHAPE(attr ? attr->count : 0);
  if (!attr && !input_of_rank(call, input, 1, &shape)) return false;
  REQUIRE(call, dims_compatible(shape.dims[0], rank), "%s must have %d entries, but has %" PRId64,
          name, rank, shape.dims[0]);
  list->is_known = attr || tensor;
  for (int i = 0; list->is_known && i < rank; i++) {
    list->entries[i] = attr ? attr->integers[i] : tensor_int(tensor, i);
  }
  return true;
}

// Pools groups of neighbouring channels, as if they were the pixels of one row.
static bool infer_channel_window(OpCall *call, const Shape *image, const int64_t *sizes,
                                 const int64_t *strides, Window *window, Shape *output) {
  const int64_t size = sizes[3], channels = image->dims[3];
  for (int i = 0; i < 4; i++) {
    REQUIRE(call, sizes[i] > 0 && strides[i] > 0, "ksize and strides must be positive");
  }
  if (sizes[0] != 1 || sizes[1] != 1 || sizes[2] != 1 || strides[0] != 1 || strides[3] != size ||
      MAX(channels, 0) % size != 0 || op_attr_is(call, "padding", "EXPLICIT")) {
    return FAIL(call->error, CODE_UNIMPLEMENTED,
                "a window over %" PRId64
                " channels must span no other axis, equal its stride, divide the channels evenly "
                "and have no explicit padding",
                size);
  }
  *output = *image;
  output->dims[3] = channels < 0 ? UNKNOWN : channels / size;
  const WindowAxis groups = {channels, output->dims[3], size, size, 1, 0};
  *window = (Window){shape_product(image, 0, 3), 1, UNIT_AXIS, UNIT_AXIS, groups};
  return true;
}

static bool infer_spatial_window(OpCall *call, const Shape *image, const int64_t *size_list,
                                 const int64_t *stride_list, Window *window, Shape *output) {
  const int axes = image->rank - 2;
  int64_t sizes[MAX_AXES], strides[MAX_AXES];
  if (!window_list(call, "ksize", size_list, image->rank, axes, sizes) ||
      !window_list(call, "strides", stride_list, image->rank, axes, strides) ||
      !infer_strided_window(call, image, sizes, strides, window)) {
    return false;
  }
  *output = window_output_shape(call, window, axes, window->channels);
  if (!shape_check_size(output, call->error)) return false;
  const Attr *paddings = op_attr(call, "explicit_paddings");
  for (int i = 0; paddings && i < paddings->count; i++) {
    REQUIRE(call, paddings->integers[i] < size_list[i / 2],
            "a padding of %" PRId64 " must be smaller than the window's size %" PRId64,
            paddings->integers[i], size_list[i / 2]);
  }
  REQUIRE(call, shape_count(image) != 0 || shape_count(output) <= 0,
          "the images of shape %s have nothing to pool", shape_text(image).text);
  if (op_has_channels_first(call) && shape_is_known(image)) {
    window->batch *= window->channels;
    window->channels = 1;
  }
  return true;
}

static bool infer_pooled_shape(OpCall *call, const Shape *image, Window *window, Shape *output) {
  const int variant = op_variant(call), rank = image->rank;
  if (op_attr_is(call, "data_format", "NCHW_VECT_C")) {
    return FAIL(call->error, CODE_UNIMPLEMENTED, "NCHW_VECT_C is for GPUs: use NHWC or NCHW");
  }
  List sizes = {0}, strides = {0};
  if (!read_list(call, "ksize", call->input_count - 2, rank, &sizes) ||
      !read_list(call, "strides", call->input_count - 1, rank, &strides)) {
    return false;
  }
  if (!sizes.is_known || !strides.is_known) {
    *output = shape_unknown(rank);
    output->dims[0] = image->dims[0];
    return true;
  }
  const bool may_pool_channels = (variant & ~WINDOW_IS_INPUT) == 0 && !op_has_channels_first(call);
  return may_pool_channels && sizes.entries[3] > 1
             ? infer_channel_window(call, image, sizes.entries, strides.entries, window, output)
             : infer_spatial_window(call, image, sizes.entries, strides.entries, window, output);
}

static bool read_image_shape(OpCall *call, Shape *image) {
  const int variant = op_variant(call), rank = variant & IS_3D ? 5 : 4;
  if (!(variant & AVERAGES) || !(variant & IS_GRADIENT)) return input_of_rank(call, 0, rank, image);
  return input_as_shape_of_rank(call, 0, rank, image);
}

// The gradient with respect to the output comes last of the tensors.
static int gradient_index(const OpCall *call) { return op_variant(call) & AVERAGES ? 1 : 2; }

static bool infer_pool(OpCall *call) {
  const int variant = op_variant(call);
  Pool *pooling = NEW_PARAMS(call, Pool);
  pooling->type = call->outputs[0].type == DT_QINT8 ? DT_INT8 : call->outputs[0].type;
  pooling->kind = variant & AVERAGES ? POOL_AVERAGE : variant & IS_3D ? POOL_MAX_TIES : POOL_MAX;
  Shape image, pooled;
  if (!read_image_shape(call, &image) ||
      !infer_pooled_shape(call, &image, &pooling->window, &pooled)) {
    return false;
  }
  for (int i = 1; (variant & IS_GRADIENT) && i <= gradient_index(call); i++) {
    REQUIRE(call, shapes_compatible(input_shape(call, i), &pooled),
            "'%s' must have the pooled shape %s, but has %s", call->def->inputs[i].name,
            shape_text(&pooled).text, shape_text(input_shape(call, i)).text);
  }
  REQUIRE(call,
          !(variant & PICKS) || (shapes_compatible(input_shape(call, 1), &pooled) &&
                                 shapes_compatible(input_shape(call, 2), &image)),
          "'orig_output' must have the shape %s, and 'grad' %s", shape_text(&pooled).text,
          shape_text(&image).text);
  call->outputs[0].shape = variant & IS_GRADIENT ? image : pooled;
  return true;
}

static bool run_pool(OpCall *call) {
  const void *input = call->inputs[0]->data;
  const Tensor *result = &call->outputs[0];
  if (tensor_count(result) == 0) return true;
  if (op_variant(call) & IS_GRADIENT) {
    const void *gradient = call->inputs[gradient_index(call)]->data;
    pool_gradient(call->params, input, gradient, result->data, call->threads);
  } else if (op_variant(call) & PICKS) {
    pool_pick(call->params, input, call->inputs[2]->data, result->data, call->threads);
  } else {
    pool(call->params, input, result->data, call->threads);
  }
  return true;
}

typedef struct {
  Pool pooling;
  int64_t period;  // Positions start again after this many elements.
} ArgmaxParams;

static int64_t argmax_period(const OpCall *call, const Shape *image) {
  return shape_product(image, !op_flag(call, "include_batch_in_index"), image->rank);
}

static bool infer_argmax(OpCall *call) {
  Shape image;
  if (!infer_pool(call) || !read_image_shape(call, &image)) return false;
  const ArgmaxParams params = {*(const Pool *)call->params, argmax_period(call, &image)};
  *NEW_PARAMS(call, ArgmaxParams) = params;
  REQUIRE(call, call->outputs[1].type == DT_INT64 || params.period <= INT32_MAX,
          "the positions in images of shape %s do not fit int32", shape_text(&image).text);
  call->outputs[1].shape = call->outputs[0].shape;
  return true;
}

static bool run_argmax(OpCall *call) {
  const ArgmaxParams *params = call->params;
  const void *input = call->inputs[0]->data;
  const Tensor *positions = &call->outputs[1];
  if (tensor_count(positions) == 0) return true;
  pool_pick(&params->pooling, input, input, call->outputs[0].data, call->threads);
  pool_locate(&params->pooling, input, params->period, positions->type, positions->data,
              call->threads);
  return true;
}

static bool infer_argmax_gradient(OpCall *call) {
  if (!infer_pool(call)) return false;
  *NEW_PARAMS(call, int64_t) = argmax_period(call, &call->outputs[0].shape);
  return true;
}

static bool run_argmax_gradient(OpCall *call) {
  const Tensor *gradient = call->inputs[1], *result = &call->outputs[0];
  const int64_t period = *(const int64_t *)call->params, count = tensor_count(gradient);
  const int64_t size = (int64_t)dtype_size(result->type);
  memset(result->data, 0, tensor_size(result));
  if (count == 0) return true;
  const int64_t windows_per_period = count / (tensor_count(result) / period);
  for (int64_t i = 0; i < count; i++) {
    const int64_t position = tensor_int(call->inputs[2], i);
    REQUIRE(call, position >= 0 && position < period,
            "the position %" PRId64 " must be in [0, %" PRId64 ")", position, period);
    char *sum = (char *)result->data + (i / windows_per_period * period + position) * size;
    if (!combine_elements(SCATTER_ADD, result->type, sum, (const char *)gradient->data + i * size,
                          1, call->error))
      return false;
  }
  return true;
}

#define POOL_OP(signature, attrs, summary, bits)                                          \
  {                                                                                       \
    signature, attrs, summary, .infer = infer_pool, .run = run_pool,                      \
                               .flags = OP_ANY_RANK | OP_WIDENS_HALVES, .variant = (bits) \
  }

#define WINDOW_2D "ksize: list(int) >= 4; strides: list(int) >= 4; "
#define PADDING "padding: {'SAME', 'VALID'}; "
#define ANY_PADDING "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []; "
#define FORMAT_2D "data_format: {'NHWC', 'NCHW'} = 'NHWC'; "
#define ATTRS_3D                                             \
  "ksize: list(int) >= 5; strides: list(int) >= 5; " PADDING \
  "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'; "
#define MAX_TYPES "T: {floats, int32, int64, uint8, int16, int8, uint16, qint8} = float; "
#define MAX_FORMAT "data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'"
#define GRADIENT_TYPES "T: {floats, integers} = float"

static const Op ops[] = {
    POOL_OP("MaxPool(input: T) -> (output: T)", MAX_TYPES WINDOW_2D ANY_PADDING MAX_FORMAT,
            "Gives the maximum of each window of a batch of images.", 0),
    POOL_OP("MaxPoolV2(input: T, ksize: int32, strides: int32) -> (output: T)",
            MAX_TYPES PADDING MAX_FORMAT, "MaxPool, with its window given as inputs.",
            WINDOW_IS_INPUT),
    {"MaxPoolWithArgmax(input: T) -> (output: T, argmax: Targmax)",
     WINDOW_2D "Targmax: {int32, int64} = int64; " PADDING
               "include_batch_in_index: bool = false; T: {floats, integers}",
     "Gives each window's first maximum, and its position among the elements of the image or "
     "batch.",
     .infer = infer_argmax, .run = run_argmax, .flags = OP_ANY_RANK | OP_WIDENS_HALVES,
     .variant = LOCATES},
    POOL_OP("MaxPool3D(input: T) -> (output: T)", ATTRS_3D "T: {half, bfloat16, float}",
            "Gives the maximum of each window of a batch of volumes.", IS_3D),
    POOL_OP("AvgPool(value: T) -> (output: T)", WINDOW_2D PADDING FORMAT_2D "T: {floats}",
            "Gives the mean of each window of a batch of images, leaving out the padding.",
            AVERAGES),
    POOL_OP("AvgPool3D(input: T) -> (output: T)", ATTRS_3D "T: {floats}",
            "Gives the mean of each window of a batch of volumes, leaving out the padding.",
            AVERAGES | IS_3D),
    POOL_OP("MaxPoolGrad(orig_input: T, orig_output: T, grad: T) -> (output: T)",
            WINDOW_2D ANY_PADDING FORMAT_2D GRADIENT_TYPES,
            "Gives the gradient of MaxPool, which goes to each window's first maximum.",
            IS_GRADIENT),
    POOL_OP("MaxPoolGradV2(orig_input: T, orig_output: T, grad: T, ksize: int32, strides: int32) "
            "-> (output: T)",
            PADDING FORMAT_2D GRADIENT_TYPES, "MaxPoolGrad, with its window given as inputs.",
            IS_GRADIENT | WINDOW_IS_INPUT),
    {"MaxPoolGradWithArgmax(input: T, grad: T, argmax: Targmax) -> (output: T)",
     WINDOW_2D PADDING
     "include_batch_in_index: bool = false; Targmax: {int32, int64}; T: {floats, integers}",
     "Gives the gradient of MaxPoolWithArgmax, which goes to the given positions.",
     .infer = infer_argmax_gradient, .run = run_argmax_gradient,
     .flags = OP_ANY_RANK | OP_WIDENS_HALVES, .variant = IS_GRADIENT},
    POOL_OP("MaxPool3DGrad(orig_input: TInput, orig_output: TInput, grad: T) -> (output: T)",
            ATTRS_3D "T: {half, bfloat16, float} = float; TInput: {half, bfloat16, float} = float",
            "Gives the gradient of MaxPool3D, which goes to all of each window's maxima.",
            IS_GRADIENT | IS_3D),
    POOL_OP("MaxPoolGradGrad(orig_input: T, orig_output: T, grad: T) -> (output: T)",
            WINDOW_2D PADDING FORMAT_2D "T: {floats, integers}",
            "Gives the gradient of MaxPoolGrad.", PICKS),
    POOL_OP(
        "MaxPoolGradGradV2(orig_input: T, orig_output: T, grad: T, ksize: int32, strides: int32) "
        "-> (output: T)",
        PADDING FORMAT_2D "T: {floats, integers}",
        "MaxPoolGradGrad, with its window given as inputs.", PICKS | WINDOW_IS_INPUT),
    POOL_OP("MaxPool3DGradGrad(orig_input: T, orig_output: T, grad: T) -> (output: T)",
            ATTRS_3D "T: {floats, integers}", "Gives the gradient of MaxPool3DGrad.",
            PICKS | IS_3D),
    POOL_OP("AvgPoolGrad(orig_input_shape: int32, grad: T) -> (output: T)",
            WINDOW_2D PADDING FORMAT_2D "T: {floats}", "Gives the gradient of AvgPool.",
            AVERAGES | IS_GRADIENT),
    POOL_OP("AvgPool3DGrad(orig_input_shape: int32, grad: T) -> (output: T)",
            ATTRS_3D "T: {floats}", "Gives the gradient of AvgPool3D.",
            AVERAGES | IS_GRADIENT | IS_3D),
};

OP_FAMILY(pool, ops);
