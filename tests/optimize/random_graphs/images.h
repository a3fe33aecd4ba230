// Random convolutions, and the blocks that are made of them.
#pragma once

#include "optimize/random_graphs/layers.h"

static Attr pixels(const char *name, int64_t height, int64_t width) {
  return ints_attr(name, ARENA_COPY(test_arena(), ((int64_t[]){1, height, width, 1}), 4), 4);
}

static Known slide(const char *type, Known x, Shape sizes, int stride, bool is_valid) {
  const Shape image = shape_of(x);
  const int dilation = stride == 1 && one_in(6) ? 2 : 1;
  for (int i = 0; i < 2; i++) is_valid &= (sizes.dims[i] - 1) * dilation < image.dims[i + 1];
  const bool is_uneven = stride > 1 && same_text(type, "Conv2D") && one_in(3);
  const bool is_explicit = is_valid && sample.has_disguises && one_in(3);
  const int64_t paddings[] = {0, 0, below(3), below(2), below(2), below(4), 0, 0};
  return OP_WITH(type,
                 ATTRS(pixels("strides", stride, is_uneven ? 1 : stride),
                       pixels("dilations", dilation, dilation),
                       string_attr("padding", is_explicit ? "EXPLICIT"
                                              : is_valid  ? "VALID"
                                                          : "SAME"),
                       ints_attr("explicit_paddings", paddings, is_explicit ? 8 : 0)),
                 x, filter(sizes));
}

static Known pointwise(Known x, int stride) {
  return slide("Conv2D", x, SHAPE(1, 1, shape_of(x).dims[3], any_size()), stride, one_in(2));
}

static Known window(Known x, int stride, bool is_valid) {
  const int64_t channels = shape_of(x).dims[3], height = 1 + below(3);
  const int64_t width = one_in(2) ? height : 1 + below(3);
  if (one_in(2)) {
    const Shape sizes = SHAPE(height, width, channels, 1 + one_in(4));
    return slide("DepthwiseConv2dNative", x, sizes, stride, is_valid);
  }
  const int64_t groups = !one_in(4) ? 1 : channels % 2 ? channels : 2;
  const Shape sizes =
      SHAPE(height, width, channels / groups, groups * (groups > 2 ? 1 + below(2) : any_size()));
  return slide("Conv2D", x, sizes, stride, is_valid);
}

// Only its batch may be empty.
static Known as_image(Known x) {
  x = of_rank(x, 4);
  if (shape_product(&x.tensor->shape, 1, 4) > 0 && is_modest(x) && !one_in(6)) return x;
  const int most = sample.is_large ? 30 : 7;
  return fed(noise(sample.type, SHAPE(below(3), 2 + below(most), 2 + below(most), any_size())));
}

static Known convolution(Known x) {
  x = as_image(x);
  if (one_in(3)) {
    const int64_t amounts[] = {0, one_in(9), below(3), below(3), below(3), below(3), 0, one_in(9)};
    x = OP("Pad", x, constant(int_tensor(SHAPE(4, 2), amounts)));
  }
  return tail(one_in(4) ? pointwise(x, 1 + one_in(3)) : window(x, 1 + one_in(3), one_in(2)));
}

static Known block(Known x) {
  x = as_image(x);
  Known y = one_in(2) ? x : as_image(tail(pointwise(x, 1)));
  y = pointwise(as_image(tail(window(y, 1 + one_in(4), one_in(4)))), 1);
  if (one_in(2)) y = OP("AddV2", y, operand(shape_of(y)));
  return tail(one_in(2) ? pointwise(y, 2 + below(2)) : y);
}

