// The image ops' attributes, types and errors. tests/kernels has their arithmetic.
#include <float.h>
#include <math.h>

#include "base/macros.h"
#include "kernels/activation.h"
#include "support/ops.h"

#define LIST(name, ...) \
  ints_attr(name, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))
#define VALID string_attr("padding", "VALID")
#define SAME string_attr("padding", "SAME")
#define EXPLICIT(...) string_attr("padding", "EXPLICIT"), LIST("explicit_paddings", __VA_ARGS__)
#define UNIT_STRIDES LIST("strides", 1, 1, 1, 1)
#define PAIRS LIST("ksize", 1, 1, 2, 1), LIST("strides", 1, 1, 2, 1)
#define ROW(width) SHAPE(1, 1, width, 1)

static void depthwise_gives_each_channel_its_filters(void **state) {
  static const DType types[] = {DT_FLOAT, DT_DOUBLE, DT_HALF, DT_BFLOAT16};
  for (int i = 0; i < COUNT_OF(types); i++) {
    const Tensor *image = TENSOR(types[i], SHAPE(1, 1, 3, 2), 1, 10, 2, 20, 3, 30);
    const Tensor *filter = TENSOR(types[i], SHAPE(1, 2, 2, 2), 1, 0, 1, 2, 1, -1, 0, 1);
    assert_tensor_equal(
        run_op("DepthwiseConv2dNative", TENSORS(image, filter), ATTRS(UNIT_STRIDES, VALID)),
        TENSOR(types[i], SHAPE(1, 1, 2, 4), 3, -2, 10, 40, 5, -3, 20, 70));
  }
  const Tensor *planes = FLOATS(SHAPE(1, 2, 1, 3), 1, 2, 3, 10, 20, 30);
  assert_tensor_equal(
      run_op("DepthwiseConv2dNative", TENSORS(planes, FLOATS(SHAPE(1, 2, 2, 1), 1, 2, 1, 1)),
             ATTRS(UNIT_STRIDES, VALID, string_attr("data_format", "NCHW"))),
      FLOATS(SHAPE(1, 2, 1, 2), 3, 5, 40, 70));
}

static void fused_depthwise_pads_biases_and_activates(void **state) {
  const Tensors inputs =
      TENSORS(FLOATS(ROW(3), 1, 2, 9), FLOATS(SHAPE(1, 2, 1, 1), 1, 1), FLOATS(SHAPE(1), -2));
  assert_tensor_equal(run_op("_Depthwise", inputs,
                             ATTRS(UNIT_STRIDES, EXPLICIT(0, 0, 0, 0, 1, 0, 0, 0),
                                   int_attr("activation", ACTIVATION_RELU6))),
                      FLOATS(ROW(3), 0, 1, 6));
}

static void depthwise_gradients(void **state) {
  const Tensor *image = FLOATS(ROW(3), 1, 2, 3), *filter = FLOATS(SHAPE(1, 2, 1, 1), 10, 1);
  const Tensor *gradient = FLOATS(ROW(2), 4, 5), *image_shape = INTS(SHAPE(4), 1, 1, 3, 1);
  const Tensor *filter_shape = INTS(SHAPE(4), 1, 2, 1, 1), *none = random_tensor(DT_FLOAT, ROW(0));
  const Attrs attrs = ATTRS(UNIT_STRIDES, VALID);
  const char *for_input = "DepthwiseConv2dNativeBackpropInput";
  const char *for_filter = "DepthwiseConv2dNativeBackpropFilter";
  assert_tensor_equal(run_op(for_input, TENSORS(image_shape, filter, gradient), attrs),
                      FLOATS(ROW(3), 40, 54, 5));
  assert_tensor_equal(run_op(for_filter, TENSORS(image, filter_shape, gradient), attrs),
                      FLOATS(SHAPE(1, 2, 1, 1), 14, 23));
  assert_tensor_equal(run_op(for_filter, TENSORS(FLOATS(ROW(1), 7), filter_shape, none), attrs),
                      FLOATS(SHAPE(1, 2, 1, 1), 0, 0));
  assert_op_fails(for_input, TENSORS(image_shape, filter, image), attrs, CODE_INVALID_ARGUMENT,
                  "[1,1,2,1]");
  assert_op_fails(for_input, TENSORS(INTS(SHAPE(4), 1, 1, 3, 2), filter, gradient), attrs,
                  CODE_INVALID_ARGUMENT, "2 channels");
}

static const Tensor *cast(const Tensor *tensor, DType type) {
  return run_op("Cast", TENSORS(tensor), ATTRS(type_attr("DstT", type)));
}

