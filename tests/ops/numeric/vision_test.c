// Resampling, cropping, colors, dilation and the suppression of boxes.
#include "support/ops.h"

#include <math.h>

#define RUN(op, ...) run_op(op, TENSORS(__VA_ARGS__), NO_ATTRS)

static double dot(const Tensor *a, const Tensor *b) {
  double sum = 0;
  for (int64_t i = 0; i < tensor_count(a); i++) sum += tensor_real(a, i) * tensor_real(b, i);
  return sum;
}

static void resamples(void **state) {
  (void)state;
  const Tensor *row = TENSOR(DT_UINT8, SHAPE(1, 1, 3, 1), 0, 30, 90),
               *ones = FLOATS(SHAPE(2), 1, 1);
  assert_tensor_near(RUN("ResizeArea", row, INTS(SHAPE(2), 1, 2)),
                     FLOATS(SHAPE(1, 1, 2, 1), 10, 70), 1e-6);
  // Halfway between pixels, the cubic's weights are -3/32, 19/32, 19/32 and -3/32.
  assert_tensor_near(RUN("ResizeBicubic", row, INTS(SHAPE(2), 1, 2)),
                     FLOATS(SHAPE(1, 1, 2, 1), 0, (19 * 120 - 3 * 90) / 32.0), 1e-6);
  assert_tensor_near(run_op("ScaleAndTranslate",
                            TENSORS(row, INTS(SHAPE(2), 1, 3), ones, FLOATS(SHAPE(2), 0, -0.75)),
                            ATTRS(string_attr("kernel_type", "triangle"))),
                     FLOATS(SHAPE(1, 1, 3, 1), 22.5, 75, 0), 1e-6);
}

// For a linear op f, dot(f(x), dy) = dot(x, gradient(dy)).
static void gradients_are_transposes(void **state) {
  (void)state;
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(2, 9, 14, 3)),
               *dy = random_tensor(DT_FLOAT, SHAPE(2, 13, 5, 3));
  const Tensor *size = INTS(SHAPE(2), 13, 5), *scale = FLOATS(SHAPE(2), 1.5, 0.3),
               *shift = FLOATS(SHAPE(2), -2, 0.5);
  const Tensor *boxes = FLOATS(SHAPE(2, 4), 0.1, 0.9, 0.8, 0.2, -0.2, 0.3, 0.7, 1.3),
               *owners = INTS(SHAPE(2), 1, 0);
  const Tensor *pairs[][2] = {
      {RUN("ResizeBicubic", x, size), RUN("ResizeBicubicGrad", dy, x)},
      {RUN("ScaleAndTranslate", x, size, scale, shift),
       RUN("ScaleAndTranslateGrad", dy, x, scale, shift)},
      {RUN("CropAndResize", x, boxes, owners, size),
       run_op("CropAndResizeGradImage", TENSORS(dy, boxes, owners, RUN("Shape", x)),
              ATTRS(type_attr("T", DT_FLOAT)))}};
  for (int i = 0; i < 3; i++) assert_true(fabs(dot(pairs[i][0], dy) - dot(x, pairs[i][1])) < 1e-4);
}

static void crops_boxes(void **state) {
  (void)state;
  const Tensor *image = TENSOR(DT_UINT8, SHAPE(1, 2, 2, 1), 0, 10, 100, 110),
               *first = INTS(SHAPE(1), 0);
  const Tensor *box = FLOATS(SHAPE(1, 4), 0.25, 0.25, 0.25, 1.25), *size = INTS(SHAPE(2), 1, 3);
  assert_tensor_equal(run_op("CropAndResize", TENSORS(image, box, first, size),
                             ATTRS(float_attr("extrapolation_value", -1))),
                      FLOATS(SHAPE(1, 1, 3, 1), 27.5, 32.5, -1));
  assert_tensor_equal(run_op("CropAndResize", TENSORS(image, box, first, size),
                             ATTRS(string_attr("method", "nearest"))),
                      FLOATS(SHAPE(1, 1, 3, 1), 0, 10, 0));
  assert_tensor_equal(
      RUN("CropAndResizeGradBoxes", FLOATS(SHAPE(1, 1, 3, 1), 1, 1, 1), image, box, first),
      FLOATS(SHAPE(1, 4), 100, 15, 100, 5));
  assert_op_fails("CropAndResize", TENSORS(image, box, INTS(SHAPE(1), 1), size), NO_ATTRS,
                  CODE_OUT_OF_RANGE, "box_ind[0] is 1");
}

static void warps_and_fills(void **state) {
  (void)state;
  const Tensor *row = FLOATS(SHAPE(1, 1, 3, 1), 10, 20, 40),
               *shift = FLOATS(SHAPE(1, 8), 1, 0, 1.5, 0, 1, 0, 0, 0);
  const char *const fills[] = {"CONSTANT", "NEAREST", "REFLECT", "WRAP"};
  const double expected[][3] = {{30, 21, 2}, {30, 40, 40}, {30, 40, 30}, {30, 10, 15}};
  for (int i = 0; i < 4; i++) {
    const Attrs attrs =
        ATTRS(string_attr("interpolation", "BILINEAR"), string_attr("fill_mode", fills[i]));
    assert_tensor_equal(run_op("ImageProjectiveTransformV3",
                               TENSORS(row, shift, INTS(SHAPE(2), 1, 3), FLOATS(SCALAR, 2)), attrs),
                        test_tensor(DT_FLOAT, row->shape, expected[i], 3));
  }
}

