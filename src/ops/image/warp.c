// Projective transforms of images, which rotate, shift, zoom and shear them.
#include <math.h>

#include "base/parallel.h"
#include "kernels/convert.h"
#include "ops/array/operands.h"
#include "ops/family.h"

typedef enum { FILL_CONSTANT, FILL_NEAREST, FILL_REFLECT, FILL_WRAP, FILL_COUNT } Fill;

typedef struct {
  Fill fill;
  bool interpolates;
} Warp;

static bool infer_warp(OpCall *call) {
  static const char *const fills[] = {"CONSTANT", "NEAREST", "REFLECT", "WRAP"};
  Shape images, size, *warped = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 4, &images) || !input_as_shape_of_rank(call, 2, 2, &size) ||
      (call->input_count > 3 && !operand_of_rank(call, 3, 0, NULL))) {
    return false;
  }
  const Shape *transforms = input_shape(call, 1);
  REQUIRE(call,
          shapes_compatible(transforms, &SHAPE(1, 8)) ||
              shapes_compatible(transforms, &SHAPE(images.dims[0], 8)),
          "the transforms must have shape [1,8] or [batch,8], but have %s",
          shape_text(transforms).text);
  REQUIRE(call, size.dims[0] && size.dims[1], "output_shape must be positive, but is %s",
          shape_text(&size).text);
  Warp *warp = NEW_PARAMS(call, Warp);
  while (warp->fill < FILL_COUNT && !op_attr_is(call, "fill_mode", fills[warp->fill])) warp->fill++;
  REQUIRE(call, warp->fill < FILL_COUNT, "fill_mode must be CONSTANT, NEAREST, REFLECT or WRAP");
  warp->interpolates = op_attr_is(call, "interpolation", "BILINEAR");
  REQUIRE(call, warp->interpolates || op_attr_is(call, "interpolation", "NEAREST"),
          "interpolation must be NEAREST or BILINEAR");
  *warped = SHAPE(images.dims[0], size.dims[0], size.dims[1], images.dims[3]);
  return true;
}

// Brings a position inside the image, unless what lies outside is constant.
static float fold_position(Fill fill, float position, int64_t count) {
  const float length = (float)count, last = length - 1;
  if (fill == FILL_CONSTANT || (position >= 0 && position <= last)) return position;
  if (fill == FILL_REFLECT) {
    position = fmodf(position, 2 * length);
    position = position < -length  ? position + 2 * length
               : position < 0      ? -position - 1
               : position < length ? position
                                   : 2 * length - position - 1;
  } else if (fill == FILL_WRAP) {
    position -= length * (truncf(position / last) - (float)(position < 0));
  }
  return position > 0 ? MIN(position, last) : 0;
}

// The four pixels around a position, or -1 for those outside. Without interpolation only the first
// counts.
typedef struct {
  int64_t pixels[4];
  float down, across;
} Neighbours;

static int64_t pixel_at(const int64_t *dims, float y, float x) {
  const bool is_inside = y >= 0 && x >= 0 && y < (double)dims[1] && x < (double)dims[2];
  return is_inside ? (int64_t)y * dims[2] + (int64_t)x : -1;
}

static Neighbours find_neighbours(const Warp *warp, const int64_t *dims, const float *matrix,
                                  float row, float column) {
  const float depth = matrix[6] * column + matrix[7] * row + 1;
  float x = (matrix[0] * column + matrix[1] * row + matrix[2]) / depth;
  float y = (matrix[3] * column + matrix[4] * row + matrix[5]) / depth;
  if (!isfinite(x) || !isfinite(y)) return (Neighbours){.pixels = {-1, -1, -1, -1}};
  x = fold_position(warp->fill, x, dims[2]);
  y = fold_position(warp->fill, y, dims[1]);
  if (!warp->interpolates) return (Neighbours){.pixels = {pixel_at(dims, roundf(y), roundf(x))}};
  const float top = floorf(y), left = floorf(x);
  return (Neighbours){{pixel_at(dims, top, left), pixel_at(dims, top, left + 1),
                       pixel_at(dims, top + 1, left), pixel_at(dims, top + 1, left + 1)},
                      y - top,
                      x - left};
}

static inline double element_at(const Tensor *images, int64_t index) {
  return images->type == DT_FLOAT ? ((const float *)images->data)[index]
                                  : tensor_real(images, index);
}

static void warp_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const Warp *warp = call->params;
  const Tensor *images = call->inputs[0], *transforms = call->inputs[1], *warped = call->outputs;
  const int64_t *dims = images->shape.dims, height = warped->shape.dims[1],
                width = warped->shape.dims[2];
  const double outside = call->input_count > 3 ? tensor_real(call->inputs[3], 0) : 0;
  for (int64_t row = begin, at = begin * width * dims[3]; row < end; row++) {
    const int64_t image = row / height, y = row % height, start = image * dims[1] * dims[2];
    const float *matrix = (const float *)transforms->data + image % transforms->shape.dims[0] * 8;
    for (int64_t x = 0; x < width; x++) {
      const Neighbours near = find_neighbours(warp, dims, matrix, (float)y, (float)x);
      for (int64_t c = 0; c < dims[3]; c++, at++) {
        double values[4] = {outside, outside, outside, outside};
        for (int i = 0; i < (warp->interpolates ? 4 : 1); i++) {
          if (near.pixels[i] >= 0)
            values[i] = element_at(images, (start + near.pixels[i]) * dims[3] + c);
        }
        const double upper = values[0] + (values[1] - values[0]) * near.across;
        const double lower = values[2] + (values[3] - values[2]) * near.across;
        const double value = warp->interpolates ? upper + (lower - upper) * near.down : values[0];
        if (warped->type == DT_FLOAT) {
          ((float *)warped->data)[at] = (float)value;
        } else {
          convert_elements(warped->type,
                           (char *)warped->data + (size_t)at * dtype_size(warped->type), DT_DOUBLE,
                           &value, 1);
        }
      }
    }
  }
}

static bool run_warp(OpCall *call) {
  const Shape *warped = &call->outputs[0].shape;
  if (shape_count(warped) == 0) return true;
  parallel_ranges(call->threads, shape_product(warped, 0, 2), 30 * shape_product(warped, 2, 4),
                  warp_rows, call);
  return true;
}

#define WARP_OP(version, fill_input)                                                            \
  {                                                                                             \
    "ImageProjectiveTransform" version                                                          \
    "(images: dtype, transforms: float, output_shape: int32" fill_input                         \
    ") -> (transformed_images: dtype)",                                                         \
        "dtype: {uint8, int32, int64, floats}; interpolation: string; fill_mode: string = "     \
        "'CONSTANT'",                                                                           \
        "Samples images where a 3 x 3 matrix, given by its first 8 entries, sends each output " \
        "pixel.",                                                                               \
        infer_warp, run_warp, OP_ANY_RANK | OP_WIDENS_HALVES, 0                                 \
  }

static const Op ops[] = {WARP_OP("V2", ""), WARP_OP("V3", ", fill_value: float")};

OP_FAMILY(warp, ops);