static void input_gradient_is_the_same_in_float32_and_float64(void **state) {
  const Attrs attrs =
      ATTRS(UNIT_STRIDES, LIST("dilations", 1, 1, 2, 1), EXPLICIT(0, 0, 4, 0, 1, 2, 0, 0));
  const Tensor *shape = INTS(SHAPE(4), 2, 4, 11, 19);
  const Tensor *filter = random_tensor(DT_FLOAT, SHAPE(2, 3, 19, 1));
  const Tensor *gradient = random_tensor(DT_FLOAT, SHAPE(2, 7, 10, 19));
  const char *op = "DepthwiseConv2dNativeBackpropInput";
  const Tensor *wide =
      run_op(op, TENSORS(shape, cast(filter, DT_DOUBLE), cast(gradient, DT_DOUBLE)), attrs);
  assert_tensor_near(run_op(op, TENSORS(shape, filter, gradient), attrs), cast(wide, DT_FLOAT),
                     1e-6);
}

static void max_pool_is_exact_for_every_type(void **state) {
  static const DType types[] = {DT_FLOAT, DT_DOUBLE, DT_HALF, DT_INT8,
                                DT_INT16, DT_INT32,  DT_INT64};
  for (int i = 0; i < COUNT_OF(types); i++) {
    const Tensor *image = TENSOR(types[i], ROW(5), -3, -1, 4, 4, -5);
    const Tensor *pooled = run_op("MaxPool", TENSORS(image), ATTRS(PAIRS, SAME));
    assert_tensor_equal(pooled, TENSOR(types[i], ROW(3), -1, 4, -5));
    assert_tensor_equal(
        run_op("MaxPoolGrad", TENSORS(image, pooled, TENSOR(types[i], ROW(3), 1, 2, 3)),
               ATTRS(PAIRS, SAME)),
        TENSOR(types[i], ROW(5), 0, 1, 2, 0, 3));
  }
  Tensor quantized = *TENSOR(DT_INT8, ROW(2), -3, 2);
  quantized.type = DT_QINT8;
  assert_int_equal(tensor_int(run_op("MaxPool", TENSORS(&quantized), ATTRS(PAIRS, VALID)), 0), 2);
  const Tensor *large = TENSOR(DT_INT64, ROW(2), 0x1p60, 0x1p60);
  ((int64_t *)large->data)[1]++;
  assert_int_equal(tensor_int(run_op("MaxPool", TENSORS(large), ATTRS(PAIRS, VALID)), 0),
                   ((int64_t)1 << 60) + 1);
}

static void max_pool_treats_nan_as_tensorflow_does(void **state) {
  const Tensor *image = FLOATS(ROW(6), NAN, 1, 1, NAN, -INFINITY, NAN);
  const Tensor *pooled = run_op("MaxPool", TENSORS(image), ATTRS(PAIRS, VALID));
  assert_tensor_equal(pooled, FLOATS(ROW(3), 1, 1, -FLT_MAX));
  assert_tensor_equal(
      run_op("MaxPoolGrad", TENSORS(image, pooled, FLOATS(ROW(3), 5, 7, 9)), ATTRS(PAIRS, VALID)),
      FLOATS(ROW(6), 5, 0, 7, 0, 9, 0));
}

static void windows_over_channels_planes_and_volumes(void **state) {
  const Tensor *image = FLOATS(SHAPE(1, 2, 1, 4), 1, 2, 4, 3, 5, 7, 6, 8);
  const Tensor *last = INTS(SHAPE(4), 1, 1, 1, 2);
  assert_tensor_equal(run_op("MaxPoolV2", TENSORS(image, last, last), ATTRS(VALID)),
                      FLOATS(SHAPE(1, 2, 1, 2), 2, 4, 7, 8));
  assert_tensor_equal(run_op("AvgPool", TENSORS(image),
                             ATTRS(LIST("ksize", 1, 1, 1, 3), LIST("strides", 1, 1, 1, 3), SAME,
                                   string_attr("data_format", "NCHW"))),
                      FLOATS(SHAPE(1, 2, 1, 2), 1.5, 3.5, 6, 7));
  const Tensor *volume = FLOATS(SHAPE(1, 4, 1, 1, 1), 1, 1, 2, 1);
  const Attrs deep = ATTRS(LIST("ksize", 1, 2, 1, 1, 1), LIST("strides", 1, 2, 1, 1, 1), VALID);
  const Tensor *pooled = run_op("MaxPool3D", TENSORS(volume), deep);
  assert_tensor_equal(pooled, FLOATS(SHAPE(1, 2, 1, 1, 1), 1, 2));
  assert_tensor_equal(run_op("MaxPool3DGrad", TENSORS(volume, pooled, pooled), deep),
                      FLOATS(volume->shape, 1, 1, 2, 0));
  assert_tensor_equal(run_op("AvgPool3DGrad", TENSORS(INTS(SHAPE(5), 1, 4, 1, 1, 1), pooled), deep),
                      FLOATS(volume->shape, 0.5, 0.5, 1, 1));
}