static void slides_windows(void **state) {
  (void)state;
  const int64_t ones[] = {1, 1, 1, 1}, two_wide[] = {1, 1, 2, 1};
  const Attrs attrs = ATTRS(ints_attr("ksizes", two_wide, 4), ints_attr("strides", ones, 4),
                            ints_attr("rates", two_wide, 4), string_attr("padding", "SAME"));
  const Tensor *image = INTS(SHAPE(1, 1, 4, 1), 1, 9, 3, 4), *filter = INTS(SHAPE(1, 2, 1), 0, 2);
  assert_tensor_equal(run_op("ExtractImagePatches", TENSORS(image), attrs),
                      INTS(SHAPE(1, 1, 4, 2), 0, 9, 1, 3, 9, 4, 3, 0));
  assert_tensor_equal(run_op("Dilation2D", TENSORS(image, filter), attrs),
                      INTS(SHAPE(1, 1, 4, 1), 11, 5, 9, 3));
  assert_tensor_equal(run_op("Dilation2DBackpropInput", TENSORS(image, filter, image), attrs),
                      INTS(SHAPE(1, 1, 4, 1), 0, 4, 13, 0));
  assert_tensor_equal(run_op("Dilation2DBackpropFilter", TENSORS(image, filter, image), attrs),
                      INTS(SHAPE(1, 2, 1), 7, 10));
}

static void changes_colors(void **state) {
  (void)state;
  const Shape shape = SHAPE(1, 3, 3);
  const Tensor *rgb = FLOATS(shape, 1, 0, 0.5, 0.25, 0.5, 0.25, 0.5, 0.5, 0.5),
               *hsv = FLOATS(shape, 11.0 / 12, 1, 1, 1.0 / 3, 0.5, 0.5, 0, 0, 0.5);
  assert_tensor_near(RUN("RGBToHSV", rgb), hsv, 1e-6);
  assert_tensor_near(RUN("HSVToRGB", hsv), rgb, 1e-6);
  assert_tensor_near(RUN("AdjustHue", rgb, FLOATS(SCALAR, -2.0 / 3)),
                     FLOATS(shape, 0.5, 1, 0, 0.25, 0.25, 0.5, 0.5, 0.5, 0.5), 1e-6);
  assert_tensor_near(RUN("AdjustSaturation", rgb, FLOATS(SCALAR, 2)),
                     FLOATS(shape, 1, 0, 0.5, 0, 0.5, 0, 0.5, 0.5, 0.5), 1e-6);
  assert_tensor_equal(
      RUN("AdjustContrastv2", FLOATS(SHAPE(2, 1, 2), 1, 10, 3, 30), FLOATS(SCALAR, 2)),
      FLOATS(SHAPE(2, 1, 2), 0, 0, 4, 40));
}

// The first two boxes share 3 of their 5 units.
static void suppresses_overlapping_boxes(void **state) {
  (void)state;
  const Tensor *boxes = FLOATS(SHAPE(3, 4), 0, 0, 1, 4, 1, 5, 0, 1, 7, 7, 8, 8),
               *scores = FLOATS(SHAPE(3), 0.8, 0.9, 0.7);
  const Tensor *most = INTS(SCALAR, 4), *half = FLOATS(SCALAR, 0.5), *zero = FLOATS(SCALAR, 0);
  assert_tensor_equal(RUN("NonMaxSuppressionV2", boxes, scores, most, half), INTS(SHAPE(2), 1, 2));
  assert_tensor_equal(
      RUN("NonMaxSuppressionV3", boxes, scores, most, FLOATS(SCALAR, 0.7), FLOATS(SCALAR, 0.75)),
      INTS(SHAPE(2), 1, 0));
  const Tensor *soft = run_op("NonMaxSuppressionV5", TENSORS(boxes, scores, most, half, zero, half),
                              ATTRS(bool_attr("pad_to_max_output_size", true)));
  assert_tensor_near(&soft[1], FLOATS(SHAPE(4), 0.9, 0.7, 0.8 * exp(-0.36), 0), 1e-6);
  assert_tensor_equal(&soft[2], INTS(SCALAR, 3));
  const Tensor *combined =
      RUN("CombinedNonMaxSuppression", RUN("Reshape", boxes, INTS(SHAPE(4), 1, 3, 1, 4)),
          FLOATS(SHAPE(1, 3, 2), 0.8, 0.75, 0.9, 0, 0.7, 0), most, most, half, zero);
  assert_tensor_equal(&combined[1], FLOATS(SHAPE(1, 4), 0.9, 0.75, 0.7, 0));
  assert_tensor_equal(&combined[2], FLOATS(SHAPE(1, 4), 0, 1, 0, 0));
}

TEST_MAIN(cmocka_unit_test(resamples), cmocka_unit_test(gradients_are_transposes),
          cmocka_unit_test(crops_boxes), cmocka_unit_test(warps_and_fills),
          cmocka_unit_test(slides_windows), cmocka_unit_test(changes_colors),
          cmocka_unit_test(suppresses_overlapping_boxes))