static Known dilated_convolution(Known x) {
  x = as_image(x);
  const Shape blocks = SHAPE(1 + below(3), 1 + below(3));
  int64_t paddings[4], crops[4];
  for (int64_t i = 0; i < 2; i++) {
    paddings[2 * i] = below(3);
    paddings[2 * i + 1] =
        blocks.dims[i] - (shape_of(x).dims[i + 1] + paddings[2 * i]) % blocks.dims[i];
    crops[2 * i] = 0;
    crops[2 * i + 1] = below(blocks.dims[i]);
  }
  x = OP("SpaceToBatchND", x, dims_of(blocks), constant(int_tensor(SHAPE(2, 2), paddings)));
  x = window(x, 1, true);
  return tail(OP("BatchToSpaceND", x, dims_of(blocks), constant(int_tensor(SHAPE(2, 2), crops))));
}

static Known transposed_convolution(Known x) {
  x = as_image(x);
  const int64_t *image = x.tensor->shape.dims, stride = 1 + below(3), size = 1 + below(3);
  const bool is_valid = one_in(2);
  const int64_t extra = is_valid ? size - stride + below(stride) : -below(stride);
  const Shape shape =
      SHAPE(image[0], image[1] * stride + extra, image[2] * stride + extra, 1 + below(5));
  return tail(OP_WITH(
      "Conv2DBackpropInput",
      ATTRS(pixels("strides", stride, stride), string_attr("padding", is_valid ? "VALID" : "SAME")),
      dims_of(shape), filter(SHAPE(size, size, shape.dims[3], image[3])), x));
}

static Known excited_block(Known x) {
  x = as_image(x);
  if (one_in(2)) x = as_image(activation(pointwise(x, 1)));
  const int64_t channels = shape_of(x).dims[3], size = ANY_OF(int, 3, 3, 5);
  x = slide("DepthwiseConv2dNative", x, SHAPE(size, size, channels, 1), 1 + one_in(3), false);
  x = as_image(activation(x));
  const int64_t *dims = x.tensor->shape.dims;
  const Known axes = dims_of(SHAPE(1, 2));
  Known gate = one_in(2)
                   ? reduced("Mean", x, axes)
                   : OP("Reshape", OP("Mean", x, axes), dims_of(SHAPE(dims[0], 1, 1, dims[3])));
  gate = OP("Relu", slide("Conv2D", gate, SHAPE(1, 1, dims[3], any_size()), 1, false));
  gate = slide("Conv2D", gate, SHAPE(1, 1, shape_of(gate).dims[3], dims[3]), 1, false);
  return tail(pointwise(either_way("Mul", x, OP("Sigmoid", gate)), 1));
}

static Known pooled(Known x) {
  x = as_image(convolution(x));
  const int size = 2 + below(2), stride = 1 + below(2);
  const bool is_valid = one_in(2) && size <= MIN(shape_of(x).dims[1], shape_of(x).dims[2]);
  return OP_WITH(ANY_NAME("MaxPool", "AvgPool"),
                 ATTRS(pixels("ksize", size, size), pixels("strides", stride, stride),
                       string_attr("padding", is_valid ? "VALID" : "SAME")),
                 x);
}

static Known same_size_branch(Known x) {
  const int64_t size = ANY_OF(int, 1, 3), channels = shape_of(x).dims[3];
  if (one_in(5)) return one_in(2) ? x : OP("Tanh", x);
  if (one_in(5)) return operand(shape_of(x));
  x = slide("Conv2D", x, SHAPE(size, size, channels, any_size()), 1, false);
  return OP(ANY_NAME("Tanh", "Relu6"), x);
}

// Inception's branches, and DenseNet's growing stack.
static Known joined_branches(Known x) {
  x = as_image(x);
  for (int rounds = 1 + below(3); rounds > 0 && is_modest(x); rounds--) {
    const Known first = one_in(2) ? x : same_size_branch(x), second = same_size_branch(x);
    const Known axis = integer(one_in(2) ? 3 : -1);
    x = one_in(2) ? OP("ConcatV2", first, second, axis)
                  : OP("ConcatV2", second, same_size_branch(x), first, axis);
  }
  return one_in(2) ? convolution(x) : tail(x);
}