static void pooling_refuses_bad_windows(void **state) {
  const Tensor *image = FLOATS(ROW(3), -1, -2, -3);
  assert_tensor_equal(
      run_op("MaxPool", TENSORS(image), ATTRS(PAIRS, EXPLICIT(0, 0, 0, 0, 1, 1, 0, 0))),
      FLOATS(ROW(2), -1, -2));
  assert_op_fails("MaxPool", TENSORS(image), ATTRS(PAIRS, EXPLICIT(0, 0, 0, 0, 0, 2, 0, 0)),
                  CODE_INVALID_ARGUMENT, "smaller than the window");
  assert_op_fails("MaxPool", TENSORS(random_tensor(DT_FLOAT, ROW(0))),
                  ATTRS(PAIRS, EXPLICIT(0, 0, 0, 0, 1, 1, 0, 0)), CODE_INVALID_ARGUMENT,
                  "nothing to pool");
  assert_op_fails("MaxPool", TENSORS(image), ATTRS(LIST("ksize", 1, 1, 1, 2), UNIT_STRIDES, VALID),
                  CODE_UNIMPLEMENTED, "2 channels");
  assert_op_fails("AvgPoolGrad", TENSORS(INTS(SHAPE(4), 1, 1, 4, 1), image), ATTRS(PAIRS, VALID),
                  CODE_INVALID_ARGUMENT, "[1,1,2,1]");
}

static void resizing_follows_its_attributes(void **state) {
  const Tensors inputs = TENSORS(TENSOR(DT_UINT8, ROW(2), 0, 240), INTS(SHAPE(2), 1, 4));
  const Attr corners = bool_attr("align_corners", true),
             centers = bool_attr("half_pixel_centers", true);
  assert_tensor_equal(run_op("ResizeBilinear", inputs, NO_ATTRS), FLOATS(ROW(4), 0, 120, 240, 240));
  assert_tensor_near(run_op("ResizeBilinear", inputs, ATTRS(corners)),
                     FLOATS(ROW(4), 0, 80, 160, 240), 1e-6);
  assert_tensor_equal(run_op("ResizeBilinear", inputs, ATTRS(centers)),
                      FLOATS(ROW(4), 0, 60, 180, 240));
  assert_tensor_equal(run_op("ResizeNearestNeighbor", inputs, ATTRS(centers)),
                      TENSOR(DT_UINT8, ROW(4), 0, 0, 240, 240));
  assert_tensor_equal(run_op("ResizeNearestNeighborGrad",
                             TENSORS(INTS(ROW(4), 1, 2, 3, 4), INTS(SHAPE(2), 1, 2)), NO_ATTRS),
                      INTS(ROW(2), 3, 7));
  assert_tensor_equal(
      run_op("ResizeBilinearGrad",
             TENSORS(FLOATS(ROW(4), 1, 2, 3, 4), TENSOR(DT_HALF, ROW(2), 0, 0)), NO_ATTRS),
      TENSOR(DT_HALF, ROW(2), 2, 8));
  assert_op_fails("ResizeBilinear", inputs, ATTRS(corners, centers), CODE_INVALID_ARGUMENT, "both");
  assert_op_fails("ResizeBilinear", TENSORS(inputs.items[0], INTS(SHAPE(2), 0, 4)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "positive");
}

static void local_response_takes_any_radius(void **state) {
  const Tensors pixel = TENSORS(FLOATS(SHAPE(1, 1, 1, 2), 2, -2));
  assert_tensor_near(run_op("LRN", pixel, ATTRS(int_attr("depth_radius", 1000000000))),
                     FLOATS(SHAPE(1, 1, 1, 2), 2.0 / 3, -2.0 / 3), 1e-6);
  assert_op_fails("LRN", pixel, ATTRS(int_attr("depth_radius", -1)), CODE_INVALID_ARGUMENT, "-1");
}

TEST_MAIN(cmocka_unit_test(depthwise_gives_each_channel_its_filters),
          cmocka_unit_test(fused_depthwise_pads_biases_and_activates),
          cmocka_unit_test(depthwise_gradients),
          cmocka_unit_test(input_gradient_is_the_same_in_float32_and_float64),
          cmocka_unit_test(max_pool_is_exact_for_every_type),
          cmocka_unit_test(max_pool_treats_nan_as_tensorflow_does),
          cmocka_unit_test(windows_over_channels_planes_and_volumes),
          cmocka_unit_test(pooling_refuses_bad_windows),
          cmocka_unit_test(resizing_follows_its_attributes),
          cmocka_unit_test(local_response_takes_any_radius))
